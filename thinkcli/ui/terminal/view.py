"""The live view. A thread of its own paints and reads keys, so both work while the network stalls."""

import time
from collections import deque
from itertools import groupby
from threading import Event as Flag
from threading import Thread

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import Event, Finish, coalesce
from thinkcli.ui.plain.views import View
from thinkcli.ui.terminal import keyboard
from thinkcli.ui.terminal.renderer import Scene
from thinkcli.ui.terminal.screen import Screen

_FRAME = 0.05
_CTRL_T = b"\x14"
_JOB_CONTROL = b"\x1a\x1c"
_MARK_PASTES, _PLAIN_PASTES = "\x1b[?2004h", "\x1b[?2004l"


class TerminalView(View):
    retracts = True

    def __init__(self, display: Display, timed: bool) -> None:
        self._screen = Screen()
        self._scene = Scene(self._screen, display, timed)
        self._inbox: deque[tuple[Event, float]] = deque()
        self._stop = Flag()
        self._stopped = Flag()
        self._stopped.set()
        self._typed = bytearray()
        self._failure: Exception | None = None

    def show(self, event: Event) -> None:
        self._inbox.append((event, time.monotonic()))
        if self._stopped.is_set():
            self._raise_failure()
            self._stop.clear()
            self._stopped.clear()
            Thread(target=self._run, daemon=True).start()
        if type(event) is Finish:
            self._scene.foresee(event.reply)
            self.pause()

    def pause(self) -> None:
        self._stop.set()
        try:
            self._stopped.wait()
        finally:
            self._stopped.wait()  # even on Ctrl+C, the terminal has to be restored first
        self.typed_ahead = self._typed.decode(errors="replace")
        self._raise_failure()

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _run(self) -> None:
        try:
            with keyboard.listening() as poll:
                self._screen.write(_MARK_PASTES)
                try:
                    while not self._stop.wait(_FRAME):
                        self._keys(poll())
                        self._screen.paint(*self._frame())
                    self._drain()
                    self._scene.end_blocks(time.monotonic())
                    self._screen.paint(self._frame()[0], [])
                finally:
                    self._screen.release()
                    self._screen.write(_PLAIN_PASTES)
        except Exception as error:
            self._failure = error
        finally:
            self._stopped.set()

    def _keys(self, keys: bytes) -> None:
        self._scene.unfolded ^= bool(keys.count(_CTRL_T) % 2)
        self._typed += keys.translate(None, _CTRL_T + _JOB_CONTROL)

    def _frame(self) -> tuple[list[str], list[str]]:
        self._drain()
        return self._scene.frame(time.monotonic())

    def _drain(self) -> None:
        """Hand the scene what has arrived, each run of deltas as one."""
        self._screen.measure()
        self._scene.resize()
        arrived = [self._inbox.popleft() for _ in range(len(self._inbox))]
        for _, group in groupby(arrived, lambda item: type(item[0])):
            events, times = zip(*group, strict=True)
            for event in coalesce(list(events)):
                self._scene.take(event, times[0])
