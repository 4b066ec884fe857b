"""Wire formats: one module each, loaded when used. This module holds what they share."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, Protocol, cast

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.messages import Image, Message, Part, Text, Verbatim
from thinkcli.core.model.rules import Rules
from thinkcli.core.reply.assembly import Assembler

STOP_FIELDS = ("stop", "stop_sequences", "generationConfig.stopSequences")
REQUIRED_LIMIT = {"anthropic": 32_000}
"""What is sent where a wire insists on a token limit and the user gave none."""
_MODULES = {"openai-chat": "chat", "openai-responses": "responses"}


class Decoder:
    """Reads the events of one response, streamed or whole, into an assembler."""

    def __init__(self, reply: Assembler) -> None:
        self.reply = reply

    def decode(self, event: Json) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Hand over anything that is only complete at the end."""

    def objects(self, value: Any) -> list[Json]:
        """The objects in what should be a list of them."""
        items = value if isinstance(value, list) else [value] if value else []
        found = [item for item in items if isinstance(item, dict)]
        if len(found) < len(items):
            self.reply.notice("bad-event", f"Expected a list of objects, and found {str(value)[:60]}")
        return found

    def whole_call(self, call_id: Any, name: Any, arguments: Any, native: Json | None = None) -> None:
        """A call that comes in one piece, on a wire where its id is optional."""
        call = self.reply.calls.get(object())
        call.native = native
        self.reply.calls.name(call, call_id or f"call_{len(self.reply.parts.drafts)}", name)
        self.reply.calls.arguments(call, arguments_text(arguments))

    def unknown(self, name: str, value: Any) -> None:
        if value:
            self.reply.notice("unknown-field", f"Text came in '{name}', which is no known field: {str(value)[:60]!r}")


class Encoder(Protocol):
    def path(self, stream: bool) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def encode(self, model: str, messages: list[Message], fields: Json, stream: bool, rules: Rules) -> Json:
        """The body. Takes from `fields` all that it sends, so what is left could not be sent."""


def encoder(wire: Wire) -> Encoder:
    return cast(Encoder, _module(wire))


def decoder(wire: str, reply: Assembler) -> Decoder:
    return cast(Decoder, _module(wire).WireDecoder(reply))


def recognise(event: Json) -> str | None:
    """The wire that an event belongs to."""
    kind = str(event.get("type"))
    if "choices" in event:
        return "openai-chat"
    if kind.startswith("response.") or event.get("object") == "response" or isinstance(event.get("output"), list):
        return "openai-responses"
    if kind.startswith(("message_", "content_block_")) or (kind == "message" and "content" in event):
        return "anthropic"
    if not {"candidates", "promptFeedback", "usageMetadata"}.isdisjoint(event):
        return "gemini"
    if "done" in event and ("message" in event or "response" in event):
        return "ollama"
    return "acp" if "jsonrpc" in event else None


def bearer(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def take(fields: Json, names: Mapping[str, str]) -> Json:
    """Remove the fields that `names` lists, and return them under the wire's names."""
    return {new: fields.pop(old) for old, new in names.items() if old in fields}


def take_stops(fields: Json, name: str) -> Json:
    stops = fields.pop("stop", None)
    return {name: [stops] if isinstance(stops, str) else stops} if stops else {}


def take_functions(fields: Json) -> list[Json]:
    """Function definitions, each with a `parameters` schema."""
    tools = fields.pop("tools", [])
    if other := next((tool["type"] for tool in tools if tool["type"] != "function"), None):
        raise UsageError(f"A tool of type '{other}' can only be sent on the openai-chat wire.")
    functions = [{key: value for key, value in tool["function"].items() if value is not None} for tool in tools]
    return [{"parameters": {"type": "object", "properties": {}}} | function for function in functions]


def chosen_tool(choice: Any) -> str | None:
    """The function that a `tool_choice` names."""
    return cast(str | None, as_object(as_object(choice).get("function")).get("name"))


def system_text(messages: Iterable[Message]) -> str:
    return "\n\n".join(message.text for message in messages if message.role == "system")


def portable(part: Part) -> Text | Image:
    """A user's content part, if a native wire can carry it."""
    if isinstance(part, Text | Image):
        return part
    kind = part.content.get("type") if isinstance(part, Verbatim) else type(part).__name__
    raise UsageError(f"A content part of type '{kind}' can only be sent on the openai-chat wire.")


def join_roles(turns: Iterable[tuple[str, list[Json]]], key: str) -> list[Json]:
    """Messages for wires on which roles alternate: neighbours of one role become one."""
    joined: list[Json] = []
    for role, content in turns:
        if joined and joined[-1]["role"] == role:
            joined[-1][key] += content
        elif content:
            joined.append({"role": role, key: content})
    return joined


def arguments_text(arguments: Any) -> str | None:
    return arguments if arguments is None or isinstance(arguments, str) else jsontext.dumps(arguments)


def total(*counts: Any) -> int | None:
    known = [count for count in map(jsontext.as_count, counts) if count is not None]
    return sum(known) if known else None


def _module(wire: str) -> Any:
    return import_module(f"{__name__}.{_MODULES.get(wire, wire)}")
