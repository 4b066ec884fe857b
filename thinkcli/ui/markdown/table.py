"""Lay out a Markdown table without ever dropping a cell."""

import re
from itertools import zip_longest
from typing import NamedTuple

import rich.box
import rich.table
from rich.segment import Segments

from thinkcli.ui.markdown.drawing import as_segments, draw
from thinkcli.ui.markdown.inline import inline
from thinkcli.ui.markdown.spans import Row, text_of, with_style, without_trailing_space
from thinkcli.ui.markdown.wrap import cell_len, wrap
from thinkcli.ui.mathematics.delimiters import FORMULA

_GAP = 3  # a bar, with a space on each side
_NARROWEST = 6
_DIVIDER = re.compile(r"(?<!\\)\|")
_SPAN = rf"(?<!`)(?P<ticks>`+)(?!`).{{1,500}}?(?<!`)(?P=ticks)(?!`)|{FORMULA}"
_DIVIDER_OR_SPAN = re.compile(rf"{_SPAN}|{_DIVIDER.pattern}")
_SPACED_DIVIDER_OR_SPAN = re.compile(rf"{_SPAN}|(?<= )\|(?= )")
_CODE_OR_BREAK = re.compile(r"(?P<code>`[^`]*`)|<br ?/?> *", re.IGNORECASE)


class Cell(NamedTuple):
    """The styled content of one table cell, with its width."""

    content: Row
    size: int
    """The width of its longest line."""


_EMPTY = Cell([], 0)


def is_delimiter(line: str) -> bool:
    """Whether a line is the row of dashes under a table's header."""
    return "|" in line and all(re.fullmatch(":?-+:?", cell) for cell in _split(line))


def _cells(line: str, columns: int) -> list[Cell]:
    return [_cell(source) for source in _split_into(line, columns)]


def _split_into(line: str, columns: int) -> list[str]:
    """Split a row by the first reading that gives it as many cells as the table has columns."""
    plain = _split(line)
    if "`" not in line and "$" not in line and "\\" not in line and len(plain) <= columns:
        return plain
    outside_spans = _split(line, _DIVIDER_OR_SPAN)
    for cells in (outside_spans, plain, _split(line, _SPACED_DIVIDER_OR_SPAN)):
        if len(cells) == columns:
            return cells
    return outside_spans


def _split(line: str, dividers: re.Pattern[str] = _DIVIDER) -> list[str]:
    """Split a row into cells. `dividers` may also match spans of code or mathematics, whose bars divide nothing."""
    line = line.strip().replace("\t", " ").removeprefix("|")
    if not line.endswith("\\|"):
        line = line.removesuffix("|")
    cells = []
    start = 0
    for found in dividers.finditer(line):
        if found[0] == "|":
            cells.append(line[start : found.start()])
            start = found.end()
    return [_without_escapes(cell.strip()) for cell in [*cells, line[start:]]]


def _without_escapes(cell: str) -> str:
    """Unescape the bars in a cell, except in mathematics, where the same two characters are a norm."""
    if "\\|" not in cell:
        return cell
    return re.sub(rf"({FORMULA})|\\\|", lambda found: found[1] or "|", cell)


def _cell(source: str) -> Cell:
    if "<" in source:
        source = _CODE_OR_BREAK.sub(lambda found: found["code"] or "\n", source).strip()
    content = inline(source)
    lines = text_of(content).split("\n")
    return Cell(content, max(map(cell_len, lines)))


class Table:
    """A table that grows by one record, or body row, at a time."""

    def __init__(self, header: str, delimiter: str) -> None:
        self._column_count = len(_split(delimiter))
        headings = _cells(header, self._column_count)
        self._header = [cell._replace(content=with_style(cell.content, "bold")) for cell in headings]
        self._to_right = {at for at, cell in enumerate(_split(delimiter)) if cell[0] != ":" and cell[-1] == ":"}
        self._sizes = _widened([], self._header)
        self._begun = False
        self._waiting: list[list[Cell]] = []

    @property
    def waiting(self) -> int:
        """The number of records that have not been taken yet."""
        return len(self._waiting)

    def add(self, line: str) -> None:
        self._waiting.append(_cells(line, self._column_count))
        self._sizes = _widened(self._sizes, self._waiting[-1])

    def take(self, width: int) -> list[Row]:
        """Lay out the waiting records for good, and forget them."""
        rows = self.layout(len(self._waiting), "", width)
        self._begun = True
        self._waiting = []
        return rows

    def layout(self, count: int, unfinished: str, width: int) -> list[Row]:
        """Lay out the last `count` waiting records, and then the record of an unfinished line."""
        first = max(len(self._waiting) - count, 0)
        extra = [_cells(unfinished, self._column_count)] if unfinished else []
        columns = _fitted(_widened(self._sizes, *extra), width)
        body = self._waiting[first:] + extra
        if columns is None:
            return self._records(body, width)
        return self._columns(body, columns, width)

    def _columns(self, body: list[list[Cell]], sizes: list[int], width: int) -> list[Row]:
        """Draw records as a Rich table. The column sizes are fixed, so that the parts of a long table line up."""
        table = rich.table.Table(
            box=rich.box.MINIMAL,
            border_style="dim",
            header_style=None,
            show_header=not self._begun,
            show_edge=False,
            padding=0,  # each cell brings its own spaces, since Rich's padding would lay every cell out twice
        )
        for column, heading in enumerate(self._stacked([self._header], sizes)):
            spaces = (column > 0) + (column < len(sizes) - 1)
            table.add_column(heading, width=sizes[column] + spaces)
        if body:
            table.add_row(*self._stacked(body, sizes))
        return [without_trailing_space(row) for row in draw(table, width)]

    def _stacked(self, records: list[list[Cell]], sizes: list[int]) -> list[Segments]:
        """Stack the records into one tall cell for each column, which Rich draws faster than many small ones."""
        columns: list[list[Row]] = [[] for _ in sizes]
        for record in records:
            padded = record + [_EMPTY] * (len(sizes) - len(record))
            cells = [self._cell_lines(cell, column, sizes[column]) for column, cell in enumerate(padded)]
            height = max(map(len, cells))
            for lines, cell_lines in zip(columns, cells, strict=True):
                lines += cell_lines + [[]] * (height - len(cell_lines))
        return [as_segments(lines) for lines in columns]

    def _cell_lines(self, cell: Cell, column: int, size: int) -> list[Row]:
        """Wrap and align a cell for its column."""
        lines = []
        for line in map(without_trailing_space, wrap(cell.content, size)):
            margin = 1 if column else 0
            if column in self._to_right:
                margin += size - cell_len(text_of(line))
            lines.append([(" " * margin, ""), *line])
        return lines

    def _records(self, body: list[list[Cell]], width: int) -> list[Row]:
        """Lay out each record as lines of `heading: cell`, for a terminal too narrow for columns."""
        rows: list[Row] = []
        for record in body or ([] if self._begun else [[]]):
            for heading, cell in zip_longest(self._header[: len(record) or None], record, fillvalue=_EMPTY):
                rows += map(without_trailing_space, wrap([*heading.content, (": ", ""), *cell.content], width))
            rows.append([])
        return rows


def _widened(sizes: list[int], *records: list[Cell]) -> list[int]:
    measured = ([cell.size for cell in record] for record in records)
    return [max(2, *column) for column in zip_longest(sizes, *measured, fillvalue=0)]


def _fitted(sizes: list[int], width: int) -> list[int] | None:
    """Narrow the widest columns until all fit in `width`. Returns None if they cannot."""
    room = width - _GAP * (len(sizes) - 1)
    if sum(min(size, _NARROWEST) for size in sizes) > room:
        return None
    for narrower, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - narrower)
        if size > share:
            return [min(size, share) for size in sizes]
        room -= size
    return sizes
