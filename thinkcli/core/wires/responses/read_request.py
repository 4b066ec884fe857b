"""Read a Responses request."""

from collections import deque
from typing import Any

from msgspec.structs import replace

from thinkcli.core.jsontext import Json, as_list, as_object, as_text, without_none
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
    paragraphs,
    text_message,
)
from thinkcli.core.model.request import Request
from thinkcli.core.wires.common import custom_tools, reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.responses import directives
from thinkcli.core.wires.responses.names import (
    SAMPLING,
    TOOL_SEARCH,
    TOOL_SEARCH_CALL,
    WIRE,
    flat_name,
)
from thinkcli.core.wires.responses.read_tools import read_tool

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_PATHS = {"max_tokens": "max_output_tokens", "response_format": "text.format", "messages": "input"}
_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_ESSENTIAL_ITEMS = ("item_reference", "compaction", "compaction_trigger", "mcp_approval_response")


def read_request(value: Json) -> Request:
    """Read a Responses body."""
    body = Node(value)
    messages = []
    instructions = body.take("instructions", str)
    if instructions:
        messages.append(replace(text_message("system", instructions), is_instructions=True, path="instructions"))
    if isinstance(body.peek("input"), str):
        messages.append(replace(text_message("user", body.need("input", str)), path="input"))
    text = body.child("text")
    output = reading.read_output(text, "format")
    body.keep("text", text)

    items = body.items("input")
    declared = body.children("tools")
    tool_choice = reading.read_tool_choice(body)
    resolved = directives.resolve(body, declared, items, tool_choice)
    messages += _join_replies(body.read_each("input", _with_call_ids(items), _read_item))
    return Request(
        model=body.take("model", str),
        messages=tuple(messages),
        tools=tuple(map(read_tool, declared)),
        tool_choice=tool_choice,
        resolved=resolved,
        parallel_calls=body.take("parallel_tool_calls", bool),
        output=output,
        sampling=reading.read_sampling(body, SAMPLING),
        stream=body.take("stream", bool),
        wire=WIRE,
        extra=body.rest(),
        paths=_PATHS,
    )


def _with_call_ids(items: list[Any]) -> list[Any]:
    """Give a result that has no `call_id` the id of an earlier call which nothing else answers, if one fits."""
    results = [item for item in items if isinstance(item, dict) and item.get("type") in _RESULTS]
    if all(result.get("call_id") for result in results):
        return items
    answered = {as_text(result.get("call_id")) for result in results}
    waiting: deque[Json] = deque()
    completed = list(items)
    for position, item in enumerate(map(as_object, items)):
        if item.get("type") in _CALLS and as_text(item.get("call_id")) not in answered:
            waiting.append(item)
        elif item.get("type") in _RESULTS and not item.get("call_id"):
            if waiting and item.get("name") in (None, waiting[0].get("name")):
                completed[position] = item | {"call_id": waiting.popleft().get("call_id")}
        elif item.get("role") == "user":
            waiting.clear()
    return completed


def _join_replies(items: list[Message]) -> list[Message]:
    """Join each run of assistant items into one message, since this wire gives each part of a reply its own item."""
    messages = []
    run: list[Message] = []
    for message in items:
        if message.role == "assistant":
            run.append(message)
            continue
        if run:
            messages.append(_joined(run))
            run = []
        messages.append(message)
    return [*messages, _joined(run)] if run else messages


def _joined(run: list[Message]) -> Message:
    parts: list[Part] = []
    for message in run:
        parts += message.parts
    return replace(run[0], parts=tuple(parts))


def _read_item(node: Node) -> Message:
    """Read one item of `input` as a message."""
    kind = node.take("type", str)
    if not kind:
        kind = "item_reference" if node.rest().keys() == {"id"} else "message"
    by_client = node.peek("execution") == "client"
    if kind == "message":
        return _read_message(node)
    if kind in _RESULTS:
        return _read_result(node, kind)
    if kind == "tool_search_output" and by_client:
        found = (Text(directives.found_tools(node)),)
        result = ToolResult(node.need("call_id", str), "", found, opaque=Opaque(WIRE, node.raw))
        return Message("tool", (result,), path=node.path)
    if kind in ("additional_tools", "configuration_update"):
        return Message("system", (WireOnly(WIRE, kind, node.raw, "directive"),), path=node.path)
    if kind == "current_time_reminder":
        reminder = WireOnly(WIRE, kind, node.raw, "directive", f"The time is now {node.peek('current_time')}.")
        return Message("system", (reminder,), path=node.path)
    if kind == "agent_message":
        return _read_agent_message(node)
    return Message("assistant", (_read_reply_item(node, kind, by_client),), path=node.path)


def _read_result(node: Node, kind: str) -> Message:
    """Read a tool's result. One that answers no call, such as Codex's heartbeat, is a user message to others."""
    output = tuple(map(_read_content, node.children("output", text_as="input_text")))
    call_id = node.take("call_id", str)
    if call_id:
        caller = node.take("caller", object)
        opaque = Opaque(WIRE, {"caller": caller}) if caller else None
        result = ToolResult(call_id, "", output, reading.read_failure(node), opaque=opaque)
        return Message("tool", (result,), path=node.path)
    source = as_text(node.peek("name")) or "a tool"
    directive = WireOnly(WIRE, kind, node.raw, "directive", f"Output of {source}:\n{paragraphs(output)}")
    files = [part for part in output if not isinstance(part, Text)]
    return Message("user", (directive, *files), path=node.path)


def _read_reply_item(node: Node, kind: str, by_client: bool) -> Part:
    """Read an item that a model made: reasoning, a call, or a hosted tool's work."""
    if kind == "reasoning":
        return _read_reasoning(without_none(node.raw))
    if kind in _CALLS:
        return _read_call(node, kind)
    if kind == "tool_search_call" and by_client:
        own_fields = TOOL_SEARCH_CALL | without_none({"id": node.take("id", str)})
        arguments = reading.read_arguments(node, "arguments")
        return ToolCall(node.need("call_id", str), TOOL_SEARCH, arguments, opaque=Opaque(WIRE, own_fields))
    essential = kind in _ESSENTIAL_ITEMS or kind.endswith("_call_output")
    return WireOnly(WIRE, kind, node.raw, "hosted-tool", essential=essential)


def _read_agent_message(node: Node) -> Message:
    text = directives.agent_text(node)
    directive = WireOnly(WIRE, "agent_message", node.raw, "directive", text, essential=True)
    parts = node.children("content", text_as="input_text")
    images = [_read_content(part) for part in parts if part.peek("type") == "input_image"]
    return Message("user", (directive, *images), path=node.path)


def _read_message(node: Node) -> Message:
    role = reading.read_role(node, _ROLES)
    parts = [_read_content(part) for part in node.children("content", text_as="input_text")]
    identity = without_none({"id": node.take("id", str), "phase": node.take("phase", str)})
    texts = [part.text for part in parts if isinstance(part, Text)]
    is_all_text = bool(parts) and len(texts) == len(parts)
    if role == "assistant" and identity and is_all_text:
        # The id and the phase belong to the whole item, so its texts become one part that carries them.
        parts = [Text("".join(texts), opaque=Opaque(WIRE, identity))]
    return Message(role, tuple(parts), path=node.path)


def _read_reasoning(item: Json) -> Reasoning:
    """Read a reasoning item, preferring its full text to its summary. The whole item is kept to be sent back."""
    for source, key in (("reasoning_text", "content"), ("summary", "summary")):
        text = "\n\n".join(as_text(as_object(part).get("text")) for part in as_list(item.get(key)))
        if text:
            return Reasoning(text, source, opaque=Opaque(WIRE, item))
    return Reasoning("", "reasoning", opaque=Opaque(WIRE, item))


def _read_call(node: Node, kind: str) -> ToolCall:
    name = node.need("name", str)
    namespace = node.take("namespace", str)
    own_fields = without_none({"id": node.take("id", str), "namespace": namespace})
    own_fields |= without_none({"async": node.take("async", bool), "caller": node.take("caller", object)})
    if namespace:
        own_fields["name"] = name
        name = flat_name(namespace, name)
    if kind == "custom_tool_call":
        own_fields["type"] = kind
        arguments = custom_tools.as_arguments(node.take("input", str) or "")
    else:
        arguments = reading.read_arguments(node, "arguments")
    return ToolCall(node.need("call_id", str), name, arguments, opaque=Opaque(WIRE, own_fields) if own_fields else None)


def _read_content(node: Node) -> Content:
    kind = node.need("type", str)
    if kind in ("input_text", "output_text", "text"):
        node.drop("annotations", "logprobs", "parsed")
        return Text(node.need("text", str), opaque=node.opaque(WIRE) if kind == "input_text" else None)
    if kind == "refusal":
        return Text(node.need("refusal", str))
    if kind == "input_image" and node.peek("image_url"):
        detail = node.take("detail", str)
        return Image(node.need("image_url", str), None if detail == "auto" else detail, opaque=node.opaque(WIRE))
    url = as_text(node.peek("file_data") or node.peek("file_url"))
    if kind == "input_file" and url.startswith(("data:application/pdf;", "http")):
        node.drop("file_data", "file_url")
        return Document(url, node.take("filename", str), opaque=node.opaque(WIRE))
    return WireOnly(WIRE, kind, node.raw, essential=True)
