"""Turn the command lines that the user gives into words that can be run without a shell."""

import os
import re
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
    """Split a command line into words, expand `~` in them, and find the program."""
    try:
        words = split_words(command)
    except ValueError as error:
        raise UsageError(f"Cannot read the command `{Redactor().command(command)}`: {error}.") from None
    if not words:
        raise UsageError("The command is empty.")
    words = with_program_found([os.path.expanduser(word) for word in words])  # noqa: PTH111 (Path would rewrite URLs)
    check_batch_arguments(words)
    return words


def with_program_found(words: list[str]) -> list[str]:
    """Replace the first word with the program's full path. Windows cannot otherwise start `npx`, which is `npx.cmd`."""
    from shutil import which

    return [which(words[0]) or words[0], *words[1:]]


def check_batch_arguments(words: list[str]) -> None:
    """Refuse a command line that cmd.exe would change or take for several commands.

    Windows runs a batch file, such as npm's `npx.cmd`, through cmd.exe. No way of escaping suits every batch file.
    """
    if sys.platform != "win32" or not words[0].lower().endswith((".cmd", ".bat")):
        return
    from subprocess import list2cmdline

    line = list2cmdline(words)
    outside_quotes = re.sub(r'"[^"]*"?', "", line)  # cmd.exe counts every quote, even one after a backslash
    has_operator = re.search(r"[&|<>^]", outside_quotes)
    has_variable_or_line_break = re.search(r"%.+%|[\r\n]", line)
    if has_operator or has_variable_or_line_break:
        raise UsageError(
            f"{words[0]} is a batch file, and cmd.exe would act on a & | < > ^ % or line break in its arguments.",
            "Leave those out, or name the program that the batch file starts.",
        )
