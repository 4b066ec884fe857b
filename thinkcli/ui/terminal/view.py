"""The live view. A thread of its own paints and reads keys, so both work while the network stalls."""

import time
from collections import deque
from itertools import groupby
from threading import Event as Flag
from threading import Thread

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import AnswerDelta, Event, Finish, ReasoningDelta, coalesce
from thinkcli.ui.markdown.spans import Row
from thinkcli.ui.markdown.wrap import wrap_plain
from thinkcli.ui.plain.view import View
from thinkcli.ui.terminal import keyboard
from thinkcli.ui.terminal.renderer import ReplyRenderer
from thinkcli.ui.terminal.screen import MARK_PASTES, PLAIN_PASTES, Screen

_FRAME = 0.05  # seconds
_SLOW_FRAME = 0.15
_UNREADABLY_FAST = 1000  # characters a second; at that speed, fewer frames lose nothing
_TYPED_ROWS = 3
_STOP_HINT: Row = [("Esc to stop", "dim")]


class TerminalView(View):
    """Shows reasoning in a panel and the answer as Markdown while they stream."""

    retracts = True
    shows_calls = True

    def __init__(self, display: Display, timed: bool) -> None:
        self._screen = Screen()
        self._renderer = ReplyRenderer(self._screen, display, timed)
        self._starts_unfolded = self._renderer.unfolded
        self._inbox: deque[tuple[Event, float]] = deque()
        self._stop = Flag()
        self._stopped = Flag()
        self._stopped.set()
        self._interrupted = False
        self._failure: Exception | None = None

    def show(self, event: Event) -> None:
        """Queue an event for the painting thread, and start that thread if it is not running."""
        self._inbox.append((event, time.monotonic()))
        if self._stopped.is_set():
            self._start_painting()
        if type(event) is Finish:
            self._renderer.foresee(event.reply)
            self.pause()

    def show_running(self, name: str) -> None:
        self.pause()  # earlier events are painted first, and the renderer is then free for this thread
        self._renderer.start_tool(name, time.monotonic())
        self._start_painting()

    def pause(self) -> None:
        """Stop the painting thread, once it has painted everything and restored the terminal."""
        self._stop.set()
        try:
            self._stopped.wait()
        finally:
            self._stopped.wait()  # even on Ctrl+C, the terminal has to be restored first
        self._raise_failure()

    def _start_painting(self) -> None:
        self._raise_failure()
        self._stop.clear()
        self._stopped.clear()
        Thread(target=self._run, daemon=True).start()

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _run(self) -> None:
        try:
            with keyboard.listening() as poll:
                self._screen.write(MARK_PASTES)
                try:
                    self._paint_until_stopped(poll)
                finally:
                    self._screen.release()
                    self._screen.write(PLAIN_PASTES)
        except Exception as error:
            self._failure = error
        finally:
            self._stopped.set()

    def _paint_until_stopped(self, poll: keyboard.Poll) -> None:
        interval = _FRAME
        while not self._stop.wait(interval):
            self._take_keys(poll())
            characters = self._take_events()
            interval = _SLOW_FRAME if characters / interval > _UNREADABLY_FAST else _FRAME
            below = [_STOP_HINT, *self._typed_rows()]
            finished, tail = self._renderer.frame(time.monotonic(), max(self._screen.height - 1 - len(below), 1))
            self._screen.paint(finished, tail + below)
        self._take_events()
        self._renderer.end_blocks(time.monotonic())
        finished, _ = self._renderer.frame(time.monotonic(), 1)
        self._screen.paint(finished, [])

    def _take_keys(self, data: bytes) -> None:
        if data and not self.typeahead:
            from thinkcli.ui.terminal.typeahead import Typeahead

            self.typeahead = Typeahead()
        if not self.typeahead:
            return
        self.typeahead.feed(data)
        self._renderer.unfolded = self._starts_unfolded != bool(self.typeahead.toggles % 2)
        if self.typeahead.stopped and not self._interrupted:
            self._interrupted = True
            keyboard.interrupt()

    def _take_events(self) -> int:
        """Hand the renderer what has arrived, each run of deltas as one. Returns how many characters they held."""
        self._screen.measure()
        self._renderer.resize()
        arrived = [self._inbox.popleft() for _ in range(len(self._inbox))]
        for _, group in groupby(arrived, lambda item: type(item[0])):
            events, times = zip(*group, strict=True)
            for event in coalesce(list(events)):
                self._renderer.take(event, times[0])
        return sum(len(event.text) for event, _ in arrived if isinstance(event, AnswerDelta | ReasoningDelta))

    def _typed_rows(self) -> list[Row]:
        if not (self.prompt_follows and self.typeahead and self.typeahead.text):
            return []
        width = self._screen.width - 2
        text = self.typeahead.text[-width * _TYPED_ROWS :].replace("\n", " ↵ ").replace("\t", " ")
        lines = wrap_plain(text, width)[-_TYPED_ROWS:]
        return [[], *([("  " if number else "› ", "bold cyan"), (line, "")] for number, line in enumerate(lines))]
