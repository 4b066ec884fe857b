"""Wire formats: a package each, with a module for each of the four verbs.

    read_request    body to `Request`        write_request   `Request` to body
    read_response   events into a reply      write_response  a reply's events to a body

A module is loaded when it is first used. Wires never import each other, and know no provider's name.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.choices import Wire

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder
    from thinkcli.core.wires.common.encoder import Encoder

REQUIRED_LIMIT = {"anthropic": 32_000}
"""What is sent where a wire insists on a token limit, and neither the user nor the catalog gives one."""

_PACKAGES = {"openai-chat": "chat", "openai-responses": "responses"}

_ANTHROPIC_ONLY_FIELDS = {"system", "stop_sequences", "anthropic_version", "output_config", "mcp_servers", "container"}
_ANTHROPIC_FIELDS = _ANTHROPIC_ONLY_FIELDS | {
    *("model", "messages", "max_tokens", "stream", "temperature", "top_p", "top_k", "thinking", "metadata", "tools"),
    *("tool_choice", "service_tier", "cache_control", "context_management"),
}
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "search_result", "container_upload")
_CHAT_MESSAGE_KEYS = {"tool_calls", "tool_call_id", "reasoning_content", "reasoning", "reasoning_details", "thinkcli"}


class RequestWriter(Protocol):
    """A `write_request` module. It is only given requests that `translate` has fitted to its wire."""

    SAMPLING: dict[str, str]
    """The sampling settings that it has, and its name for each."""

    def path(self, stream: bool) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool: ...

    def write_request(self, request: "Request", rules: "Rules") -> Json: ...


def read_request(wire: Wire, body: Json) -> "Request":
    return cast("Request", _module(wire, "read_request").read_request(body))


def request_writer(wire: Wire) -> RequestWriter:
    return cast(RequestWriter, _module(wire, "write_request"))


def decoder(wire: str, assembler: "Assembler") -> "Decoder":
    return cast("Decoder", _module(wire, "read_response").WireDecoder(assembler))


def encoder(wire: Wire) -> "type[Encoder]":
    return cast("type[Encoder]", _module(wire, "write_response").WireEncoder)


def of_response(event: Json) -> str | None:
    """The wire that an event, or a whole response, belongs to."""
    kind = str(event.get("type"))
    if "choices" in event:
        return "openai-chat"
    if kind.startswith("response.") or event.get("object") == "response" or isinstance(event.get("output"), list):
        return "openai-responses"
    if kind.startswith(("message_", "content_block_")) or (kind == "message" and "content" in event):
        return "anthropic"
    if "candidates" in event or "promptFeedback" in event or "usageMetadata" in event:
        return "gemini"
    if "done" in event and ("message" in event or "response" in event):
        return "ollama"
    if "jsonrpc" in event:
        return "acp"
    return None


def of_request(body: Json, likely: str | None = None) -> Wire:
    """The wire of a request. A plain one is valid as Chat Completions and as Messages, and then `likely` decides."""
    if "contents" in body:
        return "gemini"
    if "messages" not in body:
        only_responses = {"input", "instructions", "previous_response_id", "conversation"}
        if only_responses & body.keys() or isinstance(body.get("prompt"), dict):
            return "openai-responses"
        return "openai-chat"

    messages = [as_object(message) for message in as_list(body["messages"])]
    blocks = [as_object(block) for message in messages for block in as_list(message.get("content"))]
    tools = [as_object(tool) for tool in as_list(body.get("tools"))]
    if _is_chat(messages, blocks, tools):
        return "openai-chat"
    if _ANTHROPIC_ONLY_FIELDS & body.keys() or _is_anthropic(blocks, tools):
        return "anthropic"
    if likely == "anthropic" and "max_tokens" in body and body.keys() <= _ANTHROPIC_FIELDS:
        return "anthropic"
    return "openai-chat"


def _is_chat(messages: list[Json], blocks: list[Json], tools: list[Json]) -> bool:
    return (
        any(message.get("role") in ("tool", "developer") or _CHAT_MESSAGE_KEYS & message.keys() for message in messages)
        or any(block.get("type") in ("image_url", "file", "input_audio") for block in blocks)
        or any("function" in tool or ("parameters" in tool and "name" in tool) for tool in tools)
    )


def _is_anthropic(blocks: list[Json], tools: list[Json]) -> bool:
    return (
        any("source" in block or "signature" in block for block in blocks)
        or any(as_text(block.get("type")).endswith(_ANTHROPIC_BLOCKS) for block in blocks)
        or any("input_schema" in tool or as_text(tool.get("type"))[-8:].isdigit() for tool in tools)
    )


@cache
def _module(wire: str, verb: str) -> Any:
    return import_module(f"{__name__}.{_PACKAGES.get(wire, wire)}.{verb}")
