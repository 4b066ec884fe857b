"""Plain lines and tables for stdout and stderr, safe for a terminal and quick to load."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TextIO

from thinkcli.core import jsontext

# Control codes other than tab and newline, bidirectional overrides, surrogates and non-characters.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_REPLACEMENTS = {"\r": "", "\x1b": "␛"}
_ATTRIBUTES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "strike": "9"}
_COLOURS = {"red": "31", "green": "32", "yellow": "33", "magenta": "35", "cyan": "36"}
# Code takes mid-tones from the fixed palette, which have a contrast of over 3.5 on both black and white.
_CODE_COLOURS = {"keyword": 134, "builtin": 30, "definition": 32, "string": 64, "number": 166, "comment": 244}
_COLOURS |= {name: f"38;5;{number}" for name, number in _CODE_COLOURS.items()}
_WORD_STYLES = {"pass": "green", "set": "green", "fail": "red", "unsure": "yellow", "unconfirmed": "yellow"}
_WORD_STYLES |= {"skip": "dim", "-": "dim"}
_NARROWEST_LAST_COLUMN = 18
_GAP = 2
_VIRTUAL_TERMINAL_MODE = 0x1 | 0x4  # Windows' ENABLE_PROCESSED_OUTPUT and ENABLE_VIRTUAL_TERMINAL_PROCESSING


def inert(text: str) -> str:
    """Replace every character that a terminal would obey. Each is judged alone, so text can be cut anywhere first."""
    return _CONTROL_CHARACTERS.sub(lambda found: _REPLACEMENTS.get(found[0], "\ufffd"), text)


def is_capable(stream: TextIO) -> bool:
    """Whether a stream is a terminal that takes escape sequences. A Windows console is first told to take them."""
    if not stream.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        return False
    return _enable_escape_sequences(stream)


def _enable_escape_sequences(terminal: TextIO) -> bool:
    """Turn on a Windows console's virtual terminal processing. That fails for NUL, which also claims to be a tty."""
    if sys.platform == "win32":
        import msvcrt
        from ctypes import byref, windll, wintypes

        handle = wintypes.HANDLE(msvcrt.get_osfhandle(terminal.fileno()))
        mode = wintypes.DWORD()
        if not windll.kernel32.GetConsoleMode(handle, byref(mode)):
            return False
        return bool(windll.kernel32.SetConsoleMode(handle, mode.value | _VIRTUAL_TERMINAL_MODE))
    return True


def terminal_width() -> int:
    """The number of columns of stdout, or 0 if it is not a terminal."""
    if not sys.stdout.isatty():
        return 0
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns
    except OSError:  # Windows' NUL
        return 0


@cache
def escape_for(style: str) -> str:
    """The escape sequence that turns on a style, given as names with spaces between them."""
    known = _ATTRIBUTES if os.environ.get("NO_COLOR") else _ATTRIBUTES | _COLOURS
    codes = [known[name] for name in style.split() if name in known]
    return f"\x1b[{';'.join(codes)}m" if codes else ""


def styled(text: str, style: str, stream: TextIO) -> str:
    """Make text inert, and add a style's escape sequences if the stream takes them."""
    if style and text and is_capable(stream) and not os.environ.get("NO_COLOR"):
        return f"{escape_for(style)}{inert(text)}\x1b[0m"
    return inert(text)


def say(text: str = "", style: str = "") -> None:
    """Print a line on stdout."""
    print(styled(text, style, sys.stdout))


def warn(text: str, style: str = "") -> None:
    """Print a line on stderr."""
    sys.stderr.write(f"{styled(text, style, sys.stderr)}\n")  # one write, so that threads do not mix their lines
    sys.stderr.flush()


def say_json(value: Any) -> None:
    """Print JSON on stdout, indented for a terminal and on one line otherwise."""
    print(jsontext.dumps(value, indent=2 if sys.stdout.isatty() else None), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Print aligned columns. In a terminal the last one wraps, and goes under its row if there is no room beside it."""
    from thinkcli.ui.markdown.wrap import cell_len, wrap_plain

    all_rows = [header, *rows] if header else rows
    table = [list(map(inert, row)) for row in all_rows]
    leading_columns = zip(*(row[:-1] for row in table), strict=True)
    widths = [max(map(cell_len, column)) + _GAP for column in leading_columns]
    screen_width = terminal_width()
    margin = len(indent) + sum(widths)
    longest_last_cell = max((cell_len(row[-1]) for row in table), default=0)
    last_goes_below = 0 < screen_width < margin + min(longest_last_cell, _NARROWEST_LAST_COLUMN)
    if last_goes_below:
        margin = len(indent) + 4
    line_break = "\n" + " " * margin
    capable = is_capable(sys.stdout)

    def paint(text: str, is_heading: bool) -> str:
        if not capable:
            return text
        return styled(text, "bold" if is_heading else _WORD_STYLES.get(text, ""), sys.stdout)

    for number, (*leading, last) in enumerate(table):
        is_heading = bool(header) and number == 0
        start = ""
        for cell, width in zip(leading, widths, strict=True):
            start += paint(cell, is_heading) + " " * (width - cell_len(cell))
        if last_goes_below:
            start = start.rstrip() + line_break
        lines = last.split("\n")
        if screen_width:
            room = max(screen_width - margin, 8)
            lines = [piece.rstrip() for line in lines for piece in wrap_plain(line, room)]
        end = line_break.join(paint(line, is_heading) for line in lines)
        print((indent + start + end).rstrip())
