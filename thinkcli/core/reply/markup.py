"""Read tool calls that a model wrote as text, because the server has no parser for them.

Markup counts only if it is complete and nothing but more calls follows it. No text is searched more than a few times,
so the work is linear.
"""

import re
from collections.abc import Mapping
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.limits import LimitError
from thinkcli.core.reply.dialects import DIALECTS, Dialect
from thinkcli.core.reply.markers import END_TOKENS, Call
from thinkcli.core.reply.options import OfferedTool

_MAX_DEPTH = 16
_CALL_KEYS = {"name", "arguments", "parameters", "args", "id", "type"}
_ARGUMENT_KEYS = ("arguments", "parameters", "args")
_GEMMA_QUOTE = re.escape('<|"|>')
_PYTHON_LITERALS = {"True": "true", "False": "false", "None": "null"}


class _MismatchError(Exception):
    """The text is not this dialect, or is not complete."""


class _Scanner:
    """A position in a text, which moves forward as patterns match."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def accept(self, pattern: str) -> re.Match[str] | None:
        """Move past any white space and `pattern` if they come next, and return the match."""
        found = re.compile(rf"\s*+(?:{pattern})").match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def expect(self, pattern: str) -> re.Match[str]:
        """Like `accept`, but treat a failure to match as a mismatch of the dialect."""
        found = self.accept(pattern)
        if not found:
            raise _MismatchError
        return found

    def until(self, pattern: str) -> str:
        """Return the text up to the next match of `pattern`, and move past that match."""
        found = re.compile(pattern).search(self.text, self.position)
        if not found:
            raise _MismatchError
        value = self.text[self.position : found.start()]
        self.position = found.end()
        return value

    def json(self) -> Any:
        """Parse the JSON object or list that comes next."""
        self.expect(r"(?=[{\[])")
        start = self.position
        try:
            self.position = jsontext.end_of_document(self.text, start)
            return jsontext.loads(self.text[start : self.position])
        except (ValueError, LimitError):
            raise _MismatchError from None


def read_calls(text: str, offered: Mapping[str, OfferedTool], is_retry: bool = False) -> list[Call] | None:
    """Parse the whole of `text` as calls, or return None.

    `offered` only supplies the types of the arguments. `is_retry` means that earlier markup in the reply was no call.
    """
    for dialect in DIALECTS:
        if is_retry and dialect.lacks_section:
            continue
        try:
            return _read_sections(_Scanner(text), dialect, offered)
        except _MismatchError:
            continue
    return None


def _read_sections(scanner: _Scanner, dialect: Dialect, offered: Mapping[str, OfferedTool]) -> list[Call]:
    end_token = "|".join(map(re.escape, END_TOKENS))
    end_of_text = rf"(?:(?:{end_token})\s*)*\Z"
    calls: list[Call] = []
    while not scanner.accept(end_of_text):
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
    """Read the body of one call. In some formats the body is a list, which may hold several calls."""
    if dialect.notation == "python":
        return _python_calls(scanner.until(f"(?={dialect.call_end})"))
    if name is None:
        value = scanner.json()
        items = as_list(value) or [value]
        return [_call_from_json(as_object(item)) for item in items]
    schema = offered[name].parameters if name in offered else {}
    if dialect.notation == "gemma":
        scanner.expect(r"\{")
        return [(name, _gemma_object(scanner, schema, depth=0))]
    if not dialect.argument:
        return [_call_from_json({"name": name, "arguments": scanner.json()})]
    arguments = _read_arguments(scanner, dialect, schema, depth=0)
    return [(name, _as_object(arguments))]


def _as_object(pairs: list[tuple[str, Any]]) -> Json:
    """Make an object of arguments. A repeated key is ambiguous, so it is a mismatch."""
    arguments = dict(pairs)
    if len(arguments) < len(pairs):
        raise _MismatchError
    return arguments


def _call_from_json(call: Json) -> Call:
    name = call.get("name")
    if not isinstance(name, str) or call.keys() - _CALL_KEYS:
        raise _MismatchError
    given = [call[key] for key in _ARGUMENT_KEYS if call.get(key)]
    arguments = given[0] if given else {}
    if isinstance(arguments, str):
        arguments = _Scanner(arguments).json()
    if not isinstance(arguments, dict):
        raise _MismatchError
    return name, arguments


def _python_calls(source: str) -> list[Call]:
    from thinkcli.core.reply.python_calls import read_python_calls

    calls = read_python_calls(source)
    if not calls:
        raise _MismatchError
    return calls


def _gemma_object(scanner: _Scanner, schema: Json, depth: int) -> Json:
    """Read the rest of an object in Gemma's notation, which is JSON with bare keys and a token for a quote mark."""
    pairs: list[tuple[str, Any]] = []
    while not scanner.accept(r"\}"):
        if pairs:
            scanner.expect(",")
        key = scanner.until(_GEMMA_QUOTE) if scanner.accept(_GEMMA_QUOTE) else scanner.expect(r"[\w$@.-]+")[0].strip()
        scanner.expect(":")
        pairs.append((key, _gemma_value(scanner, _child_schema(schema, key), depth + 1)))
    return _as_object(pairs)


def _gemma_list(scanner: _Scanner, schema: Json, depth: int) -> list[Any]:
    items: list[Any] = []
    while not scanner.accept(r"\]"):
        if items:
            scanner.expect(",")
        items.append(_gemma_value(scanner, as_object(schema.get("items")), depth + 1))
    return items


def _gemma_value(scanner: _Scanner, schema: Json, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise _MismatchError
    if scanner.accept(r"\{"):
        return _gemma_object(scanner, schema, depth)
    if scanner.accept(r"\["):
        return _gemma_list(scanner, schema, depth)
    types = _types(schema)
    if scanner.accept(_GEMMA_QUOTE):
        text = scanner.until(_GEMMA_QUOTE)
        return text if "string" in types else _typed_value(text, types, "string")
    word = scanner.expect(r"[\w.+-]+")[0].strip()
    return None if word == "null" else _typed_value(word, types, None)


def _read_arguments(scanner: _Scanner, dialect: Dialect, schema: Json, depth: int) -> list[tuple[str, Any]]:
    arguments = []
    opening = scanner.accept(dialect.argument)
    while opening:
        key = opening["key"].strip()
        text = scanner.until(dialect.argument_end.replace("KEY", re.escape(key)))
        if dialect.padded:
            text = text.removeprefix("\n").removesuffix("\n")
        value_schema = _child_schema(schema, key)
        if "KEY" in dialect.argument_end and _Scanner(text).accept(dialect.argument):
            value = _nested_value(text, dialect, value_schema, depth + 1)
        elif re.search(dialect.argument, text):  # its closer is missing, so it has swallowed the next argument
            raise _MismatchError
        else:
            value = _typed_value(text, _types(value_schema), opening.groupdict().get("type"))
        arguments.append((key, value))
        opening = scanner.accept(dialect.argument)
    return arguments


def _child_schema(schema: Json, key: str) -> Json:
    """The schema of a list's items, or of an object's property `key`."""
    properties = as_object(schema.get("properties"))
    return as_object(schema.get("items") or properties.get(key))


def _nested_value(text: str, dialect: Dialect, schema: Json, depth: int) -> Any:
    """Read an object or a list that is written as tags within tags, as MiniMax M3 does."""
    if depth > _MAX_DEPTH:
        raise _MismatchError
    scanner = _Scanner(text)
    pairs = _read_arguments(scanner, dialect, schema, depth)
    scanner.expect(r"\Z")
    types = _types(schema)
    looks_like_list = "object" not in types and all(key == "item" for key, _ in pairs)
    if "array" in types or looks_like_list:
        return [value for _, value in pairs]
    return _as_object(pairs)


def _types(schema: Json) -> list[Any]:
    """The JSON types that a schema allows; empty if it does not say."""
    declared = schema.get("type")
    if declared:
        return as_list(declared) or [declared]
    if any(isinstance(value, str) for value in as_list(schema.get("enum"))):
        return ["string"]
    types = []
    for branch in as_list(schema.get("anyOf")) + as_list(schema.get("oneOf")):
        types += _types(as_object(branch))
    return types


def _typed_value(text: str, types: list[Any], written_type: str | None) -> Any:
    """Convert an argument's text to a value. The schema decides if 007 is text; failing that, the markup does."""
    word = text.strip()
    if "null" in types and word == "null":
        return None
    if "string" in types:
        return text
    if not types and written_type in ("true", "string"):  # DeepSeek's string="true", and Kimi's type="string"
        return text
    if not word and "array" in types:
        return []
    if not word and "object" in types:
        return {}
    try:
        return jsontext.loads(_PYTHON_LITERALS.get(word, word), strict=True)
    except (ValueError, LimitError):
        return text
