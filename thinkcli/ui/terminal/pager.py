"""Read a long text on the terminal's alternate screen, which closes without a trace."""

from functools import lru_cache

from prompt_toolkit import Application
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window

from thinkcli.ui.terminal.panel import wrapped

_LINE_KEYS = {"up": -1, "k": -1, "down": 1, "j": 1, "enter": 1}
_PAGE_KEYS = {"pageup": -1, "b": -1, "pagedown": 1, "space": 1, "f": 1}
_END_KEYS = {"home": -1, "g": -1, "end": 1, "G": 1}
_CLOSING_KEYS = ("q", "escape", "c-t", "c-c", "c-d")


class Pager:
    """A full-screen, scrollable view of one text."""

    def __init__(self, text: str, title: str) -> None:
        self._rows_at = lru_cache(maxsize=1)(lambda width: wrapped(text, width))
        self._title = title
        self._top = 0
        body = Window(FormattedTextControl(self._page), always_hide_cursor=True)
        status = Window(FormattedTextControl(self._status), height=1, style="reverse")
        self._app: Application[None] = Application(
            Layout(HSplit([body, status])), key_bindings=self._bindings(), full_screen=True
        )
        self._app.ttimeoutlen = 0.05  # Esc closes at once

    def run(self) -> None:
        self._app.run(in_thread=True)  # the prompt's own loop may be running

    @property
    def _rows(self) -> list[str]:
        return self._rows_at(max(self._app.output.get_size().columns, 4))

    @property
    def _height(self) -> int:
        return max(self._app.output.get_size().rows - 1, 1)

    def _page(self) -> str:
        self._scroll(0)
        return "\n".join(self._rows[self._top : self._top + self._height])

    def _status(self) -> str:
        seen = min(self._top + self._height, len(self._rows)) * 100 // len(self._rows)
        return f" {self._title} · {seen}% · q closes · ↑ ↓ Space b scroll"

    def _scroll(self, rows: int) -> None:
        self._top = max(min(self._top + rows, len(self._rows) - self._height), 0)

    def _bindings(self) -> KeyBindings:
        bindings = KeyBindings()

        def bind(key: str, direction: int) -> None:
            @bindings.add(key)
            def scroll(event: KeyPressEvent) -> None:
                distance = 1 if key in _LINE_KEYS else self._height if key in _PAGE_KEYS else len(self._rows)
                self._scroll(direction * distance)

        for key, direction in (_LINE_KEYS | _PAGE_KEYS | _END_KEYS).items():
            bind(key, direction)
        for key in _CLOSING_KEYS:
            bindings.add(key, eager=True)(lambda event: event.app.exit())
        return bindings
