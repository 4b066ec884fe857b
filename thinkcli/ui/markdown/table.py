"""Lay out a Markdown table without ever dropping a cell."""

import re
from itertools import zip_longest
from typing import NamedTuple

from thinkcli.ui.markdown.inline import inline
from thinkcli.ui.markdown.spans import Row, text_of, with_style, without_trailing_space
from thinkcli.ui.markdown.wrap import cell_len, wrap

_GAP = " │ "
_NARROWEST = 6
_DIVIDER = re.compile(r"(?<!\\)\|")
_CODE_OR_BREAK = re.compile(r"(?P<code>`[^`]*`)|<br ?/?> *", re.IGNORECASE)


class Cell(NamedTuple):
    content: Row
    size: int
    """The width of its longest line."""
    one_line: bool


_EMPTY = Cell([], 0, True)


def is_delimiter(line: str) -> bool:
    return "|" in line and all(re.fullmatch(":?-+:?", cell) for cell in _split(line))


def cells(line: str) -> list[Cell]:
    return [_cell(source) for source in _split(line)]


def _split(line: str) -> list[str]:
    line = line.strip().replace("\t", " ").removeprefix("|")
    if not line.endswith("\\|"):
        line = line.removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _DIVIDER.split(line)]


def _cell(source: str) -> Cell:
    if "<" in source:
        source = _CODE_OR_BREAK.sub(lambda found: found["code"] or "\n", source).strip()
    content = inline(source)
    lines = text_of(content).split("\n")
    return Cell(content, max(map(cell_len, lines)), len(lines) == 1)


class Table:
    def __init__(self, header: str, delimiter: str) -> None:
        self._header = [cell._replace(content=with_style(cell.content, "bold")) for cell in cells(header)]
        self._to_right = {at for at, cell in enumerate(_split(delimiter)) if cell[0] != ":" and cell[-1] == ":"}
        self._sizes: list[int] = []
        self._begun = False
        self.waiting: list[list[Cell]] = []

    def take(self, width: int) -> list[Row]:
        """The waiting rows, laid out for good."""
        self._sizes = self._measure(self.waiting)
        rows = self.layout(self.waiting, width)
        self._begun = True
        self.waiting = []
        return rows

    def layout(self, body: list[list[Cell]], width: int) -> list[Row]:
        sizes = self._measure(body)
        room = width - len(_GAP) * (len(sizes) - 1)
        if sum(min(size, _NARROWEST) for size in sizes) > room:
            return self._records(body, width)
        cap = min(max(sizes), room)
        while sum(min(size, cap) for size in sizes) > room:
            cap -= 1
        sizes = [min(size, cap) for size in sizes]
        rule = [("─┼─".join("─" * size for size in sizes), "dim")]
        head = [] if self._begun else [*self._rows(self._header, sizes), rule]
        return head + [row for record in body for row in self._rows(record, sizes)]

    def _measure(self, body: list[list[Cell]]) -> list[int]:
        sizes = [[cell.size for cell in record] for record in (self._header, *body)]
        return [max(2, *column) for column in zip_longest(self._sizes, *sizes, fillvalue=0)]

    def _rows(self, record: list[Cell], sizes: list[int]) -> list[Row]:
        padded = [*record, *[_EMPTY] * (len(sizes) - len(record))]
        rows = []
        for pieces in zip_longest(*map(_wrapped, padded, sizes), fillvalue=_EMPTY):
            row: Row = []
            for at, piece in enumerate(pieces):
                space = (" " * (sizes[at] - piece.size), "")
                row += (space, *piece.content) if at in self._to_right else (*piece.content, space)
                row.append((_GAP, "dim"))
            rows.append(without_trailing_space(row[:-1]))
        return rows

    def _records(self, body: list[list[Cell]], width: int) -> list[Row]:
        """Too narrow for columns: each row becomes lines of `heading: cell`."""
        rows: list[Row] = []
        for record in body or ([] if self._begun else [[]]):
            for heading, cell in zip_longest(self._header[: len(record) or None], record, fillvalue=_EMPTY):
                rows += map(without_trailing_space, wrap([*heading.content, (": ", ""), *cell.content], width))
            rows.append([])
        return rows


def _wrapped(cell: Cell, width: int) -> list[Cell]:
    if cell.one_line and cell.size <= width:
        return [cell]
    rows = map(without_trailing_space, wrap(cell.content, width))
    return [Cell(row, cell_len(text_of(row)), True) for row in rows]
