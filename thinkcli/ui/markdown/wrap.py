"""Wrap text by terminal cells. Chinese and Japanese may break between any two characters."""

import re

from rich.cells import cell_len, chop_cells
from rich.text import Text

_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WORD = re.compile(rf"(?:[{_WIDE}][，。、；：！？）」』】》]*|[^ {_WIDE}]+| ) *")


def breaks(text: str, width: int) -> list[int]:
    """Where each row after the first begins."""
    starts: list[int] = []
    if cell_len(text) <= width:
        return starts
    used = 0
    for found in _WORD.finditer(text):
        word, at = found[0].rstrip(" "), found.start()
        size, spaces = len(word) if word.isascii() else cell_len(word), len(found[0]) - len(word)
        if used and used + size > width:
            starts.append(at)
            used = 0
        if size > width:
            *whole, last = chop_cells(word, width)
            for piece in whole:
                starts.append(at := at + len(piece))
            size = cell_len(last)
        used += size + spaces
    return starts


def wrap_plain(text: str, width: int) -> list[str]:
    starts = [0, *breaks(text, width)]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def wrap(text: Text, width: int) -> list[Text]:
    """Rows keep the space that they broke at."""
    starts = breaks(text.plain, width)
    return list(text.divide(starts)) if starts else [text.copy()]
