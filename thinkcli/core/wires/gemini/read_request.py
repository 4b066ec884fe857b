"""Read a Gemini request, whose keys may be in camel case or in snake case."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.messages import Content, Message, Opaque, Part, Reasoning, Role, Text, ToolCall, ToolResult
from thinkcli.core.model.request import HostedTool, OutputFormat, Request, Resolved, Tool, ToolChoice
from thinkcli.core.wires.common import reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.gemini.names import SAMPLING, WIRE
from thinkcli.core.wires.gemini.parts import read_other_part

_ROLES: dict[str, Role] = {"user": "user", "model": "assistant", "function": "user", "tool": "user"}
_ALLOWED_FUNCTIONS = "toolConfig.functionCallingConfig.allowedFunctionNames"
_PATHS = {
    **{setting: f"generationConfig.{name}" for setting, name in SAMPLING.items()},
    "messages": "contents",
    "tool_choice": "toolConfig.functionCallingConfig",
    "response_format": "generationConfig.responseMimeType",
}


def read_request(value: Json) -> Request:
    """Read a Gemini generateContent body."""
    body = Node(value, camel_case=True)
    messages = []
    system = tuple(map(_read_content, body.child("systemInstruction").children("parts", text_as="text")))
    if system:
        messages.append(Message("system", system, path="systemInstruction"))
    for node in body.children("contents"):
        messages += _read_message(node)

    config = body.child("generationConfig")
    sampling = reading.read_sampling(config, SAMPLING)
    output = _read_output(config)
    # Reading this object and putting it back turns its keys to camel case, in which the switch is looked for.
    config.keep("thinkingConfig", config.child("thinkingConfig"))
    body.keep("generationConfig", config)
    tools = tuple(_read_tools(body))
    tool_choice = _read_tool_choice(body)
    return Request(
        model=body.take("model", str),
        messages=tuple(messages),
        tools=tools,
        tool_choice=tool_choice,
        resolved=_with_allowed_functions(tools, tool_choice, body.rest()),
        output=output,
        sampling=sampling,
        wire=WIRE,
        extra=body.rest(),
        paths=_PATHS,
    )


def _read_output(config: Node) -> OutputFormat | None:
    if config.peek("responseMimeType") != "application/json":
        return None
    config.drop("responseMimeType")
    return OutputFormat(config.take("responseJsonSchema", dict) or _as_json_schema(config.take("responseSchema", dict)))


def _read_tools(body: Node) -> Iterator[Tool | HostedTool]:
    """Read `tools`. In each entry, every key but `functionDeclarations` is a hosted tool."""
    for node in body.children("tools"):
        for declaration in node.children("functionDeclarations"):
            older_schema = _as_json_schema(declaration.take("parameters", dict))
            tool = reading.read_function(declaration, WIRE, "parametersJsonSchema")
            yield replace(tool, parameters=tool.parameters or older_schema)
        for name, settings in node.rest().items():
            yield HostedTool(WIRE, name, {name: settings}, path=node.at(name))


def _read_tool_choice(body: Node) -> ToolChoice | None:
    """Read the calling mode. A list of several allowed functions has no neutral form, and stays in the body."""
    config = body.child("toolConfig")
    calling = config.child("functionCallingConfig")
    mode = as_text(calling.peek("mode")).upper()
    names = as_list(calling.peek("allowedFunctionNames"))
    choice = None
    if mode == "ANY" and len(names) == 1:
        choice = ToolChoice("required", str(names[0]))
        calling.drop("allowedFunctionNames")
    elif mode == "ANY":
        choice = ToolChoice("required")
    elif mode == "AUTO":
        choice = ToolChoice("auto")
    elif mode == "NONE":
        choice = ToolChoice("none")
    if choice:
        calling.drop("mode")
    config.keep("functionCallingConfig", calling)
    body.keep("toolConfig", config)
    return choice


def _with_allowed_functions(
    tools: tuple[Tool | HostedTool, ...], tool_choice: ToolChoice | None, extra: Json
) -> Resolved | None:
    """Limit the tools to `allowedFunctionNames`, for wires that lack such a list. Return None if there is none."""
    allowed = set(map(str, as_list(paths.get(extra, _ALLOWED_FUNCTIONS))))
    if not allowed:
        return None
    withheld = tuple(tool.name for tool in tools if isinstance(tool, Tool) and tool.name not in allowed)
    return Resolved(
        tools=tuple(tool for tool in tools if isinstance(tool, HostedTool) or tool.name in allowed),
        tool_choice=tool_choice,
        withheld=withheld,
        replaces=(_ALLOWED_FUNCTIONS,),
    )


def _read_message(node: Node) -> Iterator[Message]:
    """Read one entry of `contents`. Each function response in it becomes a message of its own."""
    role: Role = reading.read_role(node, _ROLES) if node.peek("role") else "user"
    parts: list[Part] = []
    for part in node.children("parts", text_as="text"):
        thought = part.take("thought", bool)
        if part.peek("functionResponse") is not None:
            yield Message("tool", (_read_result(part.child("functionResponse")),), path=part.path)
        elif part.peek("functionCall") is not None:
            parts.append(_read_call(part))
        elif thought and role == "assistant" and part.peek("text") is not None:
            parts.append(Reasoning(part.need("text", str), "thought", opaque=part.opaque(WIRE)))
        else:
            parts.append(_read_content(part))
    if parts:
        yield Message(role, tuple(parts), path=node.path)


def _read_content(part: Node) -> Content:
    part.drop("type", "thought")
    if part.peek("text") is not None:
        return Text(part.need("text", str), opaque=part.opaque(WIRE))
    return read_other_part(part.rest())


def _read_call(part: Node) -> ToolCall:
    call = part.child("functionCall")
    arguments = reading.read_arguments(call, "args")
    return ToolCall(call.take("id", str) or "", call.need("name", str), arguments, opaque=part.opaque(WIRE))


def _read_result(node: Node) -> ToolResult:
    """Read a function response. A lone `output` or `error` string is its text; any other object is read as JSON."""
    response = node.take("response", dict) or {}
    failed = response.keys() == {"error"}
    text = response.get("error" if failed else "output")
    opaque = None
    if len(response) != 1 or not isinstance(text, str):
        text = jsontext.dumps(response)
        opaque = Opaque(WIRE, {"response": response})
    parts = tuple(map(_read_content, node.children("parts")))
    if text:
        parts = (Text(text), *parts)
    return ToolResult(node.take("id", str) or "", node.take("name", str) or "", parts, failed, opaque=opaque)


def _as_json_schema(schema: Any) -> Any:
    """Convert one of Gemini's older OpenAPI schemas, with upper-case types and `nullable`, to JSON Schema."""
    if not isinstance(schema, dict):
        return schema
    converted = dict(Node(schema, camel_case=True).rest())
    nullable = converted.pop("nullable", False)
    if isinstance(converted.get("type"), str):
        kind = converted["type"].lower()
        converted["type"] = [kind, "null"] if nullable else kind
    for key, value in converted.items():
        if key == "properties":
            converted[key] = {name: _as_json_schema(child) for name, child in as_object(value).items()}
        elif key == "items":
            converted[key] = _as_json_schema(value)
        elif key == "anyOf":
            converted[key] = [_as_json_schema(child) for child in as_list(value)]
        elif key.startswith(("min", "max")) and as_text(value).isdecimal():  # protobuf writes 64-bit numbers as text
            converted[key] = int(value[:18])
    return converted
