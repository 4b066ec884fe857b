"""Read an Anthropic Messages request."""

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.messages import (
    Content,
    Document,
    Image,
    Message,
    Part,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
    WireOnly,
)
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.wires.anthropic import citations
from thinkcli.core.wires.anthropic.names import HOSTED_WORK, SAMPLING, WIRE
from thinkcli.core.wires.common import reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.common.tool_set import ToolSet

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_ESSENTIAL_TOOLS = ("bash_", "text_editor_", "memory_", "computer_", "browser_", "mcp_toolset")
_TOOL_CHANGES = ("tool_addition", "tool_removal")
_PATHS = {
    "stop": "stop_sequences",
    "response_format": "output_config.format",
    "parallel_tool_calls": "tool_choice.disable_parallel_tool_use",
}


def read_request(value: Json) -> Request:
    """Read an Anthropic Messages body."""
    body = Node(value)
    messages = []
    system = tuple(map(_read_content, body.children("system", text_as="text")))
    if system:
        messages.append(Message("system", system, path="system"))
    for run in body.read_each("messages", body.items("messages"), _read_message):
        messages += run

    config = body.child("output_config")
    output = reading.read_output(config, "format") or reading.read_output(body, "output_format")
    body.keep("output_config", config)
    no_parallel_calls = as_object(body.peek("tool_choice")).get("disable_parallel_tool_use")
    declared = body.children("tools")
    tool_choice = reading.read_tool_choice(body)
    return Request(
        model=body.take("model", str),
        messages=tuple(messages),
        tools=tuple(map(_read_tool, declared)),
        tool_choice=tool_choice,
        resolved=_apply_tool_changes(declared, messages).resolved(tool_choice),
        parallel_calls=False if no_parallel_calls else None,
        output=output,
        sampling=reading.read_sampling(body, SAMPLING),
        stream=body.take("stream", bool),
        wire=WIRE,
        extra=body.rest(),
        paths=_PATHS,
    )


def _read_tool(node: Node) -> Tool | HostedTool:
    kind = node.take("type", str)
    if kind is None or kind == "custom":
        return reading.read_function(node, WIRE, "input_schema")
    return HostedTool(WIRE, kind, node.raw, path=node.path, essential=kind.startswith(_ESSENTIAL_TOOLS))


def _apply_tool_changes(declared: list[Node], messages: list[Message]) -> ToolSet:
    """Apply the messages' `tool_addition` and `tool_removal` blocks to the declared tools, in order."""
    tool_set = ToolSet(_read_tool, declared)
    for message in messages:
        for part in message.parts:
            if type(part) is not WireOnly or part.name not in _TOOL_CHANGES:
                continue
            tool = as_object(part.data.get("tool"))
            if part.name == "tool_removal":
                tool_set.remove(tool)
            elif "definition" in tool:
                tool_set.add([Node(tool["definition"], message.path)])
            else:
                tool_set.enable(tool)
    return tool_set


def _read_message(node: Node) -> list[Message]:
    """Read one message. This wire puts tool results in a user message, and each becomes a message of its own."""
    role = reading.read_role(node, _ROLES)
    messages = []
    parts: list[Part] = []
    blocks = node.children("content", text_as="text")
    for block in blocks:
        if block.peek("type") == "tool_result":
            messages.append(Message("tool", (_read_result(block),), path=block.path))
        elif role == "assistant":
            parts.append(_read_assistant_part(block))
        else:
            parts.append(_read_content(block))
    if parts or not blocks:
        settings = node.opaque(WIRE) if role == "system" else None  # such as Claude Code's `output_config`
        messages.append(Message(role, tuple(parts), path=node.path, opaque=settings))
    return messages


def _read_assistant_part(block: Node) -> Part:
    kind = as_text(block.peek("type"))
    if kind in ("thinking", "redacted_thinking"):
        cache = block.take("cache_control", dict)
        return Reasoning(as_text(block.peek("thinking")), kind, cache=cache, opaque=block.opaque(WIRE))
    if kind == "tool_use":
        block.drop("type")
        return ToolCall(
            block.need("id", str),
            block.need("name", str),
            reading.read_arguments(block, "input"),
            cache=block.take("cache_control", dict),
            opaque=block.opaque(WIRE),
        )
    if kind.endswith(HOSTED_WORK):
        return WireOnly(WIRE, kind, block.raw, "hosted-tool")
    block.drop("parsed_output")  # the SDK's stream helper adds it
    if block.peek("citations"):
        citations.remove_converted(block.rest())
    return _read_content(block)


def _read_result(block: Node) -> ToolResult:
    block.drop("type")
    return ToolResult(
        block.take("tool_use_id", str) or "",
        "",
        tuple(map(_read_content, block.children("content", text_as="text"))),
        reading.read_failure(block),
        cache=block.take("cache_control", dict),
        opaque=block.opaque(WIRE),
    )


def _read_content(block: Node) -> Content:
    kind = block.need("type", str)
    cache = block.take("cache_control", dict)
    if kind == "text":
        return Text(block.need("text", str), cache=cache, opaque=block.opaque(WIRE))

    if kind in _TOOL_CHANGES:
        return WireOnly(WIRE, kind, block.raw, "directive")
    if kind == "tool_reference":
        text = f"The tool {block.peek('tool_name')} is available."
        return WireOnly(WIRE, kind, block.raw, "directive", text, cache=cache)
    source = as_object(block.peek("source"))
    url = _url_of(source)
    if url and kind == "image":
        block.drop("source")
        return Image(url, cache=cache, opaque=block.opaque(WIRE))
    if url and kind == "document":
        block.drop("source")
        return Document(url, block.take("title", str), cache=cache, opaque=block.opaque(WIRE))
    essential = kind in ("image", "document", "container_upload")
    return WireOnly(WIRE, kind, block.raw, text=_as_plain_text(block.raw, source), essential=essential)


def _url_of(source: Json) -> str:
    if source.get("type") == "base64":
        return reading.data_url(as_text(source.get("media_type")), as_text(source.get("data")))
    return as_text(source.get("url"))


def _as_plain_text(block: Json, source: Json) -> str:
    """Return the text of a document, a search result or a summary, to send on a wire that has no such block.

    The result is empty if the block holds anything but text.
    """
    content = source.get("data") or source.get("content") or block.get("content")
    texts = [as_text(content)]
    for item in map(as_object, as_list(content)):
        if item.get("type") != "text":
            return ""
        texts.append(as_text(item.get("text")))
    if not any(texts):
        return ""
    labels = [as_text(block.get(key)) for key in ("title", "source", "context")]
    return "\n\n".join(text for text in (*labels, *texts) if text)
