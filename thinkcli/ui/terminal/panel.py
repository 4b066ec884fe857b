"""One block of reasoning, as a panel or as a single line."""

from collections import deque
from io import StringIO

from rich import box
from rich.panel import Panel
from rich.text import Text

from thinkcli.ui.markdown.wrap import wrap_plain

_BORDER = 4
_KEPT_ROWS = 300


class Thought:
    def __init__(self, began: float = 0) -> None:
        self.began = self.ended = began
        self.tokens: int | None = None
        self._text = StringIO()
        self._unwrapped = ""
        self._rows: deque[str] = deque([""], maxlen=_KEPT_ROWS)
        self._width = 0

    @property
    def text(self) -> str:
        return self._text.getvalue().strip()

    def add(self, text: str) -> None:
        self._text.write(text)
        self._unwrapped += text

    def newest(self, width: int, height: int, title: str, hint: str) -> Panel:
        """The last rows, in at most `height` rows with the border."""
        if width != self._width:
            self._width, self._unwrapped = width, self._text.getvalue().lstrip()
            self._rows = deque([""], maxlen=_KEPT_ROWS)
        fresh, self._unwrapped = self._unwrapped[-width * _KEPT_ROWS :], ""
        self._rows.extend(_wrapped(self._rows.pop() + fresh, width))
        rows = [row for row in self._rows if row.strip()] if height < 8 else list(self._rows)
        return _panel(rows[-max(height - 2, 1) :], title, hint)

    def whole(self, width: int, title: str) -> Panel:
        return _panel(_wrapped(self.text, width), title, "")

    def summary(self, timed: bool) -> str:
        """The host's own count comes last, so until then the tokens are an estimate."""
        text = self.text
        tokens = f"{self.tokens:,}" if self.tokens else f"~{max(1, round(len(text.encode()) / 3.7)):,}"
        return f"Thought{f' for {self.ended - self.began:.1f} s' * timed} · {tokens} tokens"


def _wrapped(text: str, width: int) -> list[str]:
    return [row for line in text.replace("\t", "    ").split("\n") for row in wrap_plain(line, width - _BORDER)]


def _panel(rows: list[str], title: str, hint: str) -> Panel:
    return Panel(
        Text("\n".join(row.rstrip() for row in rows), style="dim", no_wrap=True, overflow="crop"),
        box.ROUNDED,
        title=Text(title),
        title_align="left",
        subtitle=Text(hint) if hint else None,
        subtitle_align="right",
        border_style="dim cyan",
    )
