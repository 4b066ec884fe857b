"""Parse and write JSON within the size limits, and safely read values whose types a provider chose."""

import json
import re
from collections.abc import Container, Mapping
from typing import Any

import msgspec

from thinkcli.core.errors import WrongTypeError
from thinkcli.core.limits import MAX_CONTAINERS, MAX_NESTING, LimitError

Json = dict[str, Any]

_decode = msgspec.json.Decoder().decode
encode_strictly = msgspec.json.Encoder().encode
"""Write compact JSON. Raises UnicodeError for half a surrogate pair."""
_lenient = json.JSONDecoder(strict=False)
_STRING = r'(?s)"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_TOO_DEEP = f"JSON is nested more than {MAX_NESTING} levels deep"
# Legal inside a JSON string, but a terminal treats the first range as controls, and UTF-8 cannot encode the second.
_UNPRINTABLE = "[\x7f-\x9f\ud800-\udfff]"


def loads(text: str, strict: bool = False) -> Any:
    """Parse one document; if `strict`, refuse NaN and raw control characters. Raises ValueError or LimitError."""
    # Each level of nesting takes two characters, so short text cannot break a limit.
    containers = _count_containers(text) if len(text) > 2 * MAX_NESTING else 0
    try:
        try:
            value = _decode(text)
        except (msgspec.DecodeError, UnicodeError):
            # Providers send what msgspec refuses: NaN, and half a surrogate pair in each of two deltas.
            value = json.loads(text, parse_constant=int) if strict else _lenient.decode(text)
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None
    if containers > MAX_NESTING:
        _check_nesting(value)
    return value


def is_valid(text: str) -> bool:
    """Whether `text` is one strictly valid JSON document, within the limits."""
    try:
        loads(text, strict=True)
    except (ValueError, LimitError):
        return False
    return True


def end_of_document(text: str, start: int) -> int:
    """Return the index after the JSON document that begins at `start`. Raises ValueError or LimitError."""
    if start == 0:  # a caller that walks through several documents pays for the count only once
        _count_containers(text)
    try:
        return _lenient.raw_decode(text, start)[1]
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None


def dumps(value: Any, indent: int | None = None) -> str:
    """Write JSON for people and files. Non-ASCII text is kept, except characters that are unsafe to print."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=msgspec.to_builtins)
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", text)


def encode(value: Any) -> bytes:
    """Write compact JSON for the network."""
    try:
        return encode_strictly(value)
    except UnicodeError:  # half a surrogate pair can only be written as an escape
        return dumps(value).encode()


def from_python(value: Any) -> Any:
    """Convert a caller's value to plain JSON data. This includes the official SDKs' pydantic objects."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {key: from_python(child) for key, child in value.items()}
    if isinstance(value, (list, tuple)):
        return [from_python(child) for child in value]
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    raise WrongTypeError(f"Expected JSON data or an SDK's object, and got {type(value).__name__}.")


def as_object(value: Any) -> Json:
    """`value` if it is a JSON object, else an empty one: providers send null, and worse, for absent objects."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """`value` if it is a list, else an empty list."""
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    """`value` if it is a string, else an empty string."""
    return value if isinstance(value, str) else ""


def as_key(value: Any) -> int | str | None:
    """`value` if it can be an index or an id, else None."""
    return value if isinstance(value, (int, str)) else None


def as_count(value: Any) -> int | None:
    """`value` as a count of zero or more, else None. Some gateways write 12 as 12.0 or "12"."""
    if value is None:
        return None
    if type(value) is int:
        return value if 0 <= value < 10**15 else None
    if re.fullmatch(r"\d{1,15}(\.0+)?", str(value)):
        return int(float(value))
    return None


def without_none(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def _count_containers(text: str) -> int:
    """Return an upper bound on the objects and lists in `text`. Raises LimitError if there are too many."""
    containers = text.count("[") + text.count("{")
    if containers > MAX_CONTAINERS:  # count again without the brackets inside strings, which is slower
        structure = re.sub(_STRING, "", text)
        containers = structure.count("[") + structure.count("{")
    if containers > MAX_CONTAINERS:
        raise LimitError(f"one JSON document has more than {MAX_CONTAINERS:,} objects and lists")
    return containers


def _check_nesting(value: Any) -> None:
    """Raise LimitError if `value` is nested too deeply. This goes level by level, to avoid recursion."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        below: list[Any] = []
        for item in level:
            if type(item) is dict:
                below += item.values()
            elif type(item) is list:
                below += item
        if not below:
            return
        level = below
    raise LimitError(_TOO_DEEP)


def without(value: Json, names: Container[str]) -> Json:
    """Return a copy of an object that lacks the given keys."""
    return {name: child for name, child in value.items() if name not in names}
