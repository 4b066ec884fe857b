"""A complete reply. A reply that failed has the same type, and keeps whatever had arrived."""

from typing import Literal

from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from thinkcli.core.errors import ReplyError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import (
    FinishReason,
    Image,
    Message,
    Origin,
    Part,
    Reasoning,
    Text,
    ToolCall,
    WireOnly,
    only,
    reasoning_of,
    text_of,
)
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.usage import Timing, Usage

BROKEN_OFF: tuple[FinishReason, ...] = ("error", "truncated", "cancelled")


class Failure(Struct, frozen=True):
    """Why a reply failed."""

    message: str
    """The provider's own words, where it gave any."""
    codes: tuple[str, ...] = ()
    """The provider's codes, types and reasons for the error."""
    retry_after: float | None = None
    """The seconds that the provider asks the client to wait."""
    cause: Literal["provider", "key", "unreachable", "foreign", "reply"] = "provider"
    """`foreign` is a body that is no model response at all, and `reply` a fault that thinkcli found in the reply."""
    kind: str = ""
    """The notice code of a refusal, such as `rate-limited`. It is `request-body` if the input was really a request."""
    status: int | None = None
    """The HTTP status of the response, if one came."""
    fields: Json = {}
    """The provider's error object, if it gave one."""


class Citation(Struct, frozen=True):
    """A source that the answer cites."""

    url: str | None = None
    title: str | None = None


class Reply(Struct, frozen=True):
    """The result of one request to a model: its parts in order, how it ended, its usage and its notices."""

    parts: tuple[Part, ...]
    finish: FinishReason
    failure: Failure | None = None
    usage: Usage = Usage()
    all_notices: tuple[Notice, ...] = ()
    """Every notice, the routine ones too."""
    wire: str | None = None
    sources: tuple[str, ...] = ()
    """Every field that reasoning text came in; `inline` for markers."""
    id: str | None = None
    model: str | None = None
    citations: tuple[Citation, ...] = ()
    timing: Timing = Timing()
    raw_finish: str | None = None
    """The finish reason in the provider's own word."""
    stop_sequence: str | None = None
    """The stop sequence that ended the answer, where that is known."""
    status: int | None = None
    """The HTTP status of the response, if one came and is known."""
    request_id: str | None = None
    """The id that the provider's headers gave the request."""

    @property
    def answer(self) -> str:
        return text_of(self.parts)

    @property
    def reasoning(self) -> str:
        return reasoning_of(self.parts)

    @property
    def commentary(self) -> str:
        return "\n\n".join(part.text for part in only(Text, self.parts) if part.commentary)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return only(ToolCall, self.parts)

    @property
    def hosted_tools(self) -> list[WireOnly]:
        """The work of tools that the provider ran itself."""
        return [part for part in only(WireOnly, self.parts) if part.kind == "hosted-tool"]

    @property
    def media(self) -> list[Image | WireOnly]:
        """The images, audio and other media that the model produced."""
        candidates = [part for part in self.parts if isinstance(part, Image | WireOnly)]
        return [part for part in candidates if isinstance(part, Image) or part.kind == "media"]

    @property
    def error(self) -> str | None:
        """The failure's message, or None if the reply did not fail."""
        return self.failure.message if self.failure else None

    @property
    def notices(self) -> list[Notice]:
        """The notices that are worth showing to a user. `all_notices` also has the routine ones."""
        return [notice for notice in self.all_notices if not notice.routine]

    @property
    def repaired(self) -> bool:
        """Whether something in the response was wrong and drew a notice of the level `repair`."""
        return any(notice.level == "repair" for notice in self.all_notices)

    @property
    def ok(self) -> bool:
        """Whether the reply finished properly, and holds an answer, a call or other output."""
        return self.finish in ("stop", "tool_calls") and any(map(is_output, self.parts))

    @property
    def broke_off(self) -> bool:
        """Whether the reply ended before the model did, so that none of it can be relied on."""
        return self.finish in BROKEN_OFF

    @property
    def filled_context(self) -> bool:
        """Whether the reply was cut by the context window, and not by its token limit."""
        return self.raw_finish == "model_context_window_exceeded"

    def passes(self, strict: bool) -> bool:
        """Whether the reply is `ok` and, if `strict`, also needed no repair."""
        if strict and self.repaired:
            return False
        return self.ok

    def raise_for_error(self) -> "Reply":
        """Raise ReplyError if the reply failed or broke off, and otherwise return the reply."""
        if not (self.failure or self.broke_off):
            return self
        reasons = [notice.message for notice in self.all_notices if notice.code == "no-finish"]
        message = self.error or " ".join(reasons) or f"The reply broke off: its finish is {self.finish}."
        raise ReplyError(message, self.status, self.request_id)

    def found(self, *codes: str) -> bool:
        """Whether the reply has a notice with any of these codes."""
        return any(notice.code in codes for notice in self.all_notices)

    def as_message(self, origin: Origin | None) -> Message:
        """Convert the reply to the assistant's message in a conversation."""
        return Message("assistant", self.parts, origin, self.finish, self.usage, self.timing)

    def to_dict(self) -> Json:
        """The reply as `--json` prints it."""
        result: Json = {
            "reasoning": self.reasoning,
            "answer": self.answer,
            "tool_calls": [call.summary() for call in self.tool_calls],
            "finish": self.finish,
            "error": self.error,
            "id": self.id,
            "model": self.model,
            "citations": [asdict(citation) for citation in self.citations],
            "usage": asdict(self.usage),
            "timing": asdict(self.timing),
            "notices": [notice.summary() for notice in self.notices],
            "wire": self.wire,
        }
        optional = {"commentary": self.commentary, "hosted_tools": self.hosted_tools, "media": self.media}
        for name, value in optional.items():
            if value:
                result[name] = to_builtins(value)
        return result


def is_output(part: Part) -> bool:
    """Whether a part is a result for the user, which is anything but reasoning and blank text."""
    if isinstance(part, Text):
        return bool(part.text) and not part.text.isspace()
    return not isinstance(part, Reasoning)
