"""What a turn yields.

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
from thinkcli.core.model.reply import Reply

PartKind = Literal["text", "reasoning", "tool_call", "other"]


class _Event(Struct, frozen=True):
    def to_dict(self) -> Json:
        """The event as `replay --events` prints it."""
        kind = re.sub("(?<=.)(?=[A-Z])", "_", type(self).__name__).lower()
        return {"type": kind, **to_builtins(self)}


class Started(_Event, frozen=True):
    """A request is on its way."""

    model: str
    json_answer: bool = False


class PartStart(_Event, frozen=True, gc=False):
    index: int
    kind: PartKind


class PartEnd(_Event, frozen=True):
    index: int
    part: Part
    """The whole part, with its signature if that has come. The reply also has any that come later."""


class ReasoningDelta(_Event, frozen=True, gc=False):
    text: str


class AnswerDelta(_Event, frozen=True, gc=False):
    text: str
    provisional: bool = False
    """A `Retraction` may follow."""


class ArgumentsDelta(_Event, frozen=True, gc=False):
    """More of a call's arguments, as they came. The `ToolCall` has them mended."""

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


class Finish(_Event, frozen=True):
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
    | Finish
)


def coalesce(events: list[Event]) -> list[Event]:
    """Events that arrived together, with each run of like deltas as one."""
    if len(events) < 2:
        return events
    merged: list[Event] = []
    for kind, group in groupby(events, type):
        run: list[Any] = list(group)
        joinable = kind is ReasoningDelta or (kind is AnswerDelta and run[0].provisional == run[-1].provisional)
        if joinable and len(run) > 1:
            run = [replace(run[0], text="".join([delta.text for delta in run]))]
        merged += run
    return merged


def events_of(reply: Reply) -> Iterator[Event]:
    """The events of a reply that is already whole."""
    for index, part in enumerate(reply.parts):
        if isinstance(part, Reasoning):
            if index and isinstance(reply.parts[index - 1], Reasoning) and part.text:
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
