"""One block of reasoning, as a panel or as a single line."""

from collections import deque
from io import StringIO

from rich.panel import Panel
from rich.text import Text

from thinkcli.core.model.usage import estimate_tokens
from thinkcli.ui.markdown.drawing import as_segments, draw
from thinkcli.ui.markdown.spans import Row
from thinkcli.ui.markdown.wrap import wrap_plain
from thinkcli.ui.mathematics.delimiters import LONGEST_FORMULA, is_unfinished, replace_formulas

_BORDER = 4
_KEPT_ROWS = 300
_LONGEST_OPEN_LINE = 1000  # characters


class Thought:
    """One block of reasoning, which is wrapped into rows as it grows."""

    def __init__(self, began: float = 0) -> None:
        self.began = began
        self.seconds: float | None = None
        self.tokens: int | None = None
        self._text = StringIO()
        self._unwrapped = ""
        self._rows: deque[str] = deque(maxlen=_KEPT_ROWS)
        self._width = 0

    @property
    def text(self) -> str:
        return self._text.getvalue().strip()

    def add(self, text: str) -> None:
        self._text.write(text)
        self._unwrapped += text

    def newest(self, width: int, height: int, title: str, hint: str) -> list[Row]:
        """Draw the last rows as a panel of at most `height` rows, border included."""
        if width != self._width:
            self._width = width
            self._unwrapped = self._text.getvalue().lstrip()
            self._rows.clear()
        self._wrap_finished_lines(width - _BORDER)
        rows = [*self._rows, *wrapped(self._unwrapped, width - _BORDER)]
        if height < 8:
            rows = [row for row in rows if row.strip()]
        return _framed(rows[-max(height - 2, 1) :], width, title, hint)

    def _wrap_finished_lines(self, width: int) -> None:
        """The last line stays unwrapped, since a formula in it may be unfinished. Only its start goes if it is long."""
        finished, line_break, line = self._unwrapped[-width * _KEPT_ROWS :].rpartition("\n")
        if is_unfinished(finished) and len(finished + line) <= LONGEST_FORMULA:
            return
        if line_break:
            self._rows.extend(wrapped(finished, width))
        if len(line) > _LONGEST_OPEN_LINE:
            *full_rows, line = wrapped(line, width)
            self._rows.extend(full_rows)
        self._unwrapped = line

    def summary(self) -> str:
        """Describe the block's duration and size. The tokens are an estimate until the provider's count comes."""
        tokens = f"{self.tokens:,}" if self.tokens else f"~{estimate_tokens(self.text):,}"
        duration = "" if self.seconds is None else f" for {self.seconds:.1f} s"
        return f"Thought{duration} · {tokens} tokens"


def panel(text: str, width: int, title: str) -> list[Row]:
    """Draw a whole text inside a titled border."""
    return _framed(wrapped(text, width - _BORDER), width, title, "")


def wrapped(text: str, width: int) -> list[str]:
    """Wrap reasoning into lines, with its formulas in Unicode."""
    text = replace_formulas(text).replace("\t", "    ")
    return [row for line in text.split("\n") for row in wrap_plain(line, width)]


def _framed(lines: list[str], width: int, title: str, hint: str) -> list[Row]:
    framed = Panel(
        as_segments([(line.rstrip(), "dim")] for line in lines),
        title=Text(title),
        title_align="left",
        subtitle=Text(hint),
        subtitle_align="right",
        border_style="dim cyan",
    )
    return draw(framed, width)
