"""Helpers for the request readers.

A reader takes keys out of a `Node` one by one, so the keys that remain are exactly those with no neutral form.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json, as_count, as_object, as_text
from thinkcli.core.limits import MAX_PARTS
from thinkcli.core.model.messages import Opaque, Role
from thinkcli.core.model.request import OutputFormat, Sampling, Tool, ToolChoice

T = TypeVar("T")

_NOUNS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    dict: "an object",
    list: "a list",
}
_WHOLE_NUMBERS = ("max_tokens", "top_k", "seed")
_TOOL_MODES: dict[str, Literal["auto", "none", "required"]] = {
    "auto": "auto",
    "none": "none",
    "required": "required",
    "any": "required",
}


class _ItemBudget:
    """Limits the number of list items read from one request. All the request's nodes share one budget."""

    def __init__(self) -> None:
        self._remaining = MAX_PARTS

    def spend(self, items: int) -> None:
        self._remaining -= items
        if self._remaining < 0:
            raise UsageError(f"The request has more than {MAX_PARTS:,} messages, parts and tools.")


class KeptItem(dict[str, Any]):
    """A message or an input item that its caller keeps for later requests, so that it is only read once."""

    __slots__ = ("position", "reader", "result")

    def __init__(self, fields: Json) -> None:
        super().__init__(fields)
        self.reader: object = None
        self.position = 0
        self.result: Any = None


class Node:
    """A JSON object in a request, with its path for error messages and the keys that are still unread.

    A key whose value is null counts as absent. A value of the wrong type raises `UsageError`.
    """

    def __init__(self, value: Any, path: str = "", camel_case: bool = False, budget: _ItemBudget | None = None) -> None:
        """With `camel_case`, `max_output_tokens` reads as `maxOutputTokens`, here and in every child."""
        if not isinstance(value, dict):
            raise _wrong_type(path or "The request", dict, value)
        self.path = path
        self.raw: Json = value
        self._camel_case = camel_case
        self._budget = budget or _ItemBudget()
        self._unread = {key: item for key, item in value.items() if item is not None}
        if camel_case:
            self._unread = {_camel_case(key): item for key, item in self._unread.items()}

    def at(self, key: str) -> str:
        """Return the path of a key, such as `messages[0].role`."""
        return f"{self.path}.{key}" if self.path else key

    def peek(self, key: str) -> Any:
        """Return a key's value, and leave it unread."""
        return self._unread.get(key)

    def drop(self, *keys: str) -> None:
        """Mark keys as read, and discard their values."""
        for key in keys:
            self._unread.pop(key, None)

    def take(self, key: str, kind: type[T]) -> T | None:
        """Read an optional value of the type `kind`. Pass `object` to accept any type."""
        value = self._unread.pop(key, None)
        if value is None or kind is object or type(value) is kind:
            return value  # type: ignore[no-any-return]
        if kind is float and type(value) is int:
            return value  # type: ignore[return-value]
        if kind is int and as_count(value) is not None:  # written as 12.0 or "12"
            return as_count(value)  # type: ignore[return-value]
        raise _wrong_type(self.at(key), kind, value)

    def need(self, key: str, kind: type[T]) -> T:
        """Read a required value of the type `kind`."""
        value = self.take(key, kind)
        if value is None:
            raise UsageError(f"{self.at(key)} is missing.", path=self.at(key))
        return value

    def child(self, key: str) -> "Node":
        """Read a nested object. An absent one gives an empty node."""
        return Node(self._unread.pop(key, {}), self.at(key), self._camel_case, self._budget)

    def children(self, key: str, text_as: str = "") -> list["Node"]:
        """Read a list of objects. A lone object counts as a list of one.

        With `text_as`, a string is read as `{"type": text_as, "text": string}`.
        """
        if text_as and isinstance(self.peek(key), str):
            self._unread[key] = [self._unread[key]]
        nodes = []
        for position, item in enumerate(self.items(key)):
            if text_as and isinstance(item, str):
                item = {"type": text_as, "text": item}
            nodes.append(Node(item, f"{self.at(key)}[{position}]", self._camel_case, self._budget))
        return nodes

    def items(self, key: str) -> list[Any]:
        """Read a list as it is. A lone object counts as a list of one."""
        value = self._unread.pop(key, [])
        if isinstance(value, dict):
            value = [value]
        if not isinstance(value, list):
            raise _wrong_type(self.at(key), list, value)
        self._budget.spend(len(value))
        return value

    def read_each(self, key: str, items: list[Any], reader: Callable[["Node"], T]) -> list[T]:
        """Apply `reader` to each of the items of `key`, unless a `KeptItem` has been read so at the same place."""
        results: list[T] = []
        for position, item in enumerate(items):
            is_kept = type(item) is KeptItem
            if is_kept and item.position == position and item.reader is reader:
                results.append(item.result)
                continue
            results.append(reader(Node(item, f"{self.at(key)}[{position}]", self._camel_case, self._budget)))
            if is_kept:
                item.reader = reader
                item.position = position
                item.result = results[-1]
        return results

    def keep(self, key: str, child: "Node") -> None:
        """Put a child's unread keys back under `key`, if it has any."""
        if child.rest():
            self._unread[key] = child.rest()

    def rest(self) -> Json:
        """Return the unread keys and their values."""
        return self._unread

    def opaque(self, wire: str) -> Opaque | None:
        """Return the unread keys as opaque data for `wire`, or None if there are none."""
        return Opaque(wire, self._unread) if self._unread else None


def read_role(node: Node, roles: Mapping[str, Role]) -> Role:
    """Read a message's role. `roles` maps the wire's names to the neutral ones."""
    role = node.need("role", str)
    if role not in roles:
        raise UsageError(
            f"{node.at('role')} cannot be '{role[:40]}'.{did_you_mean(role[:40], roles)}", path=node.at("role")
        )
    return roles[role]


def read_sampling(node: Node, names: Mapping[str, str]) -> Sampling:
    """Read the sampling settings. `names` gives the wire's name for each setting that it supports."""
    given: Json = {}
    for setting, name in names.items():
        if setting == "stop":
            given[setting] = _read_stop_sequences(node, name)
        elif setting in _WHOLE_NUMBERS:
            given[setting] = node.take(name, int)
        else:
            given[setting] = node.take(name, float)
    return Sampling(**given)


def _read_stop_sequences(node: Node, key: str) -> list[str] | None:
    if isinstance(node.peek(key), str):
        return [node.need(key, str)]
    sequences = node.take(key, list)
    if not sequences:
        return None
    if not all(isinstance(sequence, str) for sequence in sequences):
        raise UsageError(f"{node.at(key)} must hold only text.", path=node.at(key))
    return sequences


def read_tool_choice(body: Node) -> ToolChoice | None:
    """Read `tool_choice` in any wire's form, since people mix them. A choice with no neutral form stays unread."""
    choice = body.peek("tool_choice")
    fields = as_object(choice)
    kind = as_text(choice) or as_text(fields.get("type"))
    name = as_text(as_object(fields.get("function")).get("name") or fields.get("name"))
    if name and kind in ("function", "tool", ""):
        body.drop("tool_choice")
        return ToolChoice("required", name)
    if kind.lower() in _TOOL_MODES:
        body.drop("tool_choice")
        return ToolChoice(_TOOL_MODES[kind.lower()])
    return None


def read_function(node: Node, wire: str, schema_key: str = "parameters") -> Tool:
    """Read a function tool's definition, whose schema is under `schema_key`."""
    name = node.need("name", str)
    if not name:
        raise UsageError(f"{node.at('name')} is empty.", path=node.at("name"))
    return Tool(
        name,
        node.take("description", str),
        node.take(schema_key, dict),
        node.take("strict", bool),
        path=node.path.removesuffix(".function"),
        cache=node.take("cache_control", dict),
        opaque=node.opaque(wire),
    )


def read_output(parent: Node, key: str) -> OutputFormat | None:
    """Read an output format, with its schema nested as on Chat Completions or flat as on other wires.

    Return None for plain text. A format of an unknown type stays unread.
    """
    kind = as_object(parent.peek(key)).get("type")
    if kind not in ("json_schema", "json_object", "text"):
        return None
    node = parent.child(key)
    if kind == "text":
        return None
    if node.peek("json_schema") is not None:
        node = node.child("json_schema")
    return OutputFormat(
        node.take("schema", dict), node.take("name", str), node.take("description", str), node.take("strict", bool)
    )


def read_failure(result: Node) -> bool:
    """Read whether a tool result reports a failure. Clients use `is_error` or `status` on any wire."""
    failed = result.peek("is_error") is True or result.peek("status") in ("failed", "error")
    result.drop("is_error")
    if failed:
        result.drop("status")
    return failed


def read_arguments(node: Node, key: str) -> str:
    """Read a call's arguments as JSON text, whether they are given as text or as an object."""
    arguments = node.take(key, object)
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else jsontext.dumps(arguments)


def data_url(media_type: str, data: str) -> str:
    return f"data:{media_type};base64,{data}"


def _camel_case(key: str) -> str:
    if "_" not in key:
        return key
    return re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), key)


def _wrong_type(path: str, kind: type, value: Any) -> UsageError:
    return UsageError(f"{path} must be {_NOUNS[kind]}, not {_NOUNS.get(type(value), 'null')}.", path=path)
