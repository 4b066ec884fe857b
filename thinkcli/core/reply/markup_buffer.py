"""Hold text that starts like tool-call markup, until the end of the reply shows whether it is a call."""

from collections.abc import Mapping

from thinkcli.core.reply.markers import Call
from thinkcli.core.reply.options import OfferedTool

_MAX_ATTEMPTS = 16  # each attempt reads the rest of the reply again


class MarkupBuffer:
    """The text from the start of possible markup onwards. Nothing is held if the request offered no tools."""

    def __init__(self, offered: Mapping[str, OfferedTool]) -> None:
        self._offered = offered
        self._pieces: list[str] = []
        self._attempts_left = _MAX_ATTEMPTS if offered else 0
        self._skip_next_marker = False
        self._has_failed = False

    def try_to_start(self) -> bool:
        """Use up one attempt at a markup marker. Return False if the marker should be left as text."""
        if self._skip_next_marker or not self._attempts_left:
            self._skip_next_marker = False
            return False
        self._attempts_left -= 1
        return True

    def append(self, text: str) -> None:
        self._pieces.append(text)

    def resolve(self, finished: bool) -> tuple[list[Call], str]:
        """Empty the buffer, and return either the calls that it held or the text to scan again.

        Markup only counts if the reply `finished` cleanly and every call names an offered tool.
        """
        from thinkcli.core.reply.markup import read_calls

        text = "".join(self._pieces)
        self._pieces = []
        calls = read_calls(text, self._offered, is_retry=self._has_failed) if finished else None
        if calls and all(name in self._offered for name, _ in calls):
            return calls, ""
        if calls or not finished:
            self._attempts_left = 0
        # The text starts with the marker that has just failed, though a later one may still begin a call.
        self._skip_next_marker = True
        self._has_failed = True
        return [], text
