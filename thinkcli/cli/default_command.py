"""Decide whether a command line that names no command means `chat`."""

import os
import stat
from collections.abc import Collection

from thinkcli.core.errors import UsageError

_ROOT_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
_CONFIG_SUBCOMMANDS = ("show", "key", "set", "unset", "edit", "path")
_SESSIONS_SUBCOMMANDS = ("list", "search", "show", "export", "rename", "delete")
_SHORTEST_PREFIX = 2
_TYPO_SIMILARITY = 0.85  # "confg" is a typo of "config", but "prove" is not one of "probe"


def means_chat(arguments: list[str], commands: Collection[str]) -> bool:
    """An option, piped input or several words mean `chat`, unless the first word looks like a command."""
    if not arguments:
        return _has_piped_input()
    first = arguments[0]
    if first in commands or first in _ROOT_OPTIONS:
        return False
    starts_with_option = first.startswith("-")
    word = (_first_word_after_options(arguments) if starts_with_option else first).lower()
    is_phrase = len(word.split()) > 1 or not word.isascii()  # Chinese, for one, has no spaces
    if is_phrase:
        return True
    is_mistyped = _is_mistyped_command(word, commands)
    if _is_part_of_command(word, commands) or (is_mistyped and starts_with_option):
        raise UsageError(
            f"'{word}' looks like a misplaced command, so nothing was sent. `thinkcli --help` lists the commands.",
            "To send it as a prompt, start with `thinkcli chat`.",
        )
    if is_mistyped:
        return False  # the parser suggests the right spelling
    return starts_with_option or len(arguments) > 1 or _has_piped_input()


def _first_word_after_options(arguments: list[str]) -> str:
    """The first word that `chat` would take as its prompt. Only its parser knows which options have a value."""
    from typer import Typer
    from typer.main import get_command

    from thinkcli.cli.chat.options import register

    app = Typer(add_completion=False)
    register(app, "")
    parsed = get_command(app).make_context("chat", list(arguments), resilient_parsing=True)
    words = parsed.params.get("prompt")
    return str(words[0]) if words else ""


def _is_part_of_command(word: str, commands: Collection[str]) -> bool:
    """Whether a word is a command, the start of one, or a subcommand."""
    starts_command = len(word) >= _SHORTEST_PREFIX and any(command.startswith(word) for command in commands)
    return starts_command or word in _CONFIG_SUBCOMMANDS or word in _SESSIONS_SUBCOMMANDS


def _is_mistyped_command(word: str, commands: Collection[str]) -> bool:
    from difflib import get_close_matches

    has_swapped_letters = any(sorted(word) == sorted(command) for command in commands)
    return has_swapped_letters or word == "help" or bool(get_close_matches(word, commands, cutoff=_TYPO_SIMILARITY))


def _has_piped_input() -> bool:
    """Whether standard input is a pipe or a file, and not a terminal or the null device."""
    return not stat.S_ISCHR(os.fstat(0).st_mode)
