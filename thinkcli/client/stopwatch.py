"""Time one reply."""

import time

from thinkcli.core.model.usage import Timing
from thinkcli.core.splitter import Splitter


class Stopwatch:
    """Measures a reply's time to the first token, its time spent reasoning and its total time."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._first_token: float | None = None
        self._thoughts = 0
        self._thinking: float | None = None
        self._last_content = self._began
        self._progress: tuple[int, int] = (0, 0)

    def observe(self, splitter: Splitter) -> float:
        """Note the splitter's progress after a chunk, and return the seconds since content last came."""
        now = time.monotonic()
        progress = splitter.progress
        if progress == self._progress:
            return now - self._last_content
        if self._first_token is None and splitter.has_output:
            self._first_token = self._last_content = now
        if splitter.thoughts != self._thoughts and self._first_token is not None:
            if self._thinking is None:  # text before a lone closer was reasoning too
                self._thinking = self._last_content - self._first_token
            self._thinking += now - self._last_content
            self._thoughts = splitter.thoughts
        self._progress = progress
        self._last_content = now
        return 0.0

    def timing(self) -> Timing:
        first_token = None if self._first_token is None else round(self._first_token - self._began, 3)
        thinking = None if self._thinking is None else round(self._thinking, 3)
        return Timing(first_token, thinking, round(time.monotonic() - self._began, 3))
