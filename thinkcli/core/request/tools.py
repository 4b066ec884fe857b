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
_SHORTEST_LIMIT = 24
_NAMESPACE_KEPT = 12
_NO_NAME = "unnamed_tool"


def fit(request: Request, context: TranslationContext) -> tuple[Request, dict[str, OfferedTool]]:
    """Return the request with acceptable tools, and the tools that it offers by the names that are sent."""
    names = _Names(request, context)
    offered = {}
    tools: list[Tool | HostedTool] = []
    withheld = request.resolved.withheld if request.resolved else ()
    for tool in _each_once(request.tools, context):
        if isinstance(tool, Tool):
            name = names.of(tool.name, tool.path)
            # A call to a withheld tool must not pass for one to a namespace's member of the same name.
            member_name = "" if tool.member_name in withheld else tool.member_name
            offered[name] = OfferedTool(tool.name, _schema_for_types(tool), tool.free_text, member_name)
            tool = replace(_with_schema_reduced(tool, context), name=name)
        tools.append(tool)

    choice = request.tool_choice
    if choice and choice.name:
        choice = replace(choice, name=names.of(choice.name, "tool_choice"))
    if choice and choice.mode == "none":
        offered = {}
    messages = tuple(map(names.in_calls, request.messages))
    return replace(request, tools=tuple(tools), tool_choice=choice, messages=messages), offered


def _each_once(tools: tuple[Tool | HostedTool, ...], context: TranslationContext) -> list[Tool | HostedTool]:
    """Keep one function of each name: the last definition, in the place of the first."""
    kept: list[Tool | HostedTool] = []
    positions: dict[str, int] = {}
    for tool in tools:
        if not isinstance(tool, Tool):
            kept.append(tool)
        elif tool.name in positions:
            notice = f"The tool {tool.name} is offered more than once; only its last definition was sent."
            context.notice("tool-repeated", notice, tool.path)
            kept[positions[tool.name]] = tool
        else:
            positions[tool.name] = len(kept)
            kept.append(tool)
    return kept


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
    message = f"{context.model} {reasons}, so the schema of {tool.name} was changed."
    context.notice("schema-reduced", message, tool.path, harmless=True)
    return replace(tool, parameters=schema)


class _Names:
    """Gives each tool a name that the provider accepts and no other tool has, the same one everywhere."""

    def __init__(self, request: Request, context: TranslationContext) -> None:
        self._context = context
        self._pattern = context.rules.tools.names
        self._taken = {tool.name for tool in request.functions}
        self._members = {tool.name for tool in request.functions if tool.member_name}
        self._fitted: dict[str, str] = {}

    def of(self, name: str, path: str) -> str:
        if name not in self._fitted:
            self._fitted[name] = self._fit(name, path)
        return self._fitted[name]

    def in_calls(self, message: Message) -> Message:
        """Return the message with its calls under the names that are sent."""
        if message.role != "assistant":
            return message
        parts = list(message.parts)
        for position, part in enumerate(parts):
            if type(part) is ToolCall and self.of(part.name, message.path) != part.name:
                parts[position] = replace(part, name=self.of(part.name, message.path))
        return replace(message, parts=tuple(parts))

    def _takes(self, name: str) -> bool:
        return not self._pattern or re.fullmatch(self._pattern, name) is not None

    def _is_accepted(self, name: str) -> bool:
        """Whether a name can go as it is. With no rule, a name that was joined from two keeps to the usual limit."""
        if self._pattern:
            return self._takes(name)
        return name not in self._members or len(name) <= _LONGEST_NAME

    def _fit(self, name: str, path: str) -> str:
        if not name:
            self._context.notice("name-changed", f"An earlier call has no name, so it went as {_NO_NAME}.", path)
            return _NO_NAME
        if self._is_accepted(name):
            return name
        fitted = re.sub("[^a-zA-Z0-9_-]" if self._takes("tool-a") else "[^a-zA-Z0-9_]", "_", name)
        if not fitted[0].isalpha() or len(fitted) < 3:
            fitted = f"tool_{fitted}"
        longest = next(
            (size for size in range(_LONGEST_NAME, _SHORTEST_LIMIT, -1) if self._takes("a" * size)), _LONGEST_NAME
        )
        checksum = f"_{crc32(name.encode(errors='replace')):08x}"
        if len(fitted) > longest and name in self._members:  # the member's own name is at the end, so that is kept
            start = f"{fitted[:_NAMESPACE_KEPT]}{checksum}_"
            fitted = start + fitted[-(longest - len(start)) :]
        elif len(fitted) > longest or fitted in self._taken:
            fitted = fitted[: longest - len(checksum)] + checksum
        self._taken.add(fitted)
        self._context.notice(
            "name-changed", f"{self._context.model} refuses the name {name}; it went as {fitted}.", path, harmless=True
        )
        return fitted
