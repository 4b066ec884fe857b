"""JSON text in and out."""

import json
import re
from typing import Any

import msgspec

from thinkcli.core.limits import MAX_NESTING, LimitError

Json = dict[str, Any]

_decode = msgspec.json.Decoder().decode
_lenient = json.JSONDecoder(strict=False)
_TOO_DEEP = f"JSON is nested more than {MAX_NESTING} levels deep"
# Legal inside a JSON string, yet a terminal obeys the first range and UTF-8 cannot hold the second.
_UNPRINTABLE = "[\x7f-\x9f\ud800-\udfff]"


def loads(text: str, strict: bool = False) -> Any:
    """Parse one document; if `strict`, refuse NaN and raw control characters. Raises ValueError or LimitError."""
    try:
        try:
            value = _decode(text)
        except (msgspec.DecodeError, UnicodeError):
            # Hosts send what msgspec refuses: NaN, and half a surrogate pair in each of two deltas.
            value = json.loads(text, parse_constant=int) if strict else _lenient.decode(text)
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None
    if len(text) > 2 * MAX_NESTING and text.count("[") + text.count("{") > MAX_NESTING:
        _check_nesting(value)
    return value


def end_of_document(text: str, start: int) -> int:
    """Where the document that begins at `start` ends. Raises ValueError or LimitError."""
    try:
        return _lenient.raw_decode(text, start)[1]
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None


def dumps(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=msgspec.to_builtins)
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", text)


def as_object(value: Any) -> Json:
    """`value` if it is a JSON object, else an empty one: hosts send null, and worse, for absent objects."""
    return value if isinstance(value, dict) else {}


def as_count(value: Any) -> int | None:
    """Some gateways write 12 as 12.0 or "12"."""
    if value is None or type(value) is int:
        return value
    return int(float(value)) if re.fullmatch(r"\d{1,15}(\.0+)?", str(value)) else None


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)]
        if not nested:
            return
        level = [child for children in nested for child in children]
    raise LimitError(_TOO_DEEP)
