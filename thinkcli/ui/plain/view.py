"""The base class of the views. A view shows the events of one turn, and puts questions to the user."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from thinkcli.core.model.events import Event
from thinkcli.core.model.reply import Failure
from thinkcli.ui.plain.output import inert, terminal_width, warn

if TYPE_CHECKING:
    from thinkcli.conversation.tools import Choice
    from thinkcli.ui.terminal.typeahead import Typeahead


class View:
    """A view that shows nothing, but can ask questions. Subclasses override `show` and `pause`."""

    retracts = False
    """Whether the view can take back answer text that turns out to be reasoning."""
    shows_calls = False
    """Whether the view prints tool calls, so that a question need not repeat their arguments."""
    typeahead: "Typeahead | None" = None
    prompt_follows = False
    """Whether a prompt comes next and gets the keys typed during the reply, which are then worth showing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.pause()

    def show(self, event: Event) -> None:
        """Show one event."""

    def show_running(self, name: str) -> None:
        """Show that a tool has started to run."""

    def show_failure(self, failure: Failure) -> None:
        self.pause()
        warn(f"error: {failure.message}", "red")

    def pause(self) -> None:
        """Leave the terminal at the start of a clean line."""

    def choose(self, question: str, options: Sequence[str], arguments: object = None) -> "Choice | None":
        """Ask until the user picks an option by its number or its first letters. No answer gives None."""
        menu = "  ".join(f"[{number}] {option}" for number, option in enumerate(options, 1))
        while True:
            answer = (self.type_in(f"{question}\n{menu}", arguments) or "").strip()
            if not answer:
                return None
            choice = _read_choice(answer, options)
            if choice is not None:
                return choice
            arguments = None  # they have been shown once

    def type_in(self, question: str, arguments: object = None) -> str | None:
        """Ask for a line on the terminal itself, so that piped input can never answer.

        A tool call's `arguments` are shown first, unless the view has shown them. Returns None if there is no terminal
        or the input ends. Esc stops the turn, as Ctrl+C does.
        """
        from thinkcli.ui.plain.status_lines import fits_on_a_line, laid_out
        from thinkcli.ui.terminal.device import open_terminal
        from thinkcli.ui.terminal.question import read_answer

        if not sys.stderr.isatty():
            return None
        self.pause()
        if arguments and not (self.shows_calls and fits_on_a_line(arguments)):
            warn(laid_out(arguments, terminal_width(sys.stderr)))
        *earlier_lines, last_line = inert(question).split("\n")
        with suppress(OSError, EOFError), open_terminal() as terminal:
            for line in earlier_lines:
                warn(line, "bold")
            return read_answer(f"{last_line}: ", terminal)
        return None


def _read_choice(answer: str, options: Sequence[str]) -> "Choice | None":
    """Read an answer as one option. Only "no" may be followed by a reason."""
    from thinkcli.conversation.tools import Choice

    position = _find_option(answer, options)
    if position is not None:
        return Choice(position, "")
    first_word, _, rest = answer.partition(" ")
    reason = rest.strip()
    position = _find_option(first_word.rstrip(",.:;"), options)
    if position is None:
        return None
    if reason and options[position] != "no":  # a sentence that happens to begin like "always" approves nothing
        return None
    return Choice(position, reason)


def _find_option(text: str, options: Sequence[str]) -> int | None:
    """The position of the one option that has this number or starts with this text."""
    matches = [
        position
        for position, option in enumerate(options)
        if text == str(position + 1) or option.lower().startswith(text.lower())
    ]
    return matches[0] if len(matches) == 1 else None
