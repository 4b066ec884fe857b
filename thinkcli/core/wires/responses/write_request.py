"""Write a Responses request."""

from collections.abc import Iterator

from msgspec import to_builtins

from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.messages import (
    Content,
    Document,
    Image,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    WireOnly,
    only,
)
from thinkcli.core.model.request import HostedTool, OutputFormat, Request, Tool
from thinkcli.core.model.rules import HistoryRules, Rules
from thinkcli.core.wires.common import writing
from thinkcli.core.wires.responses.names import SAMPLING, WIRE, write_call


def write_request(request: Request, rules: Rules) -> Json:
    body: Json = {"model": request.model}
    messages = request.messages
    if messages and messages[0].is_instructions:
        body["instructions"] = messages[0].text
        messages = messages[1:]
    body["input"] = list(_write_items(messages, {tool.name for tool in request.functions}, rules.history))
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
    return part.data_for(WIRE).get("type") == "reasoning" or bool(rules.unsigned and part.text)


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


def _write_items(messages: tuple[Message, ...], functions: set[str], rules: HistoryRules) -> Iterator[Json]:
    call_types: dict[str, str] = {}
    for message in messages:
        first = message.parts[0] if message.parts else None
        if isinstance(first, WireOnly) and first.kind == "directive":  # it is a whole item
            yield first.data
            continue
        if message.role in ("system", "user"):
            content = [_write_content(part) for part in message.parts if isinstance(part, Content)]
            yield {"type": "message", "role": message.role, "content": content}
            continue
        for part in message.parts:
            if isinstance(part, ToolCall):
                call = _write_earlier_call(part, functions)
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


def _write_earlier_call(call: ToolCall, functions: set[str]) -> Json:
    own_fields = call.data_for(WIRE)
    if call.name in functions and ("name" in own_fields or "type" in own_fields):
        own_fields = {}  # its namespace or custom tool has become a plain function
    return write_call(call, own_fields)


def _write_result(result: ToolResult, call_type: str | None) -> Json:
    """`call_type` is None for a call that only the provider has stored."""
    own_item = result.data_for(WIRE)
    if own_item and call_type != "function_call":
        return own_item | {"call_id": result.call_id}
    return {
        "type": f"{call_type or 'function_call'}_output",
        "call_id": result.call_id,
        "output": _write_output(result),
    }


def _write_reasoning(part: Reasoning) -> Json:
    unsigned = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": part.text}]}
    return part.data_for(WIRE) or unsigned


def _write_answer(part: Text) -> Json:
    """A reasoning item is refused unless the item that followed it comes back under its own id."""
    identity = {key: value for key, value in part.data_for(WIRE).items() if key in ("id", "phase")}
    text = part.text.lstrip("\n")
    if "id" not in identity:
        return {"type": "message", "role": "assistant", "content": text, **identity}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content, "status": "completed", **identity}


def _write_output(result: ToolResult) -> str | list[Json]:
    if len(only(Text, result.parts)) == len(result.parts):
        return result.text
    return [_write_content(part) for part in result.parts]


def _write_content(part: Content) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text} | part.data_for(WIRE)
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
    if isinstance(part, Document) and part.inline:
        return {"type": "input_file", "filename": part.name or "document.pdf", "file_data": part.url}
    if isinstance(part, Document):
        return {"type": "input_file", "file_url": part.url}
    return part.data
