"""Plain lines and tables for stdout and stderr, safe for a terminal. Only a terminal needs Rich to be loaded."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from thinkcli.core import jsontext

# Control codes other than tab and newline, bidirectional overrides, surrogates and non-characters.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_REPLACEMENTS = {"\r": "", "\x1b": "␛"}
_PROBLEM_STYLES = ("red", "yellow")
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


def terminal_width(stream: TextIO | None = None) -> int:
    """The number of columns of a stream, by default stdout, or 0 if it is not a terminal."""
    stream = stream or sys.stdout
    if not stream.isatty():
        return 0
    try:
        return os.get_terminal_size(stream.fileno()).columns
    except OSError:  # Windows' NUL
        return 0


def styled(text: str, style: str, stream: TextIO) -> str:
    """Make text inert, and add a style's escape sequences if the stream takes them."""
    if not (style and text and is_capable(stream)):
        return inert(text)
    from thinkcli.ui.markdown.drawing import terminal_text

    return terminal_text([[(inert(text), style)]]).removesuffix("\n")


def say(text: str = "", style: str = "") -> None:
    """Print a line on stdout."""
    print(styled(text, style, sys.stdout))


def warn(text: str, style: str = "") -> None:
    """Print a line on stderr. In a terminal, an error or a warning wraps at words."""
    width = terminal_width(sys.stderr) if style in _PROBLEM_STYLES else 0
    if width:
        from thinkcli.ui.markdown.wrap import wrap_plain

        text = "\n".join(line.rstrip() for line in wrap_plain(inert(text), width))
    sys.stderr.write(f"{styled(text, style, sys.stderr)}\n")  # one write, so that threads do not mix their lines
    sys.stderr.flush()


def say_json(value: Any) -> None:
    """Print JSON on stdout, indented for a terminal and on one line otherwise."""
    print(jsontext.dumps(value, indent=2 if sys.stdout.isatty() else None), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Print aligned columns. In a terminal the last one wraps, and goes under its row if there is no room beside it."""
    from thinkcli.ui.markdown.wrap import cell_len

    all_rows = [header, *rows] if header else rows
    table = [list(map(inert, row)) for row in all_rows]
    if not table:
        return
    leading_columns = zip(*(row[:-1] for row in table), strict=True)
    widths = [max(map(cell_len, column)) + _GAP for column in leading_columns]
    screen_width = terminal_width()
    if screen_width and is_capable(sys.stdout):
        from thinkcli.ui.markdown.drawing import terminal_text
        from thinkcli.ui.terminal.listing import listing

        drawn = listing(table, bool(header), widths, screen_width - len(indent))
        print(terminal_text([(indent, ""), *row] for row in drawn), end="")
        return
    line_break = "\n" + indent + " " * sum(widths)
    for *leading, last in table:
        padded = [cell + " " * (width - cell_len(cell)) for cell, width in zip(leading, widths, strict=True)]
        print((indent + "".join(padded) + last.replace("\n", line_break)).rstrip())
