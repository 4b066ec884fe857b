"""The messages of a conversation and their parts, independent of any wire format.

Every value is immutable. Data that only one wire understands is tagged with that wire, and is never sent on another.
The store holds these values as they are, so a change here needs a step in `upgrade`.
"""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from msgspec import Struct

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.limits import LimitError
from thinkcli.core.model.usage import Timing, Usage

FinishReason = Literal["stop", "tool_calls", "length", "filtered", "truncated", "cancelled", "error"]
Role = Literal["system", "user", "assistant", "tool"]

INLINE = "inline"
"""The `source` of reasoning that came between markers in the answer's own field."""
_SIGNATURE_FIELDS = ("signature", "data", "encrypted_content", "thoughtSignature", "thought_signature")


class Opaque(Struct, frozen=True):
    """Data that one wire needs back untouched, such as a signature or an item's id."""

    wire: str
    data: Json

    @property
    def signatures(self) -> list[str]:
        """The signatures and encrypted blocks in the data, under any wire's names for them."""
        holders = [self.data]
        for name in ("reasoning_details", "thinking_blocks"):
            holders += map(as_object, as_list(self.data.get(name)))
        holders += map(as_object, as_object(self.data.get("extra_content")).values())  # Gemini on Chat Completions
        values: list[str] = []
        for holder in holders:
            values += [as_text(holder.get(name)) for name in _SIGNATURE_FIELDS]
        return [value for value in values if value]


class WithOpaque(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The base of the values that may carry opaque data."""

    opaque: Opaque | None = None

    def data_for(self, wire: str) -> Json:
        """The opaque data if it belongs to `wire`, else an empty object."""
        if self.opaque and self.opaque.wire == wire:
            return self.opaque.data
        return {}


class Cacheable(WithOpaque, frozen=True, kw_only=True):
    """The base of the parts and tools that may carry a cache marker."""

    cache: Json | None = None
    """A cache marker: the provider may cache the prompt up to here."""


class Text(Cacheable, frozen=True, tag="text"):
    """Text that a user, a tool or the model wrote."""

    text: str
    commentary: bool = False
    """Whether this is a remark that the model made before its final answer, rather than part of the answer."""


class Reasoning(Cacheable, frozen=True, tag="reasoning"):
    """One block of a model's reasoning. Its text may be empty if it is signed or encrypted."""

    text: str
    source: str = ""
    """The field that the reasoning came in, or `INLINE`."""


class _File(Cacheable, frozen=True):
    """The base of the parts that refer to a file."""

    url: str
    """A web address or a base64 `data:` URL."""

    @property
    def inline(self) -> tuple[str, str] | None:
        """The media type and base64 data of a `data:` URL."""
        head, found, data = self.url.partition(";base64,")
        if found and head.startswith("data:"):
            return head.removeprefix("data:"), data
        return None


class Image(_File, frozen=True, tag="image"):
    """An image that is attached to a message, or that the model made."""

    detail: str | None = None


class Document(_File, frozen=True, tag="document"):
    """An attached PDF."""

    name: str | None = None


class WireOnly(Cacheable, frozen=True, tag="wire_only"):
    """A whole part that has no neutral form, such as audio or a hosted tool's work."""

    wire: str
    name: str
    data: Json
    kind: Literal["hosted-tool", "media", "directive", "other"] = "other"
    """A directive, such as a change of tools, is only understood by the provider that owns the wire."""
    text: str = ""
    """Text that can replace the part on another wire."""
    essential: bool = False
    """Whether the request makes no sense without this part."""


Content = Text | Image | Document | WireOnly


class ToolCall(Cacheable, frozen=True, tag="tool_call"):
    """A model's request to run a tool."""

    id: str
    name: str
    raw_arguments: str
    delegated: bool = False
    """Whether an agent runs this call itself, so that the client must not."""
    cut: bool = False
    """Whether the reply ended while this call was being written. A cut call must not be run."""

    @property
    def arguments(self) -> Any:
        """The parsed arguments; None if they do not parse."""
        try:
            return jsontext.loads(self.raw_arguments.strip() or "{}", strict=True)
        except (ValueError, LimitError):
            return None

    def to_dict(self) -> Json:
        return {"type": "tool_call", **self.summary()}

    def summary(self) -> Json:
        """The call as `--json` gives it."""
        summary = {"id": self.id, "name": self.name, "arguments": self.arguments}
        if summary["arguments"] is None:
            summary["raw_arguments"] = self.raw_arguments
        if self.cut:
            summary["cut"] = True
        return summary


class ToolResult(Cacheable, frozen=True, tag="tool_result"):
    """The output of the tool call whose id is `call_id`."""

    call_id: str
    name: str
    parts: tuple[Content, ...]
    failed: bool = False

    @property
    def text(self) -> str:
        return paragraphs(self.parts)

    @property
    def is_text(self) -> bool:
        """Whether the result holds no image or other file."""
        return set(map(type, self.parts)) <= {Text}

    def to_dict(self) -> Json:
        return {"type": "tool_result", **self.summary()}

    def summary(self) -> Json:
        """The result as plain JSON data, with only its text."""
        return {"id": self.call_id, "name": self.name, "text": self.text, "failed": self.failed}


Part = Content | Reasoning | ToolCall | ToolResult
P = TypeVar("P", bound=Part)


class Origin(Struct, frozen=True, omit_defaults=True):
    """The provider, model and wire that produced an assistant's message."""

    provider: str
    model: str
    wire: str
    prefix: str = ""
    """A digest of the system prompt and tools that the message was made under."""


class Message(WithOpaque, frozen=True):
    """One message of a conversation, made of ordered parts."""

    role: Role
    parts: tuple[Part, ...]
    origin: Origin | None = None
    """None for a message that the user gave."""
    finish: FinishReason | None = None
    usage: Usage | None = None
    timing: Timing | None = None
    summarises: int = 0
    """In a compacted conversation, the number of messages at the start that this one replaces."""
    is_instructions: bool = False
    """Whether this is the `instructions` of a Responses request, which a follow-up request does not inherit."""
    path: str = ""
    """The message's place in the request that it was read from, such as `messages[1]`."""

    @property
    def text(self) -> str:
        return text_of(self.parts) if self.role == "assistant" else paragraphs(self.parts)

    @property
    def calls(self) -> list[ToolCall]:
        """The calls that wait for a result from the client."""
        return [part for part in self.parts if isinstance(part, ToolCall) and not part.delegated]


def text_message(role: Role, text: str) -> Message:
    return Message(role, (Text(text),))


def result_message(call: ToolCall, text: str, failed: bool = False) -> Message:
    """Make the tool message that answers `call` with `text`."""
    return Message("tool", (ToolResult(call.id, call.name, (Text(text),), failed),))


def only(kind: type[P], parts: Iterable[Part]) -> list[P]:
    """Return the parts that are of one type."""
    return [part for part in parts if isinstance(part, kind)]


def directive_in(part: Part) -> Json | None:
    """The raw item of a directive, or of a tool search's result. Either may define tools."""
    if isinstance(part, WireOnly) and (part.kind == "directive" or part.name == "tool_search_output"):
        return part.data
    if isinstance(part, ToolResult) and part.opaque and "tools" in part.opaque.data:
        return part.opaque.data
    return None


def text_of(parts: Iterable[Part]) -> str:
    """Join a model's answer, without commentary. Nothing goes between parts, since a citation may cut a sentence."""
    return "".join([part.text for part in parts if isinstance(part, Text) and not part.commentary])


def paragraphs(parts: Iterable[Part]) -> str:
    """Join separately written texts, with a blank line wherever two would run together."""
    pieces: list[str] = []
    for part in parts:
        if not isinstance(part, Text) or not part.text:
            continue
        last_line_is_open = bool(pieces) and not pieces[-1].endswith("\n")
        if last_line_is_open and not part.text.startswith("\n"):
            pieces.append("\n\n")
        pieces.append(part.text)
    return "".join(pieces)


def reasoning_of(parts: Iterable[Part]) -> str:
    """Join the text of all blocks of reasoning, with a blank line between blocks."""
    blocks = [part.text.strip() for part in only(Reasoning, parts)]
    return "\n\n".join(block for block in blocks if block)
