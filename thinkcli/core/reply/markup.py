"""Read tool calls that a model wrote as text, because the server has no parser for them.

Each dialect is data. Markup counts only if it is complete, nothing but more calls follows it, and every call names a
tool that the request offered. No text is searched more than a few times, so the work is linear.
"""

import re
from collections.abc import Mapping
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.limits import LimitError
from thinkcli.core.reply.dialects import DIALECTS, Dialect
from thinkcli.core.reply.markers import END_TOKENS
from thinkcli.core.reply.options import OfferedTool

Call = tuple[str, Json]


class _MismatchError(Exception):
    """The text is not this dialect, or is not complete."""


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def accept(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(rf"\s*+(?:{pattern})").match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def expect(self, pattern: str) -> None:
        if not self.accept(pattern):
            raise _MismatchError

    def until(self, pattern: str) -> str:
        found = re.compile(pattern).search(self.text, self.position)
        if not found:
            raise _MismatchError
        value = self.text[self.position : found.start()]
        self.position = found.end()
        return value

    def json(self) -> Any:
        self.expect(r"(?=[{\[])")
        start = self.position
        try:
            self.position = jsontext.end_of_document(self.text, start)
            return jsontext.loads(self.text[start : self.position])
        except (ValueError, LimitError):
            raise _MismatchError from None


def read_calls(text: str, offered: Mapping[str, OfferedTool]) -> list[Call] | None:
    """The calls that make up the whole of `text`, whether or not they were offered; None if it is anything else."""
    for dialect in DIALECTS:
        try:
            return _read(_Scanner(text), dialect, offered)
        except _MismatchError:
            continue
    return None


def _read(scanner: _Scanner, dialect: Dialect, offered: Mapping[str, OfferedTool]) -> list[Call]:
    ending = rf"(?:(?:{'|'.join(map(re.escape, END_TOKENS))})\s*)*\Z"
    calls: list[Call] = []
    while not scanner.accept(ending):
        scanner.expect(dialect.section)
        opening = scanner.accept(dialect.call)
        if not opening:
            raise _MismatchError
        while opening:
            calls += _read_call(scanner, dialect, opening.groupdict().get("name"), offered)
            scanner.expect(dialect.call_end)
            opening = scanner.accept(dialect.call)
        scanner.expect(dialect.section_end)
    return calls


def _read_call(scanner: _Scanner, dialect: Dialect, name: str | None, offered: Mapping[str, OfferedTool]) -> list[Call]:
    if name is None:
        value = scanner.json()
        return [_named_call(as_object(item)) for item in as_list(value) or [value]]
    if not dialect.argument:
        return [_named_call({"name": name, "arguments": scanner.json()})]
    schema = offered[name].parameters if name in offered else {}
    return [(name, _as_object(_read_arguments(scanner, dialect, schema, depth=0)))]


def _as_object(pairs: list[tuple[str, Any]]) -> Json:
    """Make an object of arguments. A key that comes twice has no one reading."""
    arguments = dict(pairs)
    if len(arguments) < len(pairs):
        raise _MismatchError
    return arguments


def _named_call(call: Json) -> Call:
    arguments = call.get("arguments", call.get("parameters")) or {}
    if isinstance(arguments, str):
        arguments = _Scanner(arguments).json()
    known_keys = call.keys() <= {"name", "arguments", "parameters", "id", "type"}
    if not (known_keys and isinstance(call.get("name"), str) and isinstance(arguments, dict)):
        raise _MismatchError
    return call["name"], arguments


def _read_arguments(scanner: _Scanner, dialect: Dialect, schema: Json, depth: int) -> list[tuple[str, Any]]:
    arguments = []
    opening = scanner.accept(dialect.argument)
    while opening:
        key = opening["key"].strip()
        text = scanner.until(dialect.argument_end.replace("KEY", re.escape(key)))
        if dialect.padded:
            text = text.removeprefix("\n").removesuffix("\n")
        own = as_object(schema.get("items") or as_object(schema.get("properties")).get(key))
        if "KEY" in dialect.argument_end and _Scanner(text).accept(dialect.argument):
            arguments.append((key, _nested_value(text, dialect, own, depth + 1)))
        elif re.search(dialect.argument, text):  # its closer is missing, so it has swallowed the next argument
            raise _MismatchError
        else:
            arguments.append((key, _typed_value(text, _types(own), opening.groupdict().get("type"))))
        opening = scanner.accept(dialect.argument)
    return arguments


def _nested_value(text: str, dialect: Dialect, schema: Json, depth: int) -> Any:
    """MiniMax M3 writes objects and lists as tags within tags."""
    if depth > 16:
        raise _MismatchError
    scanner = _Scanner(text)
    pairs = _read_arguments(scanner, dialect, schema, depth)
    scanner.expect(r"\Z")
    types = _types(schema)
    if "array" in types or ("object" not in types and all(key == "item" for key, _ in pairs)):
        return [value for _, value in pairs]
    return _as_object(pairs)


def _types(schema: Json) -> list[Any]:
    """The JSON types that a schema allows; empty if it does not say."""
    declared = schema.get("type")
    if declared:
        return as_list(declared) or [declared]
    if any(isinstance(value, str) for value in as_list(schema.get("enum"))):
        return ["string"]
    branches = as_list(schema.get("anyOf")) + as_list(schema.get("oneOf"))
    return [kind for branch in branches for kind in _types(as_object(branch))]


def _typed_value(text: str, types: list[Any], written_type: str | None) -> Any:
    """The tool's schema decides whether 007 is text or a number. Where it is silent, the markup does."""
    if "null" in types and text.strip() == "null":
        return None
    if "string" in types or (not types and written_type in ("true", "string")):
        return text
    word = text.strip()
    if not word and "array" in types:
        return []
    if not word and "object" in types:
        return {}
    try:
        return jsontext.loads({"True": "true", "False": "false", "None": "null"}.get(word, word), strict=True)
    except (ValueError, LimitError):
        return text
