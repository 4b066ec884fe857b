"""The base class of the response writers.

A writer turns a reply's events into a stream, and keeps enough to give the same reply as one whole body.

- A tool call is closed only once it is complete, since only then has it been repaired. After a `CallBegun`, the next
  `ToolCall` must have arguments that begin with those of the `ArgumentsDelta`s so far.
- A reply that did not finish ends in the wire's error, never in a finish reason.
- A provider's own fields go back where they were, if it speaks the same wire. What thinkcli writes overrides them.
- The events must not include a `Retraction`, since bytes that are written cannot be taken back.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import ClassVar

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.events import (
    AnswerDelta,
    ArgumentsDelta,
    CallBegun,
    Cited,
    Commentary,
    Detail,
    Event,
    Extra,
    Finish,
    Logprobs,
    PartEnd,
    PartStart,
    ReasoningDelta,
    Refusing,
    Started,
)
from thinkcli.core.model.messages import FinishReason, Image, Part, Reasoning, Text, ToolCall, WireOnly
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.wires.common import places
from thinkcli.core.wires.common.errors import NO_QUOTA, ClientError, error_for


class Encoder:
    """Writes one reply for a client of `serve`.

    `encode` calls a `write_` method for each event, and that method appends bytes to `written`.
    """

    wire: ClassVar[str]

    def __init__(self, request: Request, reply_id: str, model: str, created: int, input_tokens: int = 0) -> None:
        """`input_tokens` is an estimate, for a wire whose stream opens with that count."""
        self.input_tokens = input_tokens
        self.streamed_arguments: int | None = None
        """How many characters of the open call's arguments have been written; None if no call is open."""
        self.request = request
        self.reply_id = reply_id
        self.model = model
        self.created = created
        self.written: list[bytes] = []
        self.reword_error: Callable[[ClientError], ClientError] = lambda error: error
        """Changes the error that ends the stream, for a client that knows it only in another form."""
        self.refusing = False
        """Whether the answer text is now the model's refusal."""
        self._has_refused = False
        self._extra: dict[str, Json] = {}
        self._citations: list[Cited] = []
        self._started = False
        self._in_reasoning = False

    def encode(self, events: Sequence[Event]) -> bytes:
        """Encode more of the reply's events, and return the bytes of the stream that are now ready."""
        if not self._started:
            events = self._start(events)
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

    def keep_alive(self) -> bytes:
        """Return an event that says nothing, after those that open the stream if they are still due.

        It is a real event, since clients do not count a comment against their idle timeouts.
        """
        opening = self.encode(())
        self.write_keep_alive()
        return opening + self.encode(())

    def whole_body(self, reply: Reply) -> Json:
        """Return the reply as one body. All its events must have been passed to `encode` first."""
        raise NotImplementedError

    @classmethod
    def error_body(cls, error: ClientError) -> Json:
        """Return the body of an error response on this wire."""
        kind = NO_QUOTA if error.code == NO_QUOTA else as_text(error.fields.get("type")) or error.type
        return {"error": {"param": None, **error.fields, "message": error.message, "type": kind, "code": error.code}}

    @classmethod
    def error_status(cls, error: ClientError) -> int:
        """Return the HTTP status by which this wire's clients know the error."""
        return 503 if error.status == 529 else error.status

    # Details

    def add_extra(self, place: str, fields: Json) -> None:
        """Keep a provider's own fields until the object that they belong to is written."""
        self._extra[place] = paths.merge(self._extra.get(place, {}), fields)

    def take_extra(self, place: str) -> Json:
        return self._extra.pop(place, {})

    def take_citations(self) -> list[Cited]:
        """Return the citations that are not written yet, of those that this wire can carry."""
        citations = [cited for cited in self._citations if cited.wire == self.wire or cited.citation.url]
        self._citations = []
        return citations

    def finish_of(self, reply: Reply) -> FinishReason:
        """Return the reply's finish reason, on a wire where a model's refusal is a reply that finished."""
        return "stop" if reply.finish == "filtered" and self._has_refused else reply.finish

    def add_logprobs(self, logprobs: Logprobs) -> None:
        """Keep log probabilities for the text that follows. Not every wire has a place for them."""

    # The methods that each wire implements

    def write_start(self) -> None:
        """Write the events that open the stream."""
        raise NotImplementedError

    def write_keep_alive(self) -> None:
        raise NotImplementedError

    def write_text(self, text: str) -> None:
        raise NotImplementedError

    def end_text(self, part: Text) -> None:
        """End a part of the answer, and write what it carries for this wire."""

    def write_reasoning(self, text: str) -> None:
        raise NotImplementedError

    def write_reasoning_separator(self, text: str) -> None:
        """Write the blank line between two blocks of reasoning. A wire that has blocks writes nothing."""

    def end_reasoning(self, part: Reasoning) -> None:
        """End a block of reasoning, and write its signature if it has one for this wire."""
        raise NotImplementedError

    def write_commentary(self, text: str) -> None:
        """Write a remark that is not part of the answer. Only Responses has a place for one."""

    def begin_tool_call(self, call: ToolCall) -> None:
        """Open a call, with no arguments yet."""
        raise NotImplementedError

    def write_arguments(self, text: str) -> None:
        raise NotImplementedError

    def write_tool_call(self, call: ToolCall) -> None:
        """Write a whole call, or the rest of the open one, and close it."""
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

    def write_error(self, error: ClientError) -> None:
        """End the stream with an error."""
        raise NotImplementedError

    def write_event(self, event: Json, named: bool = False) -> None:
        """Queue one server-sent event. With `named`, its type is also given in an `event:` line."""
        name = b""
        if named:
            name = b"event: %s\n" % event["type"].encode()
            event = self.take_extra(event["type"]) | event
        self.written.append(b"%sdata: %s\n\n" % (name, jsontext.encode(event)))

    def _start(self, events: Sequence[Event]) -> Sequence[Event]:
        """Open the stream, with the provider's own fields that came first. Return the events after those."""
        self._started = True
        leading = list(takewhile(_is_about_the_start, events))
        for event in leading:
            self._encode_other_event(event)
        self.write_start()
        return events[len(leading) :]

    def _encode_other_event(self, event: Event) -> None:
        if isinstance(event, Detail):
            self._add_detail(event)
        elif isinstance(event, PartStart):
            self._in_reasoning = event.kind == "reasoning"
        elif isinstance(event, PartEnd):
            self._end_part(event.part)
        elif isinstance(event, ArgumentsDelta) and self.streamed_arguments is not None:
            self.write_arguments(event.text)
            self.streamed_arguments += len(event.text)
        elif isinstance(event, ToolCall):
            self._end_call(event)
        elif isinstance(event, Commentary):
            self.write_commentary(event.text)
        elif isinstance(event, Finish):
            error = error_for(event.reply, self.wire)
            if error:
                self.write_error(self.reword_error(error))
            else:
                self.write_finish(event.reply)

    def _end_call(self, call: ToolCall) -> None:
        if call.cut:
            self.write_cut_call(call)
        else:
            self.write_tool_call(call)
        self.streamed_arguments = None

    def _add_detail(self, detail: Detail) -> None:
        if isinstance(detail, Cited):
            self._citations.append(detail)
        elif isinstance(detail, Logprobs):
            self.add_logprobs(detail)
        elif isinstance(detail, CallBegun):
            self.begin_tool_call(detail.call)
            self.streamed_arguments = 0
        elif isinstance(detail, Refusing):
            self.refusing = detail.active
            self._has_refused |= detail.active
        elif detail.wire == self.wire:
            self.add_extra(detail.place, detail.fields)

    def _end_part(self, part: Part) -> None:
        if isinstance(part, Reasoning):
            self._in_reasoning = False
            self.end_reasoning(part)
        elif isinstance(part, Text):
            self.end_text(part)
        elif isinstance(part, Image):
            self.write_image(part)
        elif isinstance(part, WireOnly) and part.wire == self.wire:
            self.write_own_part(part)


def _is_about_the_start(event: Event) -> bool:
    """Whether an event can be handled before the stream opens, since it writes nothing by itself."""
    if isinstance(event, Extra):
        return event.place != places.WHOLE_EVENT
    return isinstance(event, Started | Notice)
