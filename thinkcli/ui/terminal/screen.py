"""A terminal in two regions: rows that are printed once, and below them a short tail that is redrawn.

Between frames the cursor rests on the tail's first row. Erasing from there down is right however a resize has
reflowed the rows, and can never reach the history above.
"""

import os
import sys

from rich.control import Control

from thinkcli.ui.markdown.drawing import terminal_text
from thinkcli.ui.markdown.spans import Row, without_trailing_space
from thinkcli.ui.markdown.wrap import wrap
from thinkcli.ui.plain.output import inert

# Rich has no controls for erasing down, or for turning off the terminal's own wrapping.
# Erasing down from the top left corner makes tmux copy the screen to its history, so erase from the second column.
ERASE_TAIL = "\r\x1b[2K\x1b[1C\x1b[J\r"
MARK_PASTES, PLAIN_PASTES = "\x1b[?2004h", "\x1b[?2004l"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"


class Screen:
    """Writes styled rows to stdout, and redraws the tail below them."""

    def __init__(self) -> None:
        self._tail: list[Row] = []
        self.width = 80
        self.height = 24
        self.measure()

    def measure(self) -> None:
        """Read the terminal's size again."""
        columns, lines = os.get_terminal_size(sys.stdout.fileno()) if sys.stdout.isatty() else (0, 0)
        self.width = max(columns or 80, 10)
        self.height = max(lines or 24, 2)

    def wrapped(self, text: str, style: str) -> list[Row]:
        """Make text inert, and wrap it into rows of one style."""
        return list(map(without_trailing_space, wrap([(inert(text), style)], self.width)))

    def paint(self, finished: list[Row], tail: list[Row]) -> None:
        """Print the `finished` rows for good, and replace the tail below them."""
        tail = tail[1 - self.height :]
        if not finished and tail == self._tail:
            return
        frame = [str(Control.show_cursor(False)), ERASE_TAIL if self._tail else "", terminal_text(finished)]
        if tail:
            frame += [_WRAP_OFF, terminal_text(tail).removesuffix("\n"), _WRAP_ON, "\r"]
        if len(tail) > 1:
            frame.append(str(Control.move(y=1 - len(tail))))
        self._tail = tail
        self.write("".join(frame))

    def print(self, rows: list[Row]) -> None:
        self.write(terminal_text(rows))

    def release(self) -> None:
        """Erase the tail and show the cursor again."""
        self.paint([], [])
        self.write(str(Control.show_cursor(True)))

    def write(self, text: str) -> None:
        sys.stdout.write(text)
        sys.stdout.flush()
