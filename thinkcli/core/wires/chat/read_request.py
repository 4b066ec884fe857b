"""Read a Chat Completions request."""

from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object, as_text
from thinkcli.core.model.messages import (
    Content,
    Document,
    Image,
    Message,
    Opaque,
    Part,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
    WireOnly,
    only,
)
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.model.upgrade import upgrade_message
from thinkcli.core.validate import convert
from thinkcli.core.wires.chat.details import text_in
from thinkcli.core.wires.chat.names import DETAILS, OPAQUE_FIELDS, OWN_KEY, SAMPLING, TEXT_FIELDS, WIRE
from thinkcli.core.wires.chat.write_request import write_script_message
from thinkcli.core.wires.common import custom_tools, reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.common.tool_set import ToolSet

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
# The SDKs add these fields to a reply's message, and scripts send that message back unchanged.
_ECHOED = ("annotations", "parsed", "provider_specific_fields")


def read_request(value: Json) -> Request:
    """Read a Chat Completions body, including the older `functions` and `function_call` fields."""
    body = Node(value)
    sampling = reading.read_sampling(body, SAMPLING)
    paths = {}
    newer_limit = body.take("max_completion_tokens", int)
    if newer_limit is not None:
        sampling = replace(sampling, max_tokens=newer_limit)
        paths["max_tokens"] = "max_completion_tokens"

    if body.peek("function_call") is not None and body.peek("tool_choice") is None:
        body.rest()["tool_choice"] = body.take("function_call", object)
    parallel_calls = body.take("parallel_tool_calls", bool)
    if body.peek("functions") and not body.peek("tools"):  # the older form allows one call per reply
        paths["tools"] = "functions"
        parallel_calls = False
    declared = [*body.children("tools"), *body.children("functions")]
    tool_choice = reading.read_tool_choice(body)
    tool_set = ToolSet(_read_tool, declared)
    tool_set.limit_to(body.peek("tool_choice"))
    return Request(
        model=body.take("model", str),
        messages=_read_messages(body),
        tools=tuple(map(_read_tool, declared)),
        tool_choice=tool_choice,
        resolved=tool_set.resolved(tool_choice),
        parallel_calls=parallel_calls,
        output=reading.read_output(body, "response_format"),
        sampling=sampling,
        stream=body.take("stream", bool),
        wire=WIRE,
        extra=body.rest(),
        paths=paths,
    )


def _read_tool(node: Node) -> Tool | HostedTool:
    kind = node.take("type", str) or "function"
    if node.peek("function") is not None:
        tool = reading.read_function(node.child("function"), WIRE)
        return replace(tool, cache=node.take("cache_control", dict) or tool.cache)
    if kind == "function":  # people also leave out the wrapper
        return reading.read_function(node, WIRE)
    if kind == "custom":
        return _read_custom_tool(node)
    return HostedTool(WIRE, kind, node.raw, path=node.path)


def _read_custom_tool(node: Node) -> HostedTool:
    """Read a custom tool. Cursor sends one in the flat form of Responses, which is rewritten in this wire's form."""
    if node.peek("custom") is not None:
        function = custom_tools.as_function(node.child("custom"), node.path)
        return HostedTool(WIRE, "custom", node.raw, (function,), path=node.path)
    definition = dict(node.rest())
    grammar = dict(as_object(definition.get("format")))
    if "definition" in grammar:
        definition["format"] = {"type": grammar.pop("type", "grammar"), "grammar": grammar}
    function = custom_tools.as_function(node, node.path)
    return HostedTool(WIRE, "custom", {"type": "custom", "custom": definition}, (function,), path=node.path)


def _read_messages(body: Node) -> tuple[Message, ...]:
    messages = body.read_each("messages", body.items("messages"), _read_any_message)
    for message in takewhile(lambda message: not message.calls, messages):
        if any(not result.call_id for result in only(ToolResult, message.parts)):
            problem = f"{message.path} is a tool result, and needs a tool_call_id."
            raise UsageError(problem, path=f"{message.path}.tool_call_id")
    return tuple(messages)


def _read_any_message(node: Node) -> Message:
    return _read_stored_message(node) or _read_message(node)


def _read_stored_message(node: Node) -> Message | None:
    """Return the full message from `write_script_message`, unless the script has edited its standard fields."""
    stored = node.take(OWN_KEY, dict)
    if not stored:
        return None
    message = convert(upgrade_message(stored), Message, node.at(OWN_KEY))
    original = write_script_message(message)
    for key in ("content", "tool_calls", *TEXT_FIELDS):
        if (node.peek(key) or None) != (original.get(key) or None):  # an empty value equals an absent one
            return None
    return replace(message, path=node.path)


def _read_message(node: Node) -> Message:
    role = reading.read_role(node, _ROLES)
    node.drop(*_ECHOED)
    content = [_read_content_part(item) for item in node.children("content", text_as="text")]
    calls = [_read_call(call, call.child("function")) for call in node.children("tool_calls")]

    parts: tuple[Part, ...]
    if role == "tool":
        call_id = node.take("tool_call_id", str) or ""
        output = tuple(part for part in content if not isinstance(part, Reasoning))
        parts = (ToolResult(call_id, node.take("name", str) or "", output, reading.read_failure(node)),)
    elif role == "assistant":
        older_call = node.child("function_call")
        if older_call.peek("name"):
            calls.append(_read_call(Node({}), older_call))
        content.append(Text(node.take("refusal", str) or ""))
        content = [part for part in content if part != Text("")]
        parts = (*_read_reasoning(node), *content, *calls)
    else:
        parts = tuple(Text(part.text) if isinstance(part, Reasoning) else part for part in content)
    return Message(role, parts, path=node.path, opaque=node.opaque(WIRE))


def _read_content_part(node: Node) -> Content | Reasoning:
    kind = node.take("type", str) or "text"
    cache = node.take("cache_control", dict)
    if kind == "text":
        return Text(node.need("text", str), cache=cache, opaque=node.opaque(WIRE))
    if kind == "image_url":
        return _read_image(node, cache)
    if kind == "thinking" and isinstance(node.peek("thinking"), list):  # Mistral
        return Reasoning(text_in(node.raw), "parts")
    if kind in ("thinking", "redacted_thinking"):
        return Reasoning(as_text(node.peek("thinking")), "thinking", opaque=Opaque("anthropic", node.raw))

    file = as_object(node.peek("file"))
    if kind == "file" and as_text(file.get("file_data")).startswith(("data:application/pdf;", "http")):
        return _read_document(node, cache)
    refusal = as_text(node.peek("refusal"))
    return WireOnly(WIRE, kind, node.raw, text=refusal, essential=True)


def _read_image(node: Node, cache: Json | None) -> Image:
    if isinstance(node.peek("image_url"), str):
        return Image(node.need("image_url", str), cache=cache, opaque=node.opaque(WIRE))
    image = node.child("image_url")
    url = image.need("url", str)
    detail = image.take("detail", str)
    node.keep("image_url", image)
    return Image(url, detail, cache=cache, opaque=node.opaque(WIRE))


def _read_document(node: Node, cache: Json | None) -> Document:
    file = node.child("file")
    url = file.need("file_data", str)
    name = as_text(file.take("filename", object)) or None
    node.keep("file", file)
    return Document(url, name, cache=cache, opaque=node.opaque(WIRE))


def _read_reasoning(node: Node) -> list[Reasoning]:
    """Read an assistant message's reasoning as at most one block, from the first field that has text."""
    texts: dict[str, Any] = {name: node.take(name, str) for name in TEXT_FIELDS}
    opaque_fields = {}
    for name in OPAQUE_FIELDS:
        value = node.take(name, object)
        if value:
            opaque_fields[name] = value
        if isinstance(value, list):
            texts[name] = text_in(value)
    opaque = Opaque(WIRE, opaque_fields) if opaque_fields else None

    for source, text in texts.items():
        if text:
            return [Reasoning(text, source, opaque=opaque)]
    for source in TEXT_FIELDS:
        if texts[source] == "":  # some providers want even an empty field back
            return [Reasoning("", source, opaque=opaque)]
    if opaque:
        return [Reasoning("", DETAILS, opaque=opaque)]
    return []


def _read_call(node: Node, function: Node) -> ToolCall:
    own_fields: Json = {}
    signature = node.take("extra_content", dict)
    if signature:
        own_fields["extra_content"] = signature
    if node.peek("custom"):
        custom = node.child("custom")
        name = custom.take("name", str)
        arguments = custom_tools.as_arguments(custom.take("input", str) or "")
        own_fields["type"] = "custom"
    else:
        name = function.take("name", str)
        arguments = reading.read_arguments(function, "arguments")
    return ToolCall(
        node.take("id", str) or "",
        name or "",
        arguments,
        cache=node.take("cache_control", dict),
        opaque=Opaque(WIRE, own_fields) if own_fields else None,
    )
