"""Read an OpenAI-style request into messages, fields and an intent."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult, Verbatim
from thinkcli.core.model.messages import only as parts_of
from thinkcli.core.reply.details import text_in
from thinkcli.core.validate import convert

OWN_KEY = "thinkcli"
"""Carries a message's parts and signatures through a script and back. It is never sent to a host."""

_SWITCH_WORDS = {"enabled": "on", "adaptive": "on", "disabled": "off", "auto": "auto", "True": "on", "False": "off"}


class Request(Struct, frozen=True):
    messages: tuple[Message, ...] = ()
    fields: Json = {}
    """Everything else, spelled as Chat Completions spells it: `tools`, `temperature`, `max_tokens`."""
    intent: Intent = Intent()
    model: str | None = None


class _Function(Struct):
    name: str
    arguments: str | Json | None = None


class _Call(Struct):
    function: _Function
    id: str = ""
    extra_content: Json | None = None


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Json] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str = ""
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    encrypted_content: str | None = None
    thinkcli: Message | None = None


class _Checked(Struct):
    """The fields whose types translation relies on."""

    messages: list[Json] = []
    model: str | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    stream: bool | None = None
    response_format: Json | None = None
    tool_choice: str | Json | None = None
    thinking_budget: int | None = None
    thinking: Json | None = None


class _Definition(Struct):
    name: Annotated[str, Meta(min_length=1)]
    description: str | None = None
    parameters: Json | None = None


def parse_request(body: Any, source: str = "request") -> Request:
    checked = convert(body, _Checked, source)
    fields = {key: value for key, value in body.items() if value is not None and key not in ("messages", "model")}
    fields.pop("max_completion_tokens", None)
    if limit := checked.max_completion_tokens or checked.max_tokens:
        fields["max_tokens"] = limit
    if checked.stream is not None:
        fields["stream"] = checked.stream
    if tools := parse_tools(fields.pop("tools", []), source):
        fields["tools"] = tools
    intent = _take_intent(fields, checked.thinking_budget)
    messages = tuple(_message(item, source, f"messages[{at}]") for at, item in enumerate(checked.messages))
    return Request(messages, fields, intent, checked.model)


def parse_tools(value: Any, source: str) -> list[Json]:
    """Definitions as a list, one alone, or under `tools`; with or without the `function` wrapper."""
    if isinstance(value, dict):
        value = value.get("tools", [value])
    tools = []
    for at, tool in enumerate(convert(value, list[Json], source, "tools")):
        if "function" in tool or tool.get("type", "function") == "function":
            function = tool.get("function") or {key: item for key, item in tool.items() if key != "type"}
            convert(function, _Definition, source, f"tools[{at}]")
            tool = (tool if "function" in tool else {}) | {"type": "function", "function": function}
        tools.append(tool)
    return tools


def openai_style(message: Message) -> Json:
    """An assistant message that a later request can hold as it is, with nothing lost."""
    styled: Json = {"role": message.role, "content": message.text}
    if reasoning := "".join(part.text for part in parts_of(Reasoning, message.parts)):
        styled["reasoning_content"] = reasoning
    if calls := parts_of(ToolCall, message.parts):
        styled["tool_calls"] = [styled_call(call) for call in calls]
    other_source = any(part.source != "reasoning_content" for part in parts_of(Reasoning, message.parts))
    if other_source or any(getattr(part, "native", None) for part in message.parts):
        styled[OWN_KEY] = to_builtins(message)
    return styled


def styled_call(call: ToolCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.raw_arguments or "{}"}}


def _take_intent(fields: Json, budget: int | None) -> Intent:
    """Remove every common spelling of the switch, so that each host gets its own."""
    fields.pop("thinking_budget", None)
    said: dict[str, Any] = {}
    for path in ("thinking.type", "thinking.budget_tokens", "enable_thinking", "reasoning_effort", "reasoning.effort"):
        parent, _, key = path.rpartition(".")
        if key in as_object(fields.get(parent)):
            fields[parent] = dict(fields[parent])
            said[path] = fields[parent].pop(key)
            if not fields[parent]:
                del fields[parent]
        elif path in fields:
            said[path] = fields.pop(path)
    switch = said.get("thinking.type", said.get("enable_thinking"))
    effort = str(said.get("reasoning_effort") or said.get("reasoning.effort") or "").lower()
    intent = {
        "thinking": None if switch is None else _SWITCH_WORDS.get(str(switch), switch),
        "effort": "off" if effort == "none" else effort or None,
        "budget": budget or said.get("thinking.budget_tokens"),
    }
    return convert(intent, Intent, "The request's thinking fields")


def _message(raw: Json, source: str, place: str) -> Message:
    given = convert(raw, _Message, source, place)
    if (own := given.thinkcli) and all(raw.get(key) == openai_style(own).get(key) for key in ("content", "tool_calls")):
        return own  # unless the script has edited the message since
    extra = {key: value for key, value in raw.items() if key not in _Message.__struct_fields__ and value is not None}
    content = given.content or []
    parts = [Text(content)] if isinstance(content, str) else [_content_part(item) for item in content]
    if given.role == "tool":
        if not given.tool_call_id:
            raise UsageError(f"{source}: {place} is a tool result, and needs a tool_call_id.")
        text = "".join(part.text if isinstance(part, Text) else jsontext.dumps(part) for part in parts)
        return Message("tool", (ToolResult(given.tool_call_id, str(extra.pop("name", "")), text),), extra=extra)
    if given.role != "assistant":
        return Message("user" if given.role == "user" else "system", tuple(parts), extra=extra)
    return Message("assistant", (*_reasoning(given), *parts, *map(_call, given.tool_calls or [])), extra=extra)


def _content_part(item: Json) -> Part:
    kind, image = item.get("type"), item.get("image_url")
    if kind == "text" and isinstance(item.get("text"), str):
        rest = {key: value for key, value in item.items() if key not in ("type", "text")}
        return Text(item["text"], rest or None)
    if kind == "image_url" and isinstance(url := as_object(image).get("url", image), str):
        return Image(url, as_object(image).get("detail"))
    if kind == "thinking" and isinstance(item.get("thinking"), list):
        return Reasoning(text_in(item), "parts")
    if kind in ("thinking", "redacted_thinking"):
        return Reasoning(str(item.get("thinking", "")), "thinking", item)
    return Verbatim(item)


def _reasoning(given: _Message) -> list[Reasoning]:
    details = given.reasoning_details or []
    texts = {
        "reasoning_content": given.reasoning_content,
        "reasoning": given.reasoning,
        "reasoning_details": text_in(details),
    }
    opaque = {"reasoning_details": details, "encrypted_content": given.encrypted_content}
    native = {key: value for key, value in opaque.items() if value}
    source, text = next(((name, text) for name, text in texts.items() if text), ("reasoning_content", ""))
    return [Reasoning(text, source, native or None)] if text or native or given.reasoning_content == "" else []


def _call(call: _Call) -> ToolCall:
    arguments = call.function.arguments or ""
    native = {"extra_content": call.extra_content} if call.extra_content else None
    raw = arguments if isinstance(arguments, str) else jsontext.dumps(arguments)
    return ToolCall(call.id, call.function.name, raw, native)
