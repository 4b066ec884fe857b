"""Repair a tool call's name or arguments, but only where the damage is unambiguous. Nothing is ever completed."""

import json
import re
from collections.abc import Container
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import LimitError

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


def repair_name(name: str, offered: Container[str]) -> str:
    """Remove the control tokens that a server's parser left in a name, and the wrapping of `functions.NAME:0`."""
    found = _NAME_AMONG_TOKENS.fullmatch(name) if len(name) < _LONGEST_NAME else None
    if found:
        name = found[1]
    unprefixed = re.sub(r"^functions\.|:\d+$", "", name)
    return unprefixed if unprefixed in offered else name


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
