"""Read the command lines that the user names. No shell ever sees them."""

import os
import shlex
import sys

from thinkcli.core.errors import UsageError
from thinkcli.core.secrets import Redactor


def split_words(text: str) -> list[str]:
    """Split text into words as a POSIX shell does. Raises ValueError for a quote that is not closed.

    On Windows a backslash separates folders, so there it escapes nothing.
    """
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)


def split_command(command: str) -> list[str]:
    try:
        words = split_words(command)
    except ValueError as error:
        raise UsageError(f"Cannot read the command `{Redactor().command(command)}`: {error}.") from None
    if not words:
        raise UsageError("The command is empty.")
    return with_program_found([os.path.expanduser(word) for word in words])  # noqa: PTH111 (Path would rewrite URLs)


def with_program_found(words: list[str]) -> list[str]:
    """Windows only starts `npx` as `npx.cmd`, so the program is looked up."""
    from shutil import which

    return [which(words[0]) or words[0], *words[1:]]
