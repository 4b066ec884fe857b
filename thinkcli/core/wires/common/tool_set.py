"""Work out which tools a request offers in the end, after it has added, removed or limited them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.request import HostedTool, Resolved, Tool, ToolChoice, functions_in
from thinkcli.core.wires.common.reading import Node

ToolReader = Callable[[Node], Tool | HostedTool]
_Key = tuple[str, str]
"""A tool's name and its namespace, which is empty for a tool outside any."""


class _Definition(NamedTuple):
    """A tool's JSON, and where the request defines it."""

    tool: Json
    path: str
    namespace: Json
    """The JSON of the namespace that holds the tool; empty if there is none."""


class ToolSet:
    """Tracks which tools a request has defined, and which of those it still offers to the model.

    A reference is the JSON that names a tool, or a whole namespace, that was defined earlier.
    """

    def __init__(self, read_tool: ToolReader, declared: Iterable[Node]) -> None:
        self._read_tool = read_tool
        self._definitions: dict[_Key, _Definition] = {}
        self._namespaces_of: dict[str, set[str]] = {}
        self._members_of: dict[str, set[str]] = {}
        self._offered: set[_Key] = set()
        self._choice: ToolChoice | None = None
        self.add(declared)
        self._changed = False

    def add(self, tools: Iterable[Node]) -> None:
        """Define tools and offer them. A namespace adds each of its members."""
        self._changed = True
        for node in tools:
            if node.raw.get("type") == "namespace":
                for member in Node(node.raw, node.path).children("tools"):
                    self._define(_Definition(member.raw, node.path, node.raw))
            else:
                self._define(_Definition(node.raw, node.path, {}))

    def enable(self, reference: Any) -> None:
        """Offer the tools that a reference names."""
        self._changed = True
        self._offered |= self._named_by(reference)

    def remove(self, reference: Any) -> None:
        """Stop offering the tools that a reference names."""
        self._changed = True
        self._offered -= self._named_by(reference)

    def remove_all(self) -> None:
        self._changed = True
        self._offered.clear()

    def limit_to(self, choice: Any) -> None:
        """Apply a `tool_choice` that has no neutral form: a list of allowed tools, or one tool of a special type."""
        choice = as_object(choice)
        if not choice:
            return
        self._changed = True
        if choice.get("type") == "allowed_tools":
            allowed = as_object(choice.get("allowed_tools")) or choice
            references = as_list(allowed.get("tools"))
            mode = allowed.get("mode")
        else:
            references = [choice]
            mode = "required"
        allowed_keys: set[_Key] = set()
        for reference in references:
            allowed_keys |= self._named_by(reference)
        self._offered &= allowed_keys
        self._choice = ToolChoice(mode if mode in ("required", "none") else "auto")

    def resolved(self, tool_choice: ToolChoice | None) -> Resolved | None:
        """Return the tools and the tool choice after all changes, or None if there were no changes."""
        if not self._changed:
            return None
        offered = self._read(key for key in self._definitions if key in self._offered)
        withheld = self._read(key for key in self._definitions if key not in self._offered)
        return Resolved(
            tools=offered,
            tool_choice=self._choice or tool_choice,
            withheld=tuple(function.name for function in functions_in(withheld)),
            replaces=("tool_choice",) if self._choice else (),
        )

    def _define(self, definition: _Definition) -> None:
        name = _name_of(definition.tool)
        namespace = as_text(definition.namespace.get("name"))
        self._definitions[name, namespace] = definition
        self._namespaces_of.setdefault(name, set()).add(namespace)
        self._members_of.setdefault(namespace, set()).add(name)
        self._offered.add((name, namespace))

    def _named_by(self, reference: Any) -> set[_Key]:
        """Return the keys of the tools that a reference names. A bare name may match members of any namespace."""
        reference = as_object(reference)
        name = _name_of(reference)
        if reference.get("type") == "namespace":
            return {(member, name) for member in self._members_of.get(name, ())}
        namespace = as_text(reference.get("namespace"))
        if namespace or (name, "") in self._definitions:
            return {(name, namespace)}
        return {(name, namespace) for namespace in self._namespaces_of.get(name, ())}

    def _read(self, keys: Iterable[_Key]) -> tuple[Tool | HostedTool, ...]:
        """Read the tools with these keys, putting the members of each namespace back into one tool."""
        nodes = []
        members: dict[str, list[Json]] = {}
        for name, namespace in keys:
            definition = self._definitions[name, namespace]
            if not namespace:
                nodes.append(Node(definition.tool, definition.path))
            elif namespace in members:
                members[namespace].append(definition.tool)
            else:
                members[namespace] = [definition.tool]  # the node shares this list, so later members reach it too
                nodes.append(Node(definition.namespace | {"tools": members[namespace]}, definition.path))
        return tuple(map(self._read_tool, nodes))


def _name_of(tool: Json) -> str:
    """Return the name in a tool's definition or in a reference, on any wire. A hosted tool may have only a type."""
    kind = as_text(tool.get("type"))
    wrapped = as_object(tool.get(kind) or tool.get("function"))
    for name in (tool.get("server_label"), tool.get("mcp_server_name"), wrapped.get("name"), tool.get("name")):
        if as_text(name):
            return as_text(name)
    return kind
