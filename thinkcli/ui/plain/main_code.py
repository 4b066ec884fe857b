"""Pick the code that an answer is about, from among its commands, samples and output."""

import re
from enum import IntEnum
from typing import NamedTuple

from thinkcli.core.reply.code import labelled_blocks

_SAME_LANGUAGE = {
    **dict.fromkeys(("sh", "shell", "zsh"), "bash"),
    **dict.fromkeys(("py", "python3"), "python"),
    "js": "javascript",
    "ts": "typescript",
    "rb": "ruby",
    "rs": "rust",
    "c++": "cpp",
    "yml": "yaml",
}
_OUTPUT = ("text", "txt", "plain", "plaintext", "output", "console", "shell-session", "log", "pycon")
_DATA = ("", "json", "yaml", "toml", "ini", "csv", "xml")
_SHELLS = ("bash", "powershell", "cmd")
_INSTALLS = r"\s*(sudo )?(pip3?|uv|npm|yarn|pnpm|apt(-get)?|brew|cargo|gem|go|conda) (install|add|get|i)\b"
_END_OF_A_SHELL_BLOCK = r"(?m)^[ \t]*(done|fi|esac|\})[ \t]*$"


class _Rank(IntEnum):
    """How likely a language's blocks are to be what was asked for."""

    SIDE_NOTE = 0
    COMMAND_OR_DATA = 1
    PROGRAM = 2


class MainCode(NamedTuple):
    code: str
    left_out: list[str]
    """The languages of the other blocks."""


def main_code(answer: str) -> MainCode | None:
    """Join the blocks of one language: the longest program, or else the first commands or data."""
    blocks: dict[str, list[str]] = {}
    for language, code in labelled_blocks(answer):
        blocks.setdefault(_SAME_LANGUAGE.get(language, language), []).append(code)
    if not blocks:
        return None
    joined = {language: "\n\n".join(codes) for language, codes in blocks.items()}

    def score(language: str) -> tuple[_Rank, int]:
        rank = _rank(language, joined[language])
        return rank, len(joined[language]) if rank == _Rank.PROGRAM else 0

    chosen = max(joined, key=score)
    scripts = [code for code in blocks[chosen] if code.startswith("#!")]
    if chosen in _SHELLS and len(scripts) == 1 and len(blocks[chosen]) > 1:  # the others say how to run it
        return MainCode(scripts[0], [language or "unlabelled" for language in joined])
    return MainCode(joined[chosen], [language or "unlabelled" for language in joined if language != chosen])


def _rank(language: str, code: str) -> _Rank:
    if language in _OUTPUT:
        return _Rank.SIDE_NOTE
    if language in _DATA:
        return _Rank.COMMAND_OR_DATA
    if language not in _SHELLS or "#!" in code:
        return _Rank.PROGRAM
    if re.match(_INSTALLS, code):
        return _Rank.SIDE_NOTE
    return _Rank.PROGRAM if re.search(_END_OF_A_SHELL_BLOCK, code) else _Rank.COMMAND_OR_DATA
