"""Gather a prompt from the arguments, attached files and standard input."""

import os
import select
import sys
from contextlib import suppress

from thinkcli.cli.command import Command
from thinkcli.core.errors import UsageError

_PATIENCE = 1.0  # seconds


class PromptCommand(Command):
    """A command whose words are a prompt, and whose `-f` may be followed by what a shell made of a glob."""

    def prepare(self, args: list[str]) -> list[str]:
        prepared: list[str] = []
        after_file = False
        for argument in args:
            is_value = bool(prepared) and prepared[-1] in ("-f", "--file")
            if after_file and not argument.startswith("-") and os.path.lexists(argument):
                if not any(character in argument for character in "./\\"):
                    raise UsageError(
                        f"'{argument}' follows -f and names a file, but may be a word of the prompt.",
                        f"Write -f {argument} to attach it, or put the prompt before -f.",
                    )
                prepared.append("-f")
            else:
                after_file = is_value
            prepared.append(argument)
        return prepared


def gather(words: list[str] | None, read_stdin: bool) -> str:
    """Join piped input and the words on the command line into one prompt."""
    typed = " ".join(words or [])
    piped = _piped_text() if read_stdin and sys.stdin and not sys.stdin.isatty() else ""
    return "\n\n".join(text for text in (piped, typed) if text.strip())


def _piped_text() -> str:
    from thinkcli.store import files
    from thinkcli.ui.plain.output import warn

    with suppress(OSError):  # Windows cannot wait on a pipe
        ready, _, _ = select.select([sys.stdin], [], [], _PATIENCE)
        if not ready:
            warn("Waiting for standard input to end. --no-stdin goes on without it.", "dim")
    return files.read_text(files.STDIN).rstrip("\n")
