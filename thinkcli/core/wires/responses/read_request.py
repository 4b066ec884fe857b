"""Read a Responses request."""

from itertools import groupby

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
    text_message,
)
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.wires.common import reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.responses.names import SAMPLING, WIRE, custom_arguments, flat_name

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_PATHS = {"max_tokens": "max_output_tokens", "response_format": "text.format", "messages": "input"}
_ESSENTIAL_ITEMS = ("item_reference", "compaction", "computer_call_output", "mcp_approval_response")
_CUSTOM_PARAMETERS = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as plain text."}},
    "required": ["input"],
}


def read_request(value: Json) -> Request:
    body = Node(value)
    tools = tuple(map(_tool, body.children("tools")))
    namespaces = {as_text(tool.data.get("name")) for tool in tools if isinstance(tool, HostedTool) and tool.functions}

    messages = []
    instructions = body.take("instructions", str)
    if instructions:
        messages.append(replace(text_message("system", instructions), path="instructions"))
    if isinstance(body.peek("input"), str):
        messages.append(replace(text_message("user", body.need("input", str)), path="input"))
    messages += _join_replies([_item(node, namespaces) for node in body.children("input")])

    text = body.child("text")
    output = reading.read_output(text, "format")
    body.keep("text", text)
    return Request(
        model=body.take("model", str),
        messages=tuple(messages),
        tools=tools,
        tool_choice=reading.read_tool_choice(body),
        parallel_calls=body.take("parallel_tool_calls", bool),
        output=output,
        sampling=reading.read_sampling(body, SAMPLING),
        stream=body.take("stream", bool),
        wire=WIRE,
        extra=body.rest(),
        paths=_PATHS,
    )


def _tool(node: Node) -> Tool | HostedTool:
    kind = node.take("type", str) or "function"
    if kind == "function":
        if node.peek("function") is not None:  # some clients keep Chat Completions' wrapper
            node = node.child("function")
        return reading.read_function(node, WIRE)
    if kind == "custom":
        return HostedTool(WIRE, kind, node.raw, (_custom_as_function(node),), node.path)
    if kind == "namespace":
        return HostedTool(WIRE, kind, node.raw, tuple(_members(node)), node.path)
    return HostedTool(WIRE, kind, node.raw, path=node.path)


def _custom_as_function(node: Node) -> Tool:
    description = node.take("description", str) or ""
    grammar = as_text(as_object(node.peek("format")).get("definition"))
    if grammar:
        description += f"\n\nThe input must follow this grammar:\n{grammar}"
    as_called = Opaque(WIRE, {"as_called": {"type": "custom_tool_call"}})
    return Tool(node.need("name", str), description.strip(), _CUSTOM_PARAMETERS, path=node.path, opaque=as_called)


def _members(node: Node) -> list[Tool]:
    """A namespace's tools, each of which remembers how a call to it is written."""
    namespace = node.need("name", str)
    members = []
    for tool in map(_tool, node.children("tools")):
        for function in (tool,) if isinstance(tool, Tool) else tool.functions:
            as_called = function.data_for(WIRE).get("as_called", {}) | {"namespace": namespace, "name": function.name}
            opaque = Opaque(WIRE, {"as_called": as_called})
            members.append(replace(function, name=flat_name(namespace, function.name), opaque=opaque))
    return members


def _join_replies(items: list[Message]) -> list[Message]:
    """The items of one reply stand side by side, and make one message."""
    messages = []
    for role, group in groupby(items, lambda message: message.role):
        run = list(group)
        if role == "assistant":
            run = [replace(run[0], parts=tuple(part for message in run for part in message.parts))]
        messages += run
    return messages


def _item(node: Node, namespaces: set[str]) -> Message:
    kind = node.take("type", str) or ("item_reference" if node.rest().keys() == {"id"} else "message")
    if kind == "message":
        return _message(node)
    if kind in ("function_call_output", "custom_tool_call_output"):
        output = tuple(map(_content, node.children("output", text_as="input_text")))
        return Message("tool", (ToolResult(node.need("call_id", str), "", output),), path=node.path)

    part: Part
    if kind == "reasoning":
        part = _reasoning(without_none(node.raw))
    elif kind in ("function_call", "custom_tool_call"):
        part = _call(node, kind, namespaces)
    else:
        part = WireOnly(WIRE, kind, node.raw, "hosted-tool", essential=kind in _ESSENTIAL_ITEMS)
    return Message("assistant", (part,), path=node.path)


def _message(node: Node) -> Message:
    role = reading.read_role(node, _ROLES)
    parts = [_content(part) for part in node.children("content", text_as="input_text")]
    identity = without_none({"id": node.take("id", str), "phase": node.take("phase", str)})
    if role == "assistant" and identity and parts and all(isinstance(part, Text) for part in parts):
        text = "".join(part.text for part in parts if isinstance(part, Text))
        parts = [Text(text, opaque=Opaque(WIRE, identity))]
    return Message(role, tuple(parts), path=node.path)


def _reasoning(item: Json) -> Reasoning:
    for source, key in (("reasoning_text", "content"), ("summary", "summary")):
        text = "\n\n".join(as_text(as_object(part).get("text")) for part in as_list(item.get(key)))
        if text:
            return Reasoning(text, source, opaque=Opaque(WIRE, item))
    return Reasoning("", "reasoning", opaque=Opaque(WIRE, item))


def _call(node: Node, kind: str, namespaces: set[str]) -> ToolCall:
    name = node.need("name", str)
    namespace = node.take("namespace", str)
    own_fields = without_none({"id": node.take("id", str), "namespace": namespace})
    if namespace in namespaces:
        own_fields["name"] = name
        name = flat_name(namespace, name)
    if kind == "custom_tool_call":
        own_fields["type"] = kind
        arguments = custom_arguments(node.take("input", str) or "")
    else:
        arguments = reading.read_arguments(node, "arguments")
    return ToolCall(node.need("call_id", str), name, arguments, opaque=Opaque(WIRE, own_fields) if own_fields else None)


def _content(node: Node) -> Content:
    kind = node.need("type", str)
    if kind in ("input_text", "output_text", "text"):
        node.drop("annotations", "logprobs", "parsed")
        return Text(node.need("text", str), opaque=node.opaque(WIRE) if kind == "input_text" else None)
    if kind == "refusal":
        return Text(node.need("refusal", str))
    if kind == "input_image" and node.peek("image_url"):
        detail = node.take("detail", str)
        return Image(node.need("image_url", str), None if detail == "auto" else detail)
    url = as_text(node.peek("file_data") or node.peek("file_url"))
    if kind == "input_file" and url.startswith(("data:application/pdf;", "http")):
        return Document(url, node.take("filename", str))
    return WireOnly(WIRE, kind, node.raw, essential=True)
