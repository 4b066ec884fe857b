"""Mend a tool call's name or arguments, but only where the damage has one reading. Nothing is ever completed."""

import json
import re
from collections.abc import Container
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.limits import LimitError

_TOKEN = r"</?[\w|｜▁:]+>"
_NAME_AMONG_TOKENS = re.compile(
    rf"(?:{_TOKEN}|\s)*([\w.-]+)\s*(?:{_TOKEN}(?:{_TOKEN}|commentary|analysis|final|json|\s)*)?"
)
_LEFTOVERS = re.compile(rf"(?:{_TOKEN}|```|[\s}}])*")
_LONGEST_NAME = 300


class Repaired(NamedTuple):
    text: str
    code: str
    problem: str


def repair_name(name: str, offered: Container[str]) -> str:
    """The name without the control tokens that a server's parser left in it."""
    found = _NAME_AMONG_TOKENS.fullmatch(name) if len(name) < _LONGEST_NAME else None
    if found:
        name = found[1]
    unprefixed = re.sub(r"^functions\.|:\d+$", "", name)
    return unprefixed if unprefixed in offered else name


def repair_arguments(raw: str) -> Repaired | None:
    text = raw.strip()

    # Gateways put a placeholder `{}` around streamed arguments, or send them once more at the end.
    half = text[: len(text) // 2]
    for once in (text.removeprefix("{}"), text.removesuffix("{}"), half if half * 2 == text else ""):
        if once != text and isinstance(_parse(once), dict):
            return Repaired(
                once, "tool-arguments-repeated", "came twice, or beside an empty object; they are kept once"
            )

    if text in ("null", '""', "[]"):
        return Repaired("{}", "tool-arguments-mended", f"were {text}, which is taken as none")
    value = _parse(text)
    if isinstance(value, str) and isinstance(_parse(value), dict):
        return Repaired(jsontext.dumps(_parse(value)), "tool-arguments-mended", "were encoded twice")
    if isinstance(value, dict):
        return Repaired(jsontext.dumps(value), "tool-arguments-mended", "held raw line breaks or tabs")

    text = re.sub(r"^```\w*\s*", "", text)
    try:
        end = jsontext.end_of_document(text, 0)
    except (ValueError, LimitError):
        return None
    value = _parse(text[:end])
    if isinstance(value, dict) and _LEFTOVERS.fullmatch(text, end):
        return Repaired(jsontext.dumps(value), "tool-arguments-mended", "had a fence, a brace or a token around them")
    return None


def _parse(text: str) -> Any:
    """Raw control characters are allowed, and NaN is not. None if it does not parse."""
    try:
        jsontext.loads(text)  # for its limits
        return json.loads(text, strict=False, parse_constant=int)
    except (ValueError, LimitError):
        return None
