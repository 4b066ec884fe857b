"""Lay out aligned lines, cases and matrices, on several lines or on one."""

from itertools import zip_longest

from thinkcli.ui.markdown.wrap import cell_len
from thinkcli.ui.mathematics import symbols
from thinkcli.ui.mathematics.terms import CannotShowError

Grid = list[list[str]]

LINES = ("aligned", "align", "gathered", "gather", "split", "equation")

# The left and the right bracket: on one line, and then at the top, in the middle and at the bottom.
_BRACKETS = {
    "pmatrix": ("(⎛⎜⎝", ")⎞⎟⎠"),
    "bmatrix": ("[⎡⎢⎣", "]⎤⎥⎦"),
    "vmatrix": ("|│││", "|│││"),
    "cases": ("{⎧⎪⎩", "}   "),
}


def on_one_line(environment: str, grid: Grid) -> str:
    if environment in LINES:
        first, *later = (" ".join(filter(None, row)) for row in grid)
        goes_on = (*symbols.OPERATORS, *symbols.RELATIONS)
        if any(line.startswith(tuple(symbols.OPERATORS)) and "=" in line for line in later):
            raise CannotShowError  # it may go on with the line before, or be another equation
        return first + "".join(f" {line}" if line.startswith(goes_on) else f"; {line}" for line in later)
    left, right = _brackets_of(environment)
    rows = [", ".join(cell.rstrip(",") for cell in row) for row in grid]
    return f"{left[0]}{'; '.join(rows)}{right[0]}"


def on_several_lines(environment: str, grid: Grid) -> str:
    if len(grid) == 1:
        return on_one_line(environment, grid)
    widths = [max(map(cell_len, column)) for column in zip_longest(*grid, fillvalue="")]
    lines = []
    for row in grid:
        cells = []
        for column, (cell, width) in enumerate(zip_longest(row, widths, fillvalue="")):
            padding = " " * (int(width) - cell_len(cell))
            is_flush_right = environment != "cases" and (environment not in LINES or column % 2 == 0)
            cells.append(padding + cell if is_flush_right and len(widths) > 1 else cell + padding)
        lines.append((" " if environment in LINES else "  ").join(cells))
    if environment in LINES:
        return "\n".join(lines)
    left, right = _brackets_of(environment)
    places = [1, *[2] * (len(lines) - 2), 3]
    return "\n".join(f"{left[place]} {line} {right[place]}" for place, line in zip(places, lines, strict=True))


def _brackets_of(environment: str) -> tuple[str, str]:
    if environment not in _BRACKETS:
        raise CannotShowError
    return _BRACKETS[environment]
