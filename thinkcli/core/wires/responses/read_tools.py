"""Read the tools of a Responses request. A tool of a special type also gets a plain function that stands in for it."""

from msgspec.structs import replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Opaque
from thinkcli.core.model.request import HostedTool, Tool, functions_in
from thinkcli.core.wires.common import custom_tools, reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.responses.names import CALL_FIELDS, TOOL_SEARCH, TOOL_SEARCH_CALL, WIRE, flat_name

_ESSENTIAL_TOOLS = ("local_shell", "shell", "apply_patch", "computer", "computer_use_preview", "mcp", "file_search")


def read_tool(node: Node) -> Tool | HostedTool:
    """Read one entry of `tools`, or one member of a namespace."""
    kind = node.take("type", str) or "function"
    if kind == "function":
        if node.peek("function") is not None:  # some clients keep Chat Completions' wrapper
            node = node.child("function")
        return reading.read_function(node, WIRE)
    functions = tuple(_stand_ins(kind, node))
    return HostedTool(WIRE, kind, node.raw, functions, path=node.path, essential=kind in _ESSENTIAL_TOOLS)


def _stand_ins(kind: str, node: Node) -> list[Tool]:
    """Return the plain functions that replace a special tool at a provider that lacks its type."""
    if kind == "custom":
        return [_with_call_fields(custom_tools.as_function(node, node.path), {"type": "custom_tool_call"})]
    if kind == "namespace":
        return _namespace_members(node)
    if kind == TOOL_SEARCH and node.peek("execution") == "client":
        search = Tool(TOOL_SEARCH, node.take("description", str), node.take("parameters", dict), path=node.path)
        return [_with_call_fields(search, TOOL_SEARCH_CALL)]
    return []


def _namespace_members(node: Node) -> list[Tool]:
    namespace = node.need("name", str)
    members = []
    for function in functions_in(map(read_tool, node.children("tools"))):
        member = _with_call_fields(function, {"namespace": namespace, "name": function.name})
        members.append(replace(member, name=flat_name(namespace, function.name), member_name=function.name))
    return members


def _with_call_fields(function: Tool, fields: Json) -> Tool:
    """Record on a stand-in function the fields that the client expects in a call to it."""
    earlier = function.data_for(WIRE).get(CALL_FIELDS, {})
    return replace(function, opaque=Opaque(WIRE, {CALL_FIELDS: earlier | fields}))
