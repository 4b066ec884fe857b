"""Lay out a listing, such as the models or the help, for a terminal."""

from collections.abc import Sequence

from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from thinkcli.ui.markdown.drawing import draw
from thinkcli.ui.markdown.spans import Row, without_trailing_space
from thinkcli.ui.markdown.wrap import cell_len

_WORD_STYLES = {
    "pass": "green",
    "set": "green",
    "fail": "red",
    "unsure": "yellow",
    "unconfirmed": "yellow",
    "skip": "dim",
    "-": "dim",
}
_NARROWEST_LAST_COLUMN = 18
_INDENT_BELOW = 4


def listing(records: Sequence[Sequence[str]], has_header: bool, widths: list[int], room: int) -> list[Row]:
    """Lay out records in `room` columns. `widths` are those of all columns but the last, with their gaps.

    The last column wraps. If there is no room for it beside the others, it goes under them.
    """
    cells = [[Text(cell, _WORD_STYLES.get(cell, "")) for cell in record] for record in records]
    if has_header:
        cells[0] = [Text(heading, "bold") for heading in records[0]]
    last_width = room - sum(widths)
    longest_last_cell = max(cell_len(record[-1]) for record in records)
    if last_width >= min(longest_last_cell, _NARROWEST_LAST_COLUMN):
        rows = _columns(cells, [*widths, max(last_width, 1)])
    else:
        rows = []
        for *leading, last in cells:
            if sum(widths) <= room:
                rows += _columns([leading], widths)
            else:
                rows += draw(Text("  ").join(leading), room)
            rows += draw(Padding.indent(last, _INDENT_BELOW), room)
    return [without_trailing_space(row) for row in rows]


def _columns(cells: list[list[Text]], widths: list[int]) -> list[Row]:
    table = Table.grid(*(Column(width=width, overflow="fold") for width in widths))
    for record in cells:
        table.add_row(*record)
    return draw(table, sum(widths))
