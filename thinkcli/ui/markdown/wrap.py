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
    if text.isascii():
        return len(text)
    return _rich_cells().cell_len(text)  # type: ignore[no-any-return]


def hard_breaks(text: str, width: int) -> list[int]:
    """Where each row after the first begins, if every row is filled to the last cell."""
    if text.isascii():
        return list(range(width, len(text), width))
    return list(accumulate(map(len, _rich_cells().chop_cells(text, width)[:-1])))


def breaks(text: str, width: int) -> list[int]:
    """Where each row after the first begins."""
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
    starts = [0, *breaks(text, width)]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def wrap(row: Row, width: int) -> list[Row]:
    """Rows keep the space that they broke at."""
    starts = breaks(text_of(row), width)
    return divide(row, starts) if starts else [row]


@cache
def _rich_cells() -> ModuleType:
    """It is slow to load, and ASCII does not need it."""
    return import_module("rich.cells")


@cache
def _words(ascii_only: bool) -> re.Pattern[str]:
    """A word with the spaces after it. The wide ranges take milliseconds to compile."""
    if ascii_only:
        return re.compile(r"\n|(?:[^ \n]+| ) *")
    return re.compile(rf"\n|(?:[^ \n{WIDE}]+|[^ \n][，。、；：！？）」』】》]*| ) *")
