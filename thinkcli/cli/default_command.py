"""Decide whether a command line that names no command means `chat`."""

import os
import stat
from collections.abc import Collection

_ROOT_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
_TYPO_SIMILARITY = 0.85  # "confg" is a typo of "config", but "prove" is not one of "probe"


def means_chat(arguments: list[str], commands: Collection[str]) -> bool:
    """An option, piped input or several words mean `chat`, unless the first word looks like a command."""
    if not arguments:
        return _has_piped_input()
    first = arguments[0]
    if first in commands or first in _ROOT_OPTIONS:
        return False
    if first.startswith("-"):
        return arguments[-1] not in commands and arguments[1:2] != ["chat"]
    if len(first.split()) > 1 or not first.isascii():  # Chinese, for one, has no spaces
        return True
    if _is_mistyped_command(first, commands):
        return False
    return len(arguments) > 1 or _has_piped_input()


def _is_mistyped_command(word: str, commands: Collection[str]) -> bool:
    from difflib import get_close_matches

    has_swapped_letters = any(sorted(word) == sorted(command) for command in commands)
    return has_swapped_letters or word == "help" or bool(get_close_matches(word, commands, cutoff=_TYPO_SIMILARITY))


def _has_piped_input() -> bool:
    """Whether standard input is a pipe or a file, and not a terminal or the null device."""
    return not stat.S_ISCHR(os.fstat(0).st_mode)
