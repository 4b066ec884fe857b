"""Write a Chat Completions request."""

from collections.abc import Iterator

from msgspec import to_builtins
from msgspec.structs import replace

from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.messages import (
    INLINE,
    Content,
    Document,
    Image,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    only,
)
from thinkcli.core.model.request import HostedTool, OutputFormat, Request, Tool, ToolChoice
from thinkcli.core.model.rules import HistoryRules, Rules
from thinkcli.core.wires.chat.names import DETAILS, OPAQUE_FIELDS, OWN_KEY, SAMPLING, TEXT_FIELDS, WIRE
from thinkcli.core.wires.common import writing


def write_request(request: Request, rules: Rules) -> Json:
    messages = [written for message in request.messages for written in _write_message(message, rules.history)]
    body: Json = {"model": request.model, "messages": messages}
    body |= writing.write_sampling(request, SAMPLING | {"max_tokens": rules.fields.limit})
    if request.tools:
        body["tools"] = [write_tool(tool) for tool in request.tools]
    if request.tool_choice:
        body["tool_choice"] = write_tool_choice(request.tool_choice)
    if request.parallel_calls is not None:
        body["parallel_tool_calls"] = request.parallel_calls
    if request.output:
        body["response_format"] = write_output(request.output)
    if request.stream and rules.fields.ask_for_usage:
        body["stream_options"] = {"include_usage": True}
    body["stream"] = bool(request.stream)
    return body


def write_tool(tool: Tool | HostedTool) -> Json:
    if isinstance(tool, HostedTool):
        return tool.data
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": tool.strict,
    }
    written = {"type": "function", "function": without_none(function) | tool.data_for(WIRE)}
    return written if tool.cache is None else written | {"cache_control": tool.cache}


def write_tool_choice(choice: ToolChoice) -> str | Json:
    return {"type": "function", "function": {"name": choice.name}} if choice.name else choice.mode


def write_output(output: OutputFormat) -> Json:
    if output.schema is None:
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": {"name": "answer"} | to_builtins(output)}


def write_call(call: ToolCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.raw_arguments or "{}"}}


def for_scripts(message: Message) -> Json:
    """An assistant message that a later request can hold as it is, with nothing lost."""
    written: Json = {"role": message.role, "content": message.text}
    blocks = only(Reasoning, message.parts)
    reasoning = "".join(block.text for block in blocks)
    if reasoning:
        written["reasoning_content"] = reasoning
    calls = only(ToolCall, message.parts)
    if calls:
        written["tool_calls"] = [write_call(call) for call in calls]

    plain_parts = all(isinstance(part, Text | Reasoning | ToolCall) and not part.opaque for part in message.parts)
    plain_reasoning = all(block.text and block.source == "reasoning_content" for block in blocks)
    if not (plain_parts and plain_reasoning and (blocks or not calls)):
        written[OWN_KEY] = to_builtins(replace(message, usage=None, timing=None))
    return written


def takes_reasoning(part: Reasoning, rules: HistoryRules) -> bool:
    return any(_write_reasoning([part], "", rules).values())


def _write_message(message: Message, rules: HistoryRules) -> Iterator[Json]:
    if message.role == "tool":
        for result in only(ToolResult, message.parts):
            written = {"role": "tool", "tool_call_id": result.call_id, "content": _write_result_content(result)}
            yield written | message.data_for(WIRE)
        return

    content = [part for part in message.parts if isinstance(part, Content)]
    content = [part for part in content if not (isinstance(part, Text) and part.commentary)]
    plain = all(isinstance(part, Text) and part.cache is None and not part.data_for(WIRE) for part in content)
    written = {"role": message.role, "content": message.text if plain else [_write_part(part) for part in content]}
    if message.role == "assistant":
        written |= _write_reasoning(only(Reasoning, message.parts), message.text, rules)
        if message.calls:
            written["tool_calls"] = [writing.with_extra_fields(write_call(call), call, WIRE) for call in message.calls]
    yield written | message.data_for(WIRE)


def _write_result_content(result: ToolResult) -> str | list[Json]:
    if result.cache is not None:
        return [_write_part(Text(result.text, cache=result.cache))]
    if all(isinstance(part, Text) and part.cache is None for part in result.parts):
        return result.text
    return [_write_part(part) for part in result.parts]


def _write_part(part: Content) -> Json:
    written: Json
    if isinstance(part, Text):
        written = {"type": "text", "text": part.text}
    elif isinstance(part, Image):
        written = {"type": "image_url", "image_url": without_none({"url": part.url, "detail": part.detail})}
    elif isinstance(part, Document):
        written = {"type": "file", "file": {"filename": part.name or "document.pdf", "file_data": part.url}}
    else:
        return part.data
    return writing.with_extra_fields(written, part, WIRE)


def _write_reasoning(blocks: list[Reasoning], answer: str, rules: HistoryRules) -> Json:
    """The fields of an assistant message that give this provider its reasoning back."""
    text = "".join(block.text for block in blocks)
    sources = {block.source for block in blocks if block.text}
    carried = {name: value for block in blocks for name, value in block.data_for(WIRE).items()}

    forms: set[str] = set(rules.send)
    if "as-received" in forms:
        forms |= {block.source for block in blocks} | set(OPAQUE_FIELDS)
        forms.discard(INLINE)

    if text and ("tags" in forms or ("inline" in forms and sources == {INLINE})):
        return {"content": f"<think>{text}</think>\n\n{answer}"}
    if text and "parts" in forms and sources == {"parts"}:
        content = [{"type": "thinking", "thinking": [{"type": "text", "text": text}], **carried.get("part", {})}]
        if answer:
            content.append({"type": "text", "text": answer})
        return {"content": content}

    came_empty = {block.source for block in blocks}
    fields: Json = {name: text for name in TEXT_FIELDS if name in forms and (text or rules.pad or name in came_empty)}
    if text and rules.unsigned and DETAILS in rules.send:
        carried.setdefault(DETAILS, [{"type": "reasoning.text", "text": text}])
    return fields | {name: carried[name] for name in OPAQUE_FIELDS if name in forms and name in carried}
