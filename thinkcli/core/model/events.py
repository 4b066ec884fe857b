"""The events that report a reply as it streams in.

Every stream of events ends with exactly one `Finish`. Each part of the reply lies between a `PartStart` and a
`PartEnd` of the same index, and deltas belong to the part that started last. Only tool calls can overlap other parts.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Part, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Citation, Reply

PartKind = Literal["text", "reasoning", "tool_call", "other"]


class _Event(Struct, frozen=True):
    """The base of the events that this module defines."""

    def to_dict(self) -> Json:
        """The event as `replay --events` prints it."""
        kind = re.sub("(?<=.)(?=[A-Z])", "_", type(self).__name__).lower()
        return {"type": kind, **to_builtins(self)}


class Started(_Event, frozen=True):
    """A request is on its way."""

    model: str
    json_answer: bool = False


class PartStart(_Event, frozen=True, gc=False):
    """A part of the reply begins. `index` identifies it in later events."""

    index: int
    kind: PartKind


class PartEnd(_Event, frozen=True):
    """The part with this index is complete."""

    index: int
    part: Part
    """The whole part. A signature that comes after this event is only in the final reply."""


class ReasoningDelta(_Event, frozen=True, gc=False):
    """More text of the model's reasoning."""

    text: str


class AnswerDelta(_Event, frozen=True, gc=False):
    """More text of the answer."""

    text: str
    provisional: bool = False
    """Whether the text may still turn out to be reasoning, in which case a `Retraction` follows."""


class ArgumentsDelta(_Event, frozen=True, gc=False):
    """More of a tool call's arguments, as they came. The `ToolCall` that follows has any repairs."""

    index: int
    text: str


class Retraction(_Event, frozen=True):
    """The answer text so far was reasoning. It comes again as a `ReasoningDelta`."""


class Commentary(_Event, frozen=True):
    """A remark that the model made before its final answer."""

    text: str


class Calling(_Event, frozen=True):
    """A tool call has begun. A `ToolCall` follows when its arguments are complete."""

    name: str


class Extra(_Event, frozen=True):
    """Fields of the response that have no neutral form. The same wire's encoder puts them back."""

    wire: str
    place: str
    """The object that held them, as `wires.common.places` names it."""
    fields: Json


class Cited(_Event, frozen=True):
    """A citation, with the span of the answer that it supports."""

    citation: Citation
    span: str
    start: int
    """Where the span began in the provider's text. A repair of the answer may have moved it."""
    wire: str
    fields: Json
    """The citation as the provider wrote it."""


class Logprobs(_Event, frozen=True):
    """The log probabilities of the answer's next tokens, in the form that both of OpenAI's wires use."""

    wire: str
    tokens: list[Json]


class Refusing(_Event, frozen=True):
    """The answer text that follows is the model's refusal, or is no longer."""

    active: bool


class CallBegun(_Event, frozen=True):
    """The arguments of the reply's first call are about to stream, and all that comes before it has been sent."""

    index: int
    call: ToolCall
    """The call so far, under its caller's name."""


Detail = Extra | Cited | Logprobs | Refusing | CallBegun
"""The events that only a relay needs. They come only with `SplitOptions.details`."""


class Finish(_Event, frozen=True):
    """The last event of a stream. It holds the whole reply, even if that failed."""

    reply: Reply

    def to_dict(self) -> Json:
        reply = self.reply
        return {"type": "finish", "finish": reply.finish, "error": reply.error, "usage": asdict(reply.usage)}


Event = (
    Started
    | PartStart
    | PartEnd
    | ReasoningDelta
    | AnswerDelta
    | ArgumentsDelta
    | Retraction
    | Commentary
    | Calling
    | ToolCall
    | ToolResult
    | Notice
    | Detail
    | Finish
)


def coalesce(events: list[Event]) -> list[Event]:
    """Join each run of reasoning deltas, and each run of answer deltas, into one delta."""
    if len(events) < 2:
        return events
    merged: list[Event] = []
    for kind, group in groupby(events, type):
        run: list[Any] = list(group)
        joinable = kind is ReasoningDelta
        if kind is AnswerDelta:
            joinable = run[0].provisional == run[-1].provisional
        if joinable and len(run) > 1:
            run = [replace(run[0], text="".join([delta.text for delta in run]))]
        merged += run
    return merged


def events_of(reply: Reply) -> Iterator[Event]:
    """Yield the events of a reply that is already complete, as if it were streamed."""
    for index, part in enumerate(reply.parts):
        if isinstance(part, Reasoning):
            follows_reasoning = index > 0 and isinstance(reply.parts[index - 1], Reasoning)
            if follows_reasoning and part.text:
                yield ReasoningDelta("\n\n")
            yield PartStart(index, "reasoning")
            yield ReasoningDelta(part.text)
        elif isinstance(part, Text):
            yield PartStart(index, "text")
            yield Commentary(part.text) if part.commentary else AnswerDelta(part.text)
        else:
            yield PartStart(index, "tool_call" if isinstance(part, ToolCall) else "other")
            if isinstance(part, ToolCall | ToolResult):
                yield part
        yield PartEnd(index, part)
    yield Finish(reply)
