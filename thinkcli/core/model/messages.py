"""A conversation, free of any wire format. Stored sessions hold these values as they are."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from msgspec import Struct

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import LimitError

FinishReason = Literal["stop", "tool_calls", "length", "filtered", "truncated", "cancelled", "error"]
Role = Literal["system", "user", "assistant", "tool"]
INLINE = "inline"
"""The `source` of reasoning that came between markers in the answer's own field."""


class _Part(Struct, frozen=True, omit_defaults=True):
    pass


class Text(_Part, frozen=True, tag="text"):
    text: str
    native: Json | None = None


class Reasoning(_Part, frozen=True, tag="reasoning"):
    text: str
    source: str = ""
    """The field that it came in."""
    native: Json | None = None
    """What the wire needs back untouched: a signed block, an encrypted item."""


class ToolCall(_Part, frozen=True, tag="tool_call"):
    id: str
    name: str
    raw_arguments: str
    native: Json | None = None
    delegated: bool = False
    """An agent runs this call itself."""

    @property
    def arguments(self) -> Any:
        """The parsed arguments; None if they do not parse."""
        try:
            return jsontext.loads(self.raw_arguments.strip() or "{}", strict=True)
        except (ValueError, LimitError):
            return None


class ToolResult(_Part, frozen=True, tag="tool_result"):
    call_id: str
    name: str
    text: str
    failed: bool = False


class Image(_Part, frozen=True, tag="image"):
    url: str
    """A web address or a base64 `data:` URL."""
    detail: str | None = None

    @property
    def inline(self) -> tuple[str, str] | None:
        """The media type and base64 data of a `data:` URL."""
        head, found, data = self.url.partition(";base64,")
        return (head.removeprefix("data:"), data) if found and head.startswith("data:") else None


class Verbatim(_Part, frozen=True, tag="verbatim"):
    """A content part of an OpenAI-style request that only Chat Completions can carry."""

    content: Json


Part = Text | Reasoning | ToolCall | ToolResult | Image | Verbatim
P = TypeVar("P", bound=Part)


class Origin(Struct, frozen=True, omit_defaults=True):
    """Who made a message."""

    provider: str
    model: str
    wire: str
    prefix: str = ""
    """A digest of the system prompt and tools that it was made under."""


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    parts: tuple[Part, ...]
    origin: Origin | None = None
    finish: FinishReason | None = None
    extra: Json = {}
    """Other keys of an OpenAI-style message, such as `name`."""

    @property
    def text(self) -> str:
        return text_of(self.parts)


def only(kind: type[P], parts: Iterable[Part]) -> list[P]:
    return [part for part in parts if isinstance(part, kind)]


def text_of(parts: Iterable[Part]) -> str:
    return "".join(part.text for part in only(Text, parts))


def reasoning_of(parts: Iterable[Part]) -> str:
    return "\n\n".join(filter(None, (part.text.strip() for part in only(Reasoning, parts))))
