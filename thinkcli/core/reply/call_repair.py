"""Repair a tool call's name or arguments, but only where the damage is unambiguous. Nothing is ever completed."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.limits import LimitError
from thinkcli.core.reply.options import OfferedTool

_TOKEN = r"</?[\w|｜▁:]+>"
_NAME_AMONG_TOKENS = re.compile(
    rf"(?:{_TOKEN}|\s)*([\w.-]+)\s*(?:{_TOKEN}(?:{_TOKEN}|commentary|analysis|final|json|\s)*)?"
)
_LEFTOVERS = re.compile(rf"(?:{_TOKEN}|```|[\s}}])*")
_LONGEST_NAME = 300


class Repaired(NamedTuple):
    """Repaired arguments, with the code of their notice and the end of its sentence."""

    text: str
    code: str
    problem: str


def repair_name(name: str, offered: Mapping[str, OfferedTool]) -> str:
    """Remove a parser's control tokens and the wrapping of `functions.NAME:0`, and restore a missing namespace."""
    found = _NAME_AMONG_TOKENS.fullmatch(name) if len(name) < _LONGEST_NAME else None
    if found:
        name = found[1]
    unprefixed = re.sub(r"^functions\.|:\d+$", "", name)
    if unprefixed in offered:
        return unprefixed
    members = [sent_name for sent_name, tool in offered.items() if _names_member(unprefixed, tool)]
    return members[0] if len(members) == 1 else name


def _names_member(name: str, tool: OfferedTool) -> bool:
    """Whether `name` is that of a namespace's member, either bare or as `namespace.member`."""
    if not tool.member_name:
        return False
    return name == tool.member_name or name.replace(".", "__") == tool.name


def match_schema(arguments: Any, tool: OfferedTool) -> Repaired | None:
    """Repair valid JSON arguments that are not in the form that the tool takes. Return None if nothing changes."""
    if not isinstance(arguments, dict):
        return None
    if tool.free_text:
        return _under_input(arguments)
    decoded = _decode_nested(arguments, tool.parameters)
    if decoded == arguments:
        return None
    return _rewritten(decoded, "held a list or an object as a string")


def _under_input(arguments: Json) -> Repaired | None:
    """Move a custom tool's text to `input` from a key that the model made up, such as `patch`."""
    if len(arguments) != 1 or "input" in arguments:
        return None
    [(key, text)] = arguments.items()
    if not isinstance(text, str):
        return None
    return _rewritten({"input": text}, f"had their text under {key[:80]!r} instead of 'input'")


def _decode_nested(value: Any, schema: Json) -> Any:
    """Parse each string that holds the list or object which the schema asks for, unless a string is allowed too."""
    if not schema:
        return value
    forms = _alternatives(schema)
    if isinstance(value, str):
        if any(_may_be_string(form) for form in forms):
            return value
        parsed = _parse(value)
        if not _forms_of(parsed, forms):
            return value
        value = parsed

    matching = _forms_of(value, forms)
    if len(matching) != 1:
        return value
    if isinstance(value, list):
        items = as_object(matching[0].get("items"))
        return [_decode_nested(item, items) for item in value]
    properties = as_object(matching[0].get("properties"))
    return {key: _decode_nested(child, as_object(properties.get(key))) for key, child in value.items()}


def _alternatives(schema: Json) -> list[Json]:
    """Return the branches of a union, or else the schema itself."""
    branches = as_list(schema.get("anyOf") or schema.get("oneOf"))
    if branches and "type" not in schema:
        return [as_object(branch) for branch in branches]
    return [schema]


def _types(schema: Json) -> list[Any]:
    declared = schema.get("type")
    return [declared] if isinstance(declared, str) else as_list(declared)


def _may_be_string(schema: Json) -> bool:
    types = _types(schema)
    return not types or "string" in types


def _forms_of(value: Any, forms: list[Json]) -> list[Json]:
    """Return the schemas that declare the type of a list or an object. Any other value has none."""
    if not isinstance(value, list | dict):
        return []
    kind = "array" if isinstance(value, list) else "object"
    return [form for form in forms if kind in _types(form)]


def repair_arguments(raw: str) -> Repaired | None:
    """Repair arguments that are not a valid JSON object, or return None if no safe repair applies."""
    text = raw.strip()
    once = _without_repetition(text)
    if once is not None:
        return Repaired(once, "tool-arguments-repeated", "came twice, or beside an empty object; they are kept once")
    if text in ("null", '""', "[]"):
        return _rewritten({}, f"were {text}, which is taken as none")

    value = _parse(text)
    if isinstance(value, dict):
        return _rewritten(value, "held raw line breaks or tabs")
    if isinstance(value, str):
        inner = _parse(value)
        if isinstance(inner, dict):
            return _rewritten(inner, "were encoded twice")

    value = _object_among_leftovers(text)
    if value is not None:
        return _rewritten(value, "had a fence, a brace or a token around them")
    return None


def _rewritten(arguments: Json, problem: str) -> Repaired:
    return Repaired(jsontext.dumps(arguments), "tool-arguments-mended", problem)


def _without_repetition(text: str) -> str | None:
    """Undo a gateway's placeholder `{}` around streamed arguments, or its second copy of them at the end."""
    candidates = [text.removeprefix("{}"), text.removesuffix("{}")]
    half = text[: len(text) // 2]
    if half * 2 == text:
        candidates.append(half)
    for candidate in candidates:
        if candidate != text and isinstance(_parse(candidate), dict):
            return candidate
    return None


def _object_among_leftovers(text: str) -> Json | None:
    """Parse an object that has only a code fence, stray braces or control tokens around it."""
    text = re.sub(r"^```\w*\s*", "", text)
    try:
        end = jsontext.end_of_document(text, 0)
    except (ValueError, LimitError):
        return None
    value = _parse(text[:end])
    if isinstance(value, dict) and _LEFTOVERS.fullmatch(text, end):
        return value
    return None


def _parse(text: str) -> Any:
    """Parse JSON that may hold raw control characters, but not NaN. Return None if it does not parse."""
    try:
        jsontext.loads(text)  # for its limits
        return json.loads(text, strict=False, parse_constant=int)
    except (ValueError, LimitError):
        return None
