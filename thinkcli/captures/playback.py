"""Play a saved body through the splitter. A file may hold several replies, one after the other."""

import time
from collections.abc import Generator, Iterator
from typing import Any

from msgspec.structs import replace

from thinkcli.captures.capture import Capture
from thinkcli.client.step import Step
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, Finish, Started
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.splitter import Splitter
from thinkcli.core.wires.common.formats import ReplySoFar

_PIECE = 1 << 16


class ReplySequence(Splitter):
    """A splitter that yields a `Finish`, and starts afresh, wherever another reply begins."""

    def _begin_reply(self) -> None:
        super()._begin_reply()
        self._id: Any = None
        self._id_is_steady = False
        self._status = self._framer.status
        self._status_lines = self._framer.status_lines

    def _document(self, event: Any) -> None:
        if type(event) is dict:
            if not self._assembler.parts.event:
                self._status = self._framer.status
                self._status_lines = self._framer.status_lines
            elif self._begins_another(event):
                self._next_reply()
            own_id = event.get("id") or event.get("responseId")
            if own_id:
                self._id_is_steady = own_id == self._id
                self._id = own_id
        super()._document(event)

    def _next_reply(self) -> None:
        next_status = self._framer.status
        self._framer.status = self._status
        self._end_reply()
        events = self._take_events()
        self._framer.status = next_status
        self._framer.done = False
        self._begin_reply()
        self._assembler.parts.events = events

    def _begins_another(self, event: Json) -> bool:
        assembler = self._assembler
        if self._framer.status_lines != self._status_lines:
            return True
        finished = self.done or assembler.finish_reason is not None
        wire = wires.of_response(event)
        if wire is None:  # an error belongs to a stream, and not to a whole body
            is_whole = not (self._framer.streamed or (self._wire and self._wire.streams_json_lines))
            return finished and (self._framer.done or (is_whole and "error" in event))
        if wire is not self._wire:
            return finished
        closed = self._framer.done or assembler.whole
        return wire.begins_another_reply(
            event, ReplySoFar(finished, closed, self.has_output, self._id, self._id_is_steady)
        )


class Playback(Step):
    def __init__(self, capture: Capture, name: str, options: SplitOptions, pace: float = 0) -> None:
        """`pace` is the seconds to wait after each line that adds to the reply."""
        self._splitter = ReplySequence(options, status=capture.status)
        self._capture = capture
        self._name = name
        self._redactor = capture.redactor()
        self._pace = pace
        self.replies: list[Reply] = []

    def events(self) -> Generator[Event, None, None]:
        started = False
        for batch in self._batches():
            for event in batch:
                if not started:
                    started = True
                    yield Started(self._name)
                if type(event) is Notice:
                    event = self._redacted(event)
                elif type(event) is Finish:
                    event = Finish(self._finished(event.reply))
                    started = False
                yield event
            if self._pace and batch and started:
                time.sleep(self._pace)

    def cancel(self) -> list[Event]:
        return self._splitter.close(cancelled=True)

    def _batches(self) -> Iterator[list[Event]]:
        early: list[Event] = []  # nothing is shown of a file until it has proved to be a response
        for piece in self._small_pieces():
            early += self._splitter.feed(piece)
            if self._splitter.has_output:
                yield early
                early = []
            if self._splitter.overflowed:
                break
        early += self._splitter.close()
        self._capture.check_kept_whole(self._splitter.reply, self._name)
        failure = self._splitter.reply.failure
        if failure and failure.cause == "foreign":
            hint = "It looks like a request, which `thinkcli lint` reads." if failure.kind == "request-body" else ""
            raise UsageError(f"{self._name}: {self._redactor.command(self._redactor.text(failure.message))}", hint)
        yield early

    def _small_pieces(self) -> Iterator[str]:
        for piece in self._capture.response or []:
            if self._pace:
                yield from piece.splitlines(keepends=True)
            else:
                yield from (piece[start : start + _PIECE] for start in range(0, len(piece), _PIECE))

    def _finished(self, reply: Reply) -> Reply:
        failure = reply.failure and replace(reply.failure, message=self._redactor.text(reply.failure.message))
        self.replies.append(replace(reply, failure=failure, all_notices=tuple(map(self._redacted, reply.all_notices))))
        return self.replies[-1]

    def _redacted(self, notice: Notice) -> Notice:
        return replace(notice, message=self._redactor.text(notice.message))
