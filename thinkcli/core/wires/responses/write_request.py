"""Write a Responses request."""

from collections.abc import Iterator

from msgspec import to_builtins

from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.messages import (
    Content,
    Image,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    WireOnly,
)
from thinkcli.core.model.request import HostedTool, OutputFormat, Request, Tool
from thinkcli.core.model.rules import HistoryRules, Rules
from thinkcli.core.wires.common import writing
from thinkcli.core.wires.responses.names import SAMPLING, WIRE, write_call


def write_request(request: Request, rules: Rules) -> Json:
    """Write a translated request as a Responses body."""
    body: Json = {"model": request.model}
    messages = request.messages
    if messages and messages[0].is_instructions:
        body["instructions"] = messages[0].text
        messages = messages[1:]
    function_names = {tool.name for tool in request.functions}
    body["input"] = list(_write_items(messages, function_names, rules.history))
    body |= writing.write_sampling(request, SAMPLING)

    if request.tools:
        body["tools"] = [_write_tool(tool, from_this_wire=request.wire == WIRE) for tool in request.tools]
    choice = request.tool_choice
    if choice:
        body["tool_choice"] = {"type": "function", "name": choice.name} if choice.name else choice.mode
    if request.parallel_calls is not None:
        body["parallel_tool_calls"] = request.parallel_calls
    if request.output:
        body["text"] = {"format": _write_format(request.output)}
    body["stream"] = bool(request.stream)
    return body


def takes_reasoning(part: Reasoning, rules: HistoryRules) -> bool:
    """Whether a block of earlier reasoning is sent. Most providers accept only an item that came on this wire."""
    if part.data_for(WIRE).get("type") == "reasoning":
        return True
    return rules.unsigned and bool(part.text)


def _write_tool(tool: Tool | HostedTool, from_this_wire: bool) -> Json:
    if isinstance(tool, HostedTool):
        return tool.data
    strict = tool.strict
    if strict is None and not from_this_wire:
        strict = False  # unlike the other wires, this one is strict unless it is told otherwise
    written = {"name": tool.name, "description": tool.description, "parameters": writing.parameters_of(tool)}
    return without_none({"type": "function", **written, "strict": strict}) | tool.data_for(WIRE)


def _write_format(output: OutputFormat) -> Json:
    if output.schema is None:
        return {"type": "json_object"}
    return {"type": "json_schema", "name": "answer", **to_builtins(output)}


def _write_items(messages: tuple[Message, ...], function_names: set[str], rules: HistoryRules) -> Iterator[Json]:
    """Write the `input` list. A system or user message is one item; each part of any other message is its own."""
    call_types: dict[str, str] = {}  # by call id, since a result's type must match its call's
    for message in messages:
        first = message.parts[0] if message.parts else None
        if isinstance(first, WireOnly) and first.kind == "directive":  # a directive holds the whole item
            yield first.data
            continue
        if message.role in ("system", "user"):
            content = [_write_content(part) for part in message.parts if isinstance(part, Content)]
            yield {"type": "message", "role": message.role, "content": content}
            continue
        for part in message.parts:
            if isinstance(part, ToolCall):
                call = _write_earlier_call(part, function_names)
                call_types[part.id] = call["type"]
                yield call
            elif isinstance(part, ToolResult):
                yield _write_result(part, call_types.get(part.call_id))
            elif isinstance(part, Reasoning) and takes_reasoning(part, rules):
                yield _write_reasoning(part)
            elif isinstance(part, Text) and part.text:
                yield _write_answer(part)
            elif isinstance(part, WireOnly):
                yield part.data


def _write_earlier_call(call: ToolCall, function_names: set[str]) -> Json:
    own_fields = call.data_for(WIRE)
    was_special = "name" in own_fields or "type" in own_fields
    if was_special and call.name in function_names:
        own_fields = {}  # the namespaced or custom tool is now offered as a plain function
    return write_call(call, own_fields)


def _write_result(result: ToolResult, call_type: str | None) -> Json:
    """Write a tool result. `call_type` is None if the call is not in this request, but stored by the provider."""
    own_fields = result.data_for(WIRE)
    if "type" in own_fields:  # a tool search's result is kept as a whole item
        if call_type != "function_call":
            return own_fields | {"call_id": result.call_id}
        own_fields = {}
    item_type = "custom_tool_call_output" if call_type == "custom_tool_call" else "function_call_output"
    return {"type": item_type, "call_id": result.call_id, "output": _write_output(result)} | own_fields


def _write_reasoning(part: Reasoning) -> Json:
    unsigned = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": part.text}]}
    return part.data_for(WIRE) or unsigned


def _write_answer(part: Text) -> Json:
    """Write an assistant's text with its id, since OpenAI refuses a reasoning item without the item after it."""
    identity = {key: value for key, value in part.data_for(WIRE).items() if key in ("id", "phase")}
    text = part.text.lstrip("\n")
    if "id" not in identity:
        return {"type": "message", "role": "assistant", "content": text, **identity}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content, "status": "completed", **identity}


def _write_output(result: ToolResult) -> str | list[Json]:
    if all(isinstance(part, Text) for part in result.parts):
        return result.text
    return [_write_content(part) for part in result.parts]


def _write_content(part: Content) -> Json:
    if isinstance(part, WireOnly):
        return part.data
    if isinstance(part, Text):
        written = {"type": "input_text", "text": part.text}
    elif isinstance(part, Image):
        written = {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
    elif part.inline:
        written = {"type": "input_file", "filename": part.name or "document.pdf", "file_data": part.url}
    else:
        written = {"type": "input_file", "file_url": part.url}
    return written | part.data_for(WIRE)
