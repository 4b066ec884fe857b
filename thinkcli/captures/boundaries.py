"""Find where one reply ends and the next begins, in a file that holds several one after the other."""

from typing import Any

from thinkcli.core import wires
from thinkcli.core.jsontext import Json
from thinkcli.core.splitter import ReplyState
from thinkcli.core.wires.common.formats import ReplySoFar


class BoundaryFinder:
    """Watches the events of one file, and tells a `Splitter` which of them is the first of another reply."""

    def __init__(self) -> None:
        self._status_lines: int | None = None
        """How many HTTP status lines came before the previous event. None until there has been an event."""
        self._id: Any = None
        self._id_is_steady = False

    def begins_another(self, event: Json, current: ReplyState) -> bool:
        """Whether `event` is the first of a reply after the current one. Call it once for each event, in order."""
        if self._status_lines is None:
            is_boundary = False
        elif current.status_lines != self._status_lines:  # `curl -i` prints a status line before each response
            is_boundary = True
        else:
            is_boundary = self._is_of_another_reply(event, current)

        self._status_lines = current.status_lines
        if is_boundary:
            self._id = None
            self._id_is_steady = False
        event_id = event.get("id") or event.get("responseId")  # the second is Gemini's
        if event_id:
            self._id_is_steady = event_id == self._id
            self._id = event_id
        return is_boundary

    def _is_of_another_reply(self, event: Json, current: ReplyState) -> bool:
        wire = wires.of_response(event)
        if wire is None:
            return current.saw_done or _is_separate_error(event, current)
        if wire is not current.wire:
            return current.finished
        closed = current.saw_done or current.whole
        so_far = ReplySoFar(current.finished, closed, current.has_output, self._id, self._id_is_steady)
        return wire.begins_another_reply(event, so_far)


def _is_separate_error(event: Json, current: ReplyState) -> bool:
    """Whether `event` is an error response of its own. An error after a stream's events is part of that stream."""
    is_json_lines = current.wire is not None and current.wire.streams_json_lines
    if current.server_sent_events or is_json_lines:
        return False
    return current.finished and "error" in event
