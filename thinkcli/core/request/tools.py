"""Fit tools' names and schemas to a provider. A changed name is changed everywhere, and maps back in the reply."""

import re
from zlib import crc32

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, ToolCall
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.reply.options import OfferedTool
from thinkcli.core.request import schemas
from thinkcli.core.request.context import TranslationContext

_LONGEST_NAME = 64
_NO_NAME = "unnamed_tool"


def fit(request: Request, context: TranslationContext) -> tuple[Request, dict[str, OfferedTool]]:
    """Return the request with acceptable tools, and the tools that it offers by the names that are sent."""
    names = _Names(request, context)
    offered = {}
    tools: list[Tool | HostedTool] = []
    for tool in request.tools:
        if isinstance(tool, Tool):
            name = names.of(tool.name, tool.path)
            offered[name] = OfferedTool(tool.name, _schema_for_types(tool))
            tool = replace(_with_schema_reduced(tool, context), name=name)
        tools.append(tool)

    choice = request.tool_choice
    if choice and choice.name:
        choice = replace(choice, name=names.of(choice.name, "tool_choice"))
    if choice and choice.mode == "none":
        offered = {}
    messages = tuple(map(names.in_calls, request.messages))
    return replace(request, tools=tuple(tools), tool_choice=choice, messages=messages), offered


def _schema_for_types(tool: Tool) -> dict[str, object]:
    """The tool's schema with its references inlined. A call that comes as text takes its types from it."""
    schema = tool.parameters or {}
    if "$defs" in schema or "definitions" in schema:
        schema, _ = schemas.reduce(schema, ["inline-refs"])
    return schema


def _with_schema_reduced(tool: Tool, context: TranslationContext) -> Tool:
    steps = context.rules.tools.schema
    if tool.parameters is None and context.wire.requires_tool_schema:
        return tool  # the wire's writer gives it an empty schema
    if tool.strict:
        steps += context.rules.output.schema  # it is enforced as an answer's schema is
    try:
        schema, reasons = schemas.reduce(tool.parameters or {}, steps)
    except schemas.IrreducibleError as error:
        context.notice("field-removed", f"{tool.name} cannot be strict for {context.model}: {error}.", tool.path)
        return _with_schema_reduced(replace(tool, strict=None), context)
    if not reasons:
        return tool
    context.notice("schema-reduced", f"{context.model} {reasons}, so the schema of {tool.name} was changed.", tool.path)
    return replace(tool, parameters=schema)


class _Names:
    """Gives each tool a name that the provider accepts and no other tool has, the same one everywhere."""

    def __init__(self, request: Request, context: TranslationContext) -> None:
        self._context = context
        self._pattern = context.rules.tools.names
        self._taken = {tool.name for tool in request.functions}
        self._fitted: dict[str, str] = {}

    def of(self, name: str, path: str) -> str:
        if name not in self._fitted:
            self._fitted[name] = self._fit(name, path)
        return self._fitted[name]

    def in_calls(self, message: Message) -> Message:
        if message.role != "assistant" or all(self.of(call.name, message.path) == call.name for call in message.calls):
            return message
        parts = [
            replace(part, name=self.of(part.name, message.path)) if isinstance(part, ToolCall) else part
            for part in message.parts
        ]
        return replace(message, parts=tuple(parts))

    def _fit(self, name: str, path: str) -> str:
        if not name:
            self._context.notice("name-changed", f"An earlier call has no name, so it went as {_NO_NAME}.", path)
            return _NO_NAME
        if not self._pattern or re.fullmatch(self._pattern, name):
            return name
        fitted = re.sub("[^a-zA-Z0-9_-]", "_", name)
        if not fitted[0].isalpha() or len(fitted) < 3:
            fitted = f"tool_{fitted}"
        if len(fitted) > _LONGEST_NAME or fitted in self._taken:
            fitted = f"{fitted[: _LONGEST_NAME - 9]}_{crc32(name.encode(errors='replace')):08x}"
        self._taken.add(fitted)
        self._context.notice(
            "name-changed", f"{self._context.model} refuses the name {name}; it went as {fitted}.", path
        )
        return fitted
