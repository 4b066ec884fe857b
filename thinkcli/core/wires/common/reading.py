"""Read a request's JSON key by key, so that what is left over is exactly what has no neutral form."""

import re
from collections.abc import Mapping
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
    """How many more list items the reading of one request may make objects of."""

    def __init__(self) -> None:
        self._remaining = MAX_PARTS

    def spend(self, items: int) -> None:
        self._remaining -= items
        if self._remaining < 0:
            raise UsageError(f"The request has more than {MAX_PARTS:,} messages, parts and tools.")


class Node:
    """A JSON object that is being read. A key whose value is null counts as absent."""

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
        return f"{self.path}.{key}" if self.path else key

    def peek(self, key: str) -> Any:
        return self._unread.get(key)

    def drop(self, *keys: str) -> None:
        for key in keys:
            self._unread.pop(key, None)

    def take(self, key: str, kind: type[T]) -> T | None:
        value = self._unread.pop(key, None)
        if value is None or type(value) is kind or kind is object or (kind is float and type(value) is int):
            return value  # type: ignore[no-any-return]
        if kind is int and as_count(value) is not None:
            return as_count(value)  # type: ignore[return-value]
        raise _wrong_type(self.at(key), kind, value)

    def need(self, key: str, kind: type[T]) -> T:
        value = self.take(key, kind)
        if value is None:
            raise UsageError(f"{self.at(key)} is missing.", path=self.at(key))
        return value

    def child(self, key: str) -> "Node":
        return Node(self._unread.pop(key, {}), self.at(key), self._camel_case, self._budget)

    def children(self, key: str, text_as: str = "") -> list["Node"]:
        """The objects in a list. With `text_as`, a string stands for `{"type": text_as, "text": ...}`."""
        value = self._unread.pop(key, [])
        if isinstance(value, dict) or (text_as and isinstance(value, str)):
            value = [value]
        if not isinstance(value, list):
            raise _wrong_type(self.at(key), list, value)
        self._budget.spend(len(value))
        nodes = []
        for position, item in enumerate(value):
            if text_as and isinstance(item, str):
                item = {"type": text_as, "text": item}
            nodes.append(Node(item, f"{self.at(key)}[{position}]", self._camel_case, self._budget))
        return nodes

    def keep(self, key: str, child: "Node") -> None:
        """Put back what is left of a child."""
        if child.rest():
            self._unread[key] = child.rest()

    def rest(self) -> Json:
        return self._unread

    def opaque(self, wire: str) -> Opaque | None:
        return Opaque(wire, self._unread) if self._unread else None


def read_role(node: Node, roles: Mapping[str, Role]) -> Role:
    role = node.need("role", str)
    if role not in roles:
        raise UsageError(
            f"{node.at('role')} cannot be '{role[:40]}'.{did_you_mean(role[:40], roles)}", path=node.at("role")
        )
    return roles[role]


def read_sampling(node: Node, names: Mapping[str, str]) -> Sampling:
    """`names` gives the wire's name for each setting that it has."""
    given: Json = {}
    for setting, name in names.items():
        if setting != "stop":
            given[setting] = node.take(name, int if setting in _WHOLE_NUMBERS else float)
        elif isinstance(node.peek(name), str):
            given[setting] = [node.take(name, str)]
        else:
            given[setting] = node.take(name, list) or None
            if not all(isinstance(stop, str) for stop in given[setting] or []):
                raise UsageError(f"{node.at(name)} must hold only text.", path=node.at(name))
    return Sampling(**given)


def read_tool_choice(body: Node) -> ToolChoice | None:
    """Any wire's spelling, since people mix them. A choice with no neutral form stays in the body."""
    choice = body.peek("tool_choice")
    fields = as_object(choice)
    word = as_text(choice) or as_text(fields.get("type"))
    name = as_text(as_object(fields.get("function")).get("name") or fields.get("name"))
    if name and word in ("function", "tool", ""):
        body.drop("tool_choice")
        return ToolChoice("required", name)
    if word.lower() in _TOOL_MODES:
        body.drop("tool_choice")
        return ToolChoice(_TOOL_MODES[word.lower()])
    return None


def read_function(node: Node, wire: str, schema_key: str = "parameters") -> Tool:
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
    """An output format, with its schema nested as on Chat Completions or flat as elsewhere. Other kinds stay."""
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
    """Whether a tool's result says that the tool failed. Clients use either spelling on every wire."""
    failed = result.peek("is_error") is True or result.peek("status") in ("failed", "error")
    result.drop("is_error")
    if failed:
        result.drop("status")
    return failed


def read_arguments(node: Node, key: str) -> str:
    arguments = node.take(key, object)
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else jsontext.dumps(arguments)


def data_url(media_type: str, data: str) -> str:
    return f"data:{media_type};base64,{data}"


def _camel_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), key) if "_" in key else key


def _wrong_type(path: str, kind: type, value: Any) -> UsageError:
    return UsageError(f"{path} must be {_NOUNS[kind]}, not {_NOUNS.get(type(value), 'null')}.", path=path)
