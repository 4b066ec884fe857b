"""Write an Anthropic Messages request."""

from collections.abc import Iterable, Iterator

from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.messages import (
    Content,
    Document,
    Image,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    WireOnly,
)
from thinkcli.core.model.request import HostedTool, Request, Tool, ToolChoice
from thinkcli.core.model.rules import HistoryRules, Rules
from thinkcli.core.wires.anthropic.names import SAMPLING, WIRE
from thinkcli.core.wires.common import writing


def write_request(request: Request, rules: Rules) -> Json:
    """Write a translated request as an Anthropic Messages body."""
    system, rest = writing.split_system(request.messages)
    body: Json = {"model": request.model, "messages": _write_messages(rest, rules.history)}
    system_blocks: list[Json] = []
    for message in system:
        system_blocks += _write_blocks(message.parts, rules.history)
    if system_blocks:
        body["system"] = _text_or_blocks(system_blocks)
    body |= writing.write_sampling(request, SAMPLING)
    if request.tools:
        body["tools"] = [_write_tool(tool) for tool in request.tools]
        if request.tool_choice or request.parallel_calls is False:
            body["tool_choice"] = _write_tool_choice(request)
    if request.output:
        body["output_config"] = {"format": {"type": "json_schema", "schema": request.output.schema}}
    body["stream"] = bool(request.stream)
    return body


def takes_reasoning(part: Reasoning, rules: HistoryRules) -> bool:
    """Whether a block of earlier reasoning is sent. Most providers accept only a signed or a redacted one."""
    block = part.data_for(WIRE)
    if block.get("signature") or block.get("data"):
        return True
    return rules.unsigned and bool(part.text or block)


def _write_messages(messages: Iterable[Message], rules: HistoryRules) -> list[Json]:
    """Write messages with alternating roles. Tool results are sent in user messages.

    With `rules.results_alone`, results keep their own role until after joining, so no user text joins them.
    """
    joined: list[Json] = []
    contents: list[tuple[str, list[Json]]] = []
    for message in messages:
        role = message.role
        if role == "tool" and not rules.results_alone:
            role = "user"
        blocks = list(_write_blocks(message.parts, rules))
        settings = message.data_for(WIRE)
        if role == "system" and settings:  # they apply to this message alone, so it joins no other
            joined += writing.join_roles(contents, "content")
            joined.append({"role": role, "content": blocks, **settings})
            contents = []
        else:
            contents.append((role, blocks))

    joined += writing.join_roles(contents, "content")
    for written in joined:
        if written["role"] == "tool":
            written["role"] = "user"
    return joined


def _write_thinking(part: Reasoning) -> Json:
    return dict(part.data_for(WIRE)) or {"type": "thinking", "thinking": part.text, "signature": ""}


def _write_tool(tool: Tool | HostedTool) -> Json:
    if isinstance(tool, HostedTool):
        return tool.data
    written = {
        "name": tool.name,
        "description": tool.description,
        "input_schema": writing.parameters_of(tool),
        "strict": tool.strict,
    }
    return writing.with_extra_fields(without_none(written), tool, WIRE)


def _write_tool_choice(request: Request) -> Json:
    wanted = request.tool_choice or ToolChoice("auto")
    choice: Json
    if wanted.name:
        choice = {"type": "tool", "name": wanted.name}
    elif wanted.mode == "required":
        choice = {"type": "any"}
    else:
        choice = {"type": wanted.mode}
    if request.parallel_calls is False and choice["type"] != "none":
        choice["disable_parallel_tool_use"] = True
    return choice


def _write_blocks(parts: Iterable[Part], rules: HistoryRules) -> Iterator[Json]:
    for part in parts:
        if isinstance(part, Reasoning):
            if takes_reasoning(part, rules):
                yield writing.with_extra_fields(_write_thinking(part), part, WIRE)
        elif isinstance(part, ToolCall):
            call = {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
            yield writing.with_extra_fields(call, part, WIRE)
        elif isinstance(part, ToolResult):
            content = _text_or_blocks(list(_write_blocks(part.parts, rules)))
            result: Json = {"type": "tool_result", "tool_use_id": part.call_id, "content": content}
            if part.failed:
                result["is_error"] = True
            yield writing.with_extra_fields(result, part, WIRE)
        elif isinstance(part, Text) and not part.text.strip():
            continue  # Anthropic refuses a blank text block
        else:
            yield _write_content(part)


def _write_content(part: Content) -> Json:
    if isinstance(part, WireOnly):
        return part.data
    written: Json
    if isinstance(part, Text):
        written = {"type": "text", "text": part.text}
    elif isinstance(part, Image):
        written = {"type": "image", "source": _write_source(part)}
    else:
        written = without_none({"type": "document", "source": _write_source(part), "title": part.name})
    return writing.with_extra_fields(written, part, WIRE)


def _write_source(file: Image | Document) -> Json:
    if file.inline is None:
        return {"type": "url", "url": file.url}
    media_type, data = file.inline
    return {"type": "base64", "media_type": media_type, "data": data}


def _text_or_blocks(blocks: list[Json]) -> str | list[Json]:
    """Return a lone plain text block as a string, which every server of this wire accepts."""
    if not blocks:
        return ""
    if len(blocks) == 1 and blocks[0].keys() == {"type", "text"}:
        return str(blocks[0]["text"])
    return blocks
