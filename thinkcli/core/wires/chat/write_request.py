"""Write a Chat Completions request."""

from msgspec import to_builtins
from msgspec.structs import replace

from thinkcli.core import paths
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
from thinkcli.core.wires.common import custom_tools, writing


def write_request(request: Request, rules: Rules) -> Json:
    """Write a translated request as a Chat Completions body."""
    custom_names = _custom_tool_names(request, rules)
    messages: list[Json] = []
    for message in request.messages:
        if message.role == "tool":
            messages += _write_results(message)
        else:
            messages.append(_write_message(message, custom_names, rules.history))

    body: Json = {"model": request.model, "messages": messages}
    body |= writing.write_sampling(request, SAMPLING | {"max_tokens": rules.fields.limit})
    if request.tools:
        body["tools"] = [write_tool(tool) for tool in request.tools]
    if request.tool_choice:
        body["tool_choice"] = _write_tool_choice(request.tool_choice)
    if request.parallel_calls is not None:
        body["parallel_tool_calls"] = request.parallel_calls
    if request.output:
        body["response_format"] = _write_output(request.output)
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
    written: Json = {"type": "function", "function": without_none(function) | tool.data_for(WIRE)}
    if tool.cache is not None:
        written["cache_control"] = tool.cache
    return written


def _write_tool_choice(choice: ToolChoice) -> str | Json:
    if choice.name:
        return {"type": "function", "function": {"name": choice.name}}
    return choice.mode


def _write_output(output: OutputFormat) -> Json:
    if output.schema is None:
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": {"name": "answer"} | to_builtins(output)}


def write_call(call: ToolCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.raw_arguments or "{}"}}


def write_script_message(message: Message) -> Json:
    """Write an assistant message that a script can append to its next request.

    If the standard fields would lose something, such as a signature, the full message is added under `OWN_KEY`.
    """
    written: Json = {"role": message.role, "content": message.text}
    reasoning = "".join(block.text for block in only(Reasoning, message.parts))
    if reasoning:
        written["reasoning_content"] = reasoning
    calls = only(ToolCall, message.parts)
    if calls:
        written["tool_calls"] = [write_call(call) for call in calls]
    if not _fits_standard_fields(message):
        written[OWN_KEY] = to_builtins(replace(message, usage=None, timing=None))
    return written


def _fits_standard_fields(message: Message) -> bool:
    """Whether `content`, `reasoning_content` and `tool_calls` are enough to restore a message."""
    for part in message.parts:
        if part.opaque or not isinstance(part, Text | Reasoning | ToolCall):
            return False
    blocks = only(Reasoning, message.parts)
    if not blocks:
        # A call without reasoning would look as if the script had dropped the reasoning.
        return not only(ToolCall, message.parts)
    return all(block.text and block.source == "reasoning_content" for block in blocks)


def takes_reasoning(part: Reasoning, rules: HistoryRules) -> bool:
    """Whether a request would hold anything of this block of earlier reasoning."""
    return any(_write_reasoning([part], "", rules).values())


def _custom_tool_names(request: Request, rules: Rules) -> set[str]:
    """Return the names of the tools whose earlier calls go as custom calls. All others go as function calls."""
    names: set[str] = set()
    for tool in request.tools:
        if isinstance(tool, HostedTool):
            names.update(function.name for function in tool.functions if function.free_text)
    if rules.owns_wire:  # it also takes a call to a custom tool that is no longer offered
        for message in request.messages:
            names.update(call.name for call in message.calls if call.data_for(WIRE).get("type") == "custom")
    return names - {function.name for function in request.functions}


def _write_earlier_call(call: ToolCall, custom_names: set[str]) -> Json:
    written = writing.with_extra_fields({"id": call.id}, call, WIRE)
    if call.name in custom_names:
        return written | {"type": "custom", "custom": {"name": call.name, "input": custom_tools.input_of(call)}}
    written.pop("custom", None)
    function = {"name": call.name, "arguments": call.raw_arguments or "{}"}
    return written | {"type": "function", "function": function}


def _write_message(message: Message, custom_names: set[str], rules: HistoryRules) -> Json:
    content: list[Content] = []
    blocks: list[Reasoning] = []
    calls: list[Json] = []
    for part in message.parts:
        if isinstance(part, ToolCall):
            calls.append(_write_earlier_call(part, custom_names))
        elif isinstance(part, Reasoning):
            blocks.append(part)
        elif not isinstance(part, ToolResult) and not _is_commentary(part):
            content.append(part)

    text = message.text if content else ""
    written: Json = {"role": message.role, "content": _write_content(content, text)}
    if message.role == "assistant":
        written |= _write_reasoning(blocks, text, rules)
        if calls:
            written["tool_calls"] = calls
    return written | message.data_for(WIRE) if message.opaque else written


def _write_content(content: list[Content], text: str) -> str | list[Json]:
    """Write a message's content as its `text` if nothing is lost by that, and otherwise as a list of parts."""
    if all(map(_is_plain_text, content)):
        return text
    return [_write_part(part) for part in content]


def _is_commentary(part: Content) -> bool:
    return isinstance(part, Text) and part.commentary


def _is_plain_text(part: Content) -> bool:
    """Whether a part is text with no cache marker and no extra fields."""
    return isinstance(part, Text) and part.cache is None and not part.data_for(WIRE)


def _write_results(message: Message) -> list[Json]:
    """Write one `tool` message for each result."""
    messages = []
    for part in message.parts:
        if isinstance(part, ToolResult):
            written = {"role": "tool", "tool_call_id": part.call_id, "content": _write_result_content(part)}
            messages.append(written | message.data_for(WIRE) if message.opaque else written)
    return messages


def _write_result_content(result: ToolResult) -> str | list[Json]:
    if result.cache is not None:
        return [_write_part(Text(result.text, cache=result.cache))]
    for part in result.parts:
        if not isinstance(part, Text) or part.cache is not None:
            return list(map(_write_part, result.parts))
    return result.text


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
    if part.cache is not None:
        written["cache_control"] = part.cache
    return paths.merge(written, part.data_for(WIRE))  # extra fields may be inside `image_url` or `file`


def _write_reasoning(blocks: list[Reasoning], answer: str, rules: HistoryRules) -> Json:
    """Return the fields of an assistant message that send its reasoning back.

    The provider's rules choose the form: tags in the content, a thinking part in the content, or separate fields.
    """
    forms = _accepted_forms(blocks, rules)
    text = "".join([block.text for block in blocks])
    if text and not forms.isdisjoint(("inline", "tags", "parts")):
        sources = {block.source for block in blocks if block.text}
        keeps_inline = "inline" in forms and sources == {INLINE}
        if "tags" in forms or keeps_inline:
            return {"content": f"<think>{text}</think>\n\n{answer}"}
        if "parts" in forms and sources == {"parts"}:
            return {"content": _write_thinking_parts(blocks, text, answer)}
    return _write_reasoning_fields(blocks, text, forms, rules)


def _accepted_forms(blocks: list[Reasoning], rules: HistoryRules) -> set[str]:
    """Return the forms in `rules.send`, with "as-received" expanded to the fields that these blocks came in."""
    forms: set[str] = set(rules.send)
    if "as-received" in forms:
        forms.update(block.source for block in blocks)
        forms.update(OPAQUE_FIELDS)
        forms.discard(INLINE)
    return forms


def _write_thinking_parts(blocks: list[Reasoning], text: str, answer: str) -> list[Json]:
    """Write Mistral's form of content: a thinking part, then the answer."""
    signature = _opaque_fields(blocks).get("part", {})
    content = [{"type": "thinking", "thinking": [{"type": "text", "text": text}], **signature}]
    if answer:
        content.append({"type": "text", "text": answer})
    return content


def _write_reasoning_fields(blocks: list[Reasoning], text: str, forms: set[str], rules: HistoryRules) -> Json:
    fields: Json = {}
    for name in TEXT_FIELDS:
        if name in forms and (text or rules.pad or any(block.source == name for block in blocks)):
            fields[name] = text

    opaque = _opaque_fields(blocks)
    takes_unsigned_details = rules.unsigned and DETAILS in rules.send
    if text and takes_unsigned_details:
        opaque.setdefault(DETAILS, [{"type": "reasoning.text", "text": text}])
    for name in opaque:
        if name in forms and name in OPAQUE_FIELDS:
            fields[name] = opaque[name]
    return fields


def _opaque_fields(blocks: list[Reasoning]) -> Json:
    """Merge the blocks' opaque data for this wire."""
    fields: Json = {}
    for block in blocks:
        fields |= block.data_for(WIRE)
    return fields
