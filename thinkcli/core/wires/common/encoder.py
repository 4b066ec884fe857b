"""The base class of the response writers.

A writer turns a reply's events into a stream, and keeps enough to give the same reply as one whole body.

- A tool call is written only once it is complete, since only then has it been repaired.
- A reply that did not finish ends in the wire's error, never in a finish reason.
- The events must not include a `Retraction`, since bytes that are written cannot be taken back.
"""

from collections.abc import Iterable
from typing import ClassVar

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import AnswerDelta, Commentary, Event, Finish, PartEnd, PartStart, ReasoningDelta
from thinkcli.core.model.messages import Image, Part, Reasoning, ToolCall, WireOnly
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Encoder:
    """Writes one reply for a client of `serve`.

    `encode` calls a `write_` method for each event, and that method appends bytes to `written`. A subclass's
    `__init__` queues the events that open its stream.
    """

    wire: ClassVar[str]
    keep_alive: ClassVar[bytes] = b": keep-alive\n\n"

    def __init__(self, request: Request, reply_id: str, model: str, created: int) -> None:
        self.request = request
        self.reply_id = reply_id
        self.model = model
        self.created = created
        self.written: list[bytes] = []
        self._in_reasoning = False

    def encode(self, events: Iterable[Event]) -> bytes:
        """Encode more of the reply's events, and return the bytes of the stream that are now ready."""
        for event in events:
            if type(event) is AnswerDelta:
                if event.text:
                    self.write_text(event.text)
            elif type(event) is ReasoningDelta:
                if not self._in_reasoning:
                    self.write_reasoning_separator(event.text)
                elif event.text:
                    self.write_reasoning(event.text)
            else:
                self._encode_other_event(event)
        data = b"".join(self.written)
        self.written.clear()
        return data

    def whole_body(self, reply: Reply) -> Json:
        """Return the reply as one body. All its events must have been passed to `encode` first."""
        raise NotImplementedError

    @classmethod
    def error_body(cls, message: str, status: int, code: str | None = None) -> Json:
        """Return the body of an error response on this wire."""
        return {"error": {"message": message, "type": error_type(status), "param": None, "code": code}}

    # The methods that each wire implements

    def write_text(self, text: str) -> None:
        raise NotImplementedError

    def write_reasoning(self, text: str) -> None:
        raise NotImplementedError

    def write_reasoning_separator(self, text: str) -> None:
        """Write the blank line between two blocks of reasoning. A wire that has blocks writes nothing."""

    def end_reasoning(self, part: Reasoning) -> None:
        """End a block of reasoning, and write its signature if it has one for this wire."""
        raise NotImplementedError

    def write_commentary(self, text: str) -> None:
        """Write a remark that is not part of the answer. Only Responses has a place for one."""

    def write_tool_call(self, call: ToolCall) -> None:
        raise NotImplementedError

    def write_cut_call(self, call: ToolCall) -> None:
        """Write a call that the reply ended in the middle of. It is never closed, since a client would run it."""
        raise NotImplementedError

    def write_image(self, image: Image) -> None:
        """Write an image. The default is a Markdown link in the answer."""
        self.write_text(f"![image]({image.url})")

    def write_own_part(self, part: WireOnly) -> None:
        """Write a part that has no neutral form and that came from a provider on this same wire."""
        raise NotImplementedError

    def write_finish(self, reply: Reply) -> None:
        """End the stream with the reply's finish reason and usage."""
        raise NotImplementedError

    def write_error(self, message: str, code: str) -> None:
        """End the stream with an error."""
        raise NotImplementedError

    def write_event(self, event: Json, named: bool = False) -> None:
        """Queue one server-sent event. With `named`, its type is also given in an `event:` line."""
        name = b"event: %s\n" % event["type"].encode() if named else b""
        self.written.append(b"%sdata: %s\n\n" % (name, jsontext.encode(event)))

    def _encode_other_event(self, event: Event) -> None:
        if isinstance(event, PartStart):
            self._in_reasoning = event.kind == "reasoning"
        elif isinstance(event, PartEnd):
            self._end_part(event.part)
        elif isinstance(event, ToolCall) and event.cut:
            self.write_cut_call(event)
        elif isinstance(event, ToolCall):
            self.write_tool_call(event)
        elif isinstance(event, Commentary):
            self.write_commentary(event.text)
        elif isinstance(event, Finish):
            problem = error_for(event.reply, self.wire)
            if problem:
                self.write_error(*problem)
            else:
                self.write_finish(event.reply)

    def _end_part(self, part: Part) -> None:
        if isinstance(part, Reasoning):
            self._in_reasoning = False
            self.end_reasoning(part)
        elif isinstance(part, Image):
            self.write_image(part)
        elif isinstance(part, WireOnly) and part.wire == self.wire:
            self.write_own_part(part)


def error_for(reply: Reply, wire: str) -> tuple[str, str] | None:
    """Return the message and code of the error that a client on `wire` gets for this reply, or None."""
    if reply.failure:
        if reply.failure.kind == "context-too-long":
            return reply.failure.message, "context_length_exceeded"  # clients compact their history on this code
        return reply.failure.message, next(iter(reply.failure.codes), "upstream_error")
    if reply.raw_finish == "pause_turn" and wire == reply.wire:
        return None  # an Anthropic client resumes a paused turn itself
    if reply.finish in ("truncated", "cancelled"):
        return "The provider's reply ended before it was finished.", "incomplete_reply"
    return None


def error_type(status: int) -> str:
    """Return the `type` of an error body for an HTTP status."""
    if status in _ERROR_TYPES:
        return _ERROR_TYPES[status]
    return "api_error" if status >= 500 else "invalid_request_error"
