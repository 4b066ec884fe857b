"""What every view shares. A view shows one exchange, of one or more steps, and asks the user what it needs to."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from thinkcli.core.model.events import Event
from thinkcli.core.model.reply import Failure
from thinkcli.ui.plain.output import styled, warn

if TYPE_CHECKING:
    from thinkcli.conversation.tools import Choice
    from thinkcli.ui.terminal.typeahead import Typeahead

_TERMINAL = Path("CON" if sys.platform == "win32" else "/dev/tty")


class View:
    """On its own, it shows nothing."""

    retracts = False
    """It can take back an answer that turns out to be reasoning."""
    shows_calls = False
    typeahead: "Typeahead | None" = None
    prompt_follows = False
    """What is typed during the reply goes to the next prompt, so it is worth showing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.pause()

    def show(self, event: Event) -> None:
        pass

    def show_failure(self, failure: Failure) -> None:
        self.pause()
        warn(f"error: {failure.message}", "red")

    def pause(self) -> None:
        """Leave the terminal at the start of a clean line."""

    def choose(self, question: str, options: Sequence[str], arguments: object = None) -> "Choice | None":
        from thinkcli.conversation.tools import Choice

        menu = "  ".join(f"[{number}] {option}" for number, option in enumerate(options, 1))
        while True:
            answer = (self.type_in(f"{question}\n{menu}", arguments) or "").strip()
            if not answer:
                return None
            first, _, reason = answer.partition(" ")
            for word, rest in ((answer, ""), (first.rstrip(",.:;"), reason.strip())):
                named = [
                    at for at, it in enumerate(options) if it.lower().startswith(word.lower()) or word == str(at + 1)
                ]
                # A sentence that happens to begin like "always" or "yes" approves nothing.
                if len(named) == 1 and (not rest or options[named[0]] == "no"):
                    return Choice(named[0], rest)
            arguments = None

    def type_in(self, question: str, arguments: object = None) -> str | None:
        """Asks on the terminal itself, so that piped input can never answer."""
        from thinkcli.ui.plain.status_lines import fits_on_a_line, laid_out
        from thinkcli.ui.terminal import keyboard

        if not sys.stderr.isatty():
            return None
        self.pause()
        if arguments and not (self.shows_calls and fits_on_a_line(arguments)):
            warn(laid_out(arguments))
        line = ""
        with suppress(OSError), _TERMINAL.open(errors="replace") as terminal, keyboard.enter_is_newline(True):
            print(styled(f"{question}: ", "bold", sys.stderr), end="", file=sys.stderr, flush=True)
            line = terminal.readline()
        return line.removesuffix("\n") if line else None
