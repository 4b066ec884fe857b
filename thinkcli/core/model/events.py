"""What a turn yields. Every stream of events ends with exactly one `Finish`."""

from itertools import groupby
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core.model.messages import FinishReason, Part, ToolCall, ToolResult, only, reasoning_of, text_of
from thinkcli.core.model.notices import Notice


class Usage(Struct, frozen=True):
    """Token counts, with one meaning on every wire: input includes cached input, and output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None


class Failure(Struct, frozen=True):
    message: str
    """The provider's own words, where it gave any."""
    codes: tuple[str, ...] = ()
    retry_after: float | None = None
    cause: Literal["host", "key", "unreachable", "foreign"] = "host"
    """`foreign` is a body that is no model response at all."""


class Reply(Struct, frozen=True):
    parts: tuple[Part, ...]
    finish: FinishReason
    failure: Failure | None = None
    usage: Usage = Usage()
    findings: tuple[Notice, ...] = ()
    """Every notice, the routine ones too."""
    wire: str | None = None
    sources: tuple[str, ...] = ()
    """Every field that reasoning text came in; `inline` for markers."""

    @property
    def answer(self) -> str:
        return text_of(self.parts)

    @property
    def reasoning(self) -> str:
        return reasoning_of(self.parts)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return only(ToolCall, self.parts)

    @property
    def error(self) -> str | None:
        return self.failure.message if self.failure else None

    @property
    def notices(self) -> list[Notice]:
        return [notice for notice in self.findings if not notice.routine]

    @property
    def repaired(self) -> bool:
        return any(notice.level == "repair" for notice in self.findings)

    @property
    def ok(self) -> bool:
        return self.finish in ("stop", "tool_calls")

    def passes(self, strict: bool) -> bool:
        return self.ok and not (strict and self.repaired)


class Started(Struct, frozen=True):
    """A request is on its way."""

    model: str
    json_answer: bool = False


class ReasoningDelta(Struct, frozen=True, gc=False):
    text: str


class AnswerDelta(Struct, frozen=True, gc=False):
    text: str
    provisional: bool = False
    """A `Retraction` may follow."""


class Retraction(Struct, frozen=True):
    """The answer text so far was reasoning. It comes again as a `ReasoningDelta`."""


class Calling(Struct, frozen=True):
    """A tool call has begun. A `ToolCall` follows when its arguments are complete."""

    name: str


class Finish(Struct, frozen=True):
    reply: Reply


Event = Started | ReasoningDelta | AnswerDelta | Retraction | Calling | ToolCall | ToolResult | Notice | Finish


def coalesce(events: list[Event]) -> list[Event]:
    """Events that arrived together, with each run of like deltas as one."""
    if len(events) < 2:
        return events
    merged: list[Event] = []
    for kind, group in groupby(events, type):
        run: list[Any] = list(group)
        if kind is ReasoningDelta or (kind is AnswerDelta and run[0].provisional == run[-1].provisional):
            run = [replace(run[0], text="".join([delta.text for delta in run]))]
        merged += run
    return merged
