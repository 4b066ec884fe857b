"""Wrap text by terminal cells. Chinese and Japanese may break between any two characters."""

import re
from functools import cache
from importlib import import_module
from itertools import accumulate
from types import ModuleType

from thinkcli.ui.markdown.spans import Row, divide, text_of

WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
"""Chinese and Japanese, as the ranges of a character class."""


def cell_len(text: str) -> int:
    """The width of a text in terminal cells."""
    if text.isascii():
        return len(text)
    return _rich_cells().cell_len(text)  # type: ignore[no-any-return]


def hard_breaks(text: str, width: int) -> list[int]:
    """Find the positions at which new rows begin, if every row is filled to its last cell."""
    if text.isascii():
        return list(range(width, len(text), width))
    return list(accumulate(map(len, _rich_cells().chop_cells(text, width)[:-1])))


def breaks(text: str, width: int) -> list[int]:
    """Find the positions at which new rows begin, breaking between words where possible."""
    starts: list[int] = []
    if cell_len(text) <= width and "\n" not in text:
        return starts
    used = 0
    for found in _words(text.isascii()).finditer(text):
        if found[0] == "\n":
            starts.append(found.end())
            used = 0
            continue
        word = found[0].rstrip(" ")
        size = len(word) if word.isascii() else cell_len(word)
        if used and used + size > width:
            starts.append(found.start())
            used = 0
        if size > width:
            cuts = hard_breaks(word, width) or [0]
            starts += [found.start() + cut for cut in cuts if cut]
            size = cell_len(word[cuts[-1] :])
        used += size + len(found[0]) - len(word)
    return starts


def wrap_plain(text: str, width: int) -> list[str]:
    """Wrap unstyled text into lines, which keep the spaces that they broke at."""
    starts = [0, *breaks(text, width)]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def wrap(row: Row, width: int) -> list[Row]:
    """Wrap a styled row into rows, which keep the spaces that they broke at."""
    starts = breaks(text_of(row), width)
    return divide(row, starts) if starts else [row]


@cache
def _rich_cells() -> ModuleType:
    """Import `rich.cells` on first use. It is slow to load, and ASCII does not need it."""
    return import_module("rich.cells")


@cache
def _words(ascii_only: bool) -> re.Pattern[str]:
    """Compile the pattern for a word and the spaces after it. ASCII skips the wide ranges, which compile slowly."""
    if ascii_only:
        return re.compile(r"\n|(?:[^ \n]+| ) *")
    return re.compile(rf"\n|(?:[^ \n{WIDE}]+|[^ \n][，。、；：！？）」』】》]*| ) *")
