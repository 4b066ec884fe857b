"""A terminal in two regions: rows that are printed once, and below them a short tail that is redrawn.

Between frames the cursor rests on the tail's first row. Erasing from there down is right however a resize has
reflowed the rows, and can never reach the history above.
"""

import os
import sys
from collections.abc import Iterable

from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text

# Erasing down from the top left corner makes tmux copy the screen to its history, so erase from the second column.
_ERASE_TAIL = "\r\x1b[2K\x1b[1C\x1b[J\r"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"
_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._tail: list[str] = []
        self.width, self.height = 80, 24
        self.measure()

    def measure(self) -> None:
        columns, lines = os.get_terminal_size(sys.stdout.fileno()) if sys.stdout.isatty() else (0, 0)
        self.width, self.height = max(columns or 80, 10), max(lines or 24, 2)

    def row(self, text: Text) -> str:
        return self._ansi(text.render(self._console)) if text.spans or text.style else text.plain

    def rows(self, renderable: RenderableType) -> list[str]:
        options = self._console.options.update(width=self.width)
        return [self._ansi(line) for line in self._console.render_lines(renderable, options, pad=False)]

    def paint(self, finished: list[str], tail: list[str]) -> None:
        tail = tail[1 - self.height :]
        if not finished and tail == self._tail:
            return
        frame = [_HIDE_CURSOR, _ERASE_TAIL if self._tail else "", *(f"{row}\n" for row in finished)]
        if tail:
            frame += [_WRAP_OFF, "\n".join(tail), _WRAP_ON, "\r", f"\x1b[{len(tail) - 1}A" * (len(tail) > 1)]
        self._tail = tail
        self.write("".join(frame))

    def release(self) -> None:
        self.paint([], [])
        self.write(_SHOW_CURSOR)

    def write(self, text: str) -> None:
        sys.stdout.write(text)
        sys.stdout.flush()

    def _ansi(self, segments: Iterable[Segment]) -> str:
        if self._console.no_color:
            segments = Segment.remove_color(segments)
        colours = ColorSystem.STANDARD
        return "".join(style.render(text, color_system=colours) if style else text for text, style, _ in segments)
