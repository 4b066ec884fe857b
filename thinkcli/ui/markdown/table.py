"""Lay out a Markdown table without ever dropping a cell."""

import re
from itertools import zip_longest

from rich.text import Text

from thinkcli.ui.markdown.inline import inline
from thinkcli.ui.markdown.wrap import wrap

_GAP = " │ "
_NARROWEST = 6


def is_delimiter(line: str) -> bool:
    return all(re.fullmatch(":?-+:?", cell) for cell in _split(line)) and "|" in line


def cells(line: str) -> list[Text]:
    return [inline(cell.replace("\\|", "|")) for cell in _split(line)]


def _split(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line.strip()))]


class Table:
    def __init__(self, header: str, delimiter: str) -> None:
        self._header = cells(header)
        self._to_right = {at for at, cell in enumerate(_split(delimiter)) if cell[0] != ":" and cell[-1] == ":"}
        self._sizes: list[int] = []
        self._begun = False
        self.waiting: list[list[Text]] = []
        for cell in self._header:
            cell.stylize("bold")

    def take(self, width: int) -> list[Text]:
        """The waiting rows, laid out for good."""
        rows = self.layout(self.waiting, width)
        self._sizes = self._measure(self.waiting)
        self._begun, self.waiting = True, []
        return rows

    def layout(self, body: list[list[Text]], width: int) -> list[Text]:
        sizes = self._measure(body)
        room = width - len(_GAP) * (len(sizes) - 1)
        if sum(min(size, _NARROWEST) for size in sizes) > room:
            return self._records(body, width)
        cap = min(max(sizes), room)
        while sum(min(size, cap) for size in sizes) > room:
            cap -= 1
        sizes = [min(size, cap) for size in sizes]
        rule = Text.styled("─┼─".join("─" * size for size in sizes), "dim")
        head = [] if self._begun else [*self._row(self._header, sizes), rule]
        return head + [line for row in body for line in self._row(row, sizes)]

    def _measure(self, body: list[list[Text]]) -> list[int]:
        sizes = ([cell.cell_len for cell in row] for row in (self._header, *body))
        return [max(2, *column) for column in zip_longest(self._sizes, *sizes, fillvalue=0)]

    def _row(self, row: list[Text], sizes: list[int]) -> list[Text]:
        wrapped = [wrap(row[at], size) if at < len(row) else [] for at, size in enumerate(sizes)]
        lines = []
        for pieces in zip_longest(*wrapped, fillvalue=Text()):
            line = Text()
            for at, (piece, size) in enumerate(zip(pieces, sizes, strict=True)):
                piece.rstrip()
                space = " " * (size - piece.cell_len)
                line.append(_GAP if at else "", "dim")
                line.append(space if at in self._to_right else "").append(piece)
                line.append("" if at in self._to_right else space)
            line.rstrip()
            lines.append(line)
        return lines

    def _records(self, body: list[list[Text]], width: int) -> list[Text]:
        """Too narrow for columns: each row becomes lines of `heading: cell`."""
        lines = []
        for row in body or ([] if self._begun else [[]]):
            for heading, cell in zip_longest(self._header[: len(row) or None], row, fillvalue=Text()):
                lines += wrap(Text.assemble(heading, ": ", cell), width)
            lines.append(Text())
        return lines
