"""Plain lines and tables for stdout and stderr, safe for a terminal and quick to load."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from thinkcli.core import jsontext

_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_STAND_INS = {"\r": "", "\x1b": "␛"}
_SGR = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_WORD_STYLES = {"pass": "green", "fail": "red", "unsure": "yellow", "skip": "dim", "unconfirmed": "yellow", "-": "dim"}
_NARROWEST_LAST_COLUMN = 18


def inert(text: str) -> str:
    """Text with nothing that a terminal obeys. It goes one character at a time, so no cut can get past it."""
    return _ACTIVE.sub(lambda found: _STAND_INS.get(found[0], "\ufffd"), text)


def is_capable(stream: TextIO) -> bool:
    """A terminal that takes escape sequences."""
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def styled(text: str, style: str, stream: TextIO) -> str:
    plain = not (style and text and is_capable(stream)) or os.environ.get("NO_COLOR")
    return inert(text) if plain else f"\x1b[{_SGR[style]}m{inert(text)}\x1b[0m"


def say(text: str = "", style: str = "") -> None:
    print(styled(text, style, sys.stdout))


def warn(text: str, style: str = "") -> None:
    print(styled(text, style, sys.stderr), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(jsontext.dumps(value, indent=2 if sys.stdout.isatty() else None), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Aligned columns. In a terminal the last one wraps, under the row if there is no room beside it."""
    from textwrap import wrap

    from rich.cells import cell_len

    table = [[inert(cell) for cell in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*(row[:-1] for row in table), strict=True)]
    columns = os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0
    margin = len(indent) + sum(widths)
    longest = max((cell_len(row[-1]) for row in table), default=0)
    below = 0 < columns < margin + min(longest, _NARROWEST_LAST_COLUMN)
    margin = len(indent) + 4 if below else margin
    capable = is_capable(sys.stdout)

    def cell(text: str, heading: bool) -> str:
        return styled(text, "bold" if heading else _WORD_STYLES.get(text, ""), sys.stdout) if capable else text

    for number, (*first, last) in enumerate(table):
        heading = bool(header) and not number
        start = "".join(
            cell(it, heading) + " " * (width - cell_len(it)) for it, width in zip(first, widths, strict=True)
        )
        lines = last.split("\n")
        if columns:
            lines = [row for line in lines for row in wrap(line, max(columns - margin, 8), break_on_hyphens=False)]
        rest = ("\n" + " " * margin).join([""] * below + [cell(line, heading) for line in lines])
        print((indent + (start.rstrip() if below else start) + rest).rstrip())
