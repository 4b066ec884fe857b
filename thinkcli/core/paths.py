"""Dotted paths into JSON values, such as `thinking.type` and `tools.*.function.strict`."""

from collections.abc import Container, Iterator
from copy import deepcopy
from typing import Any

from thinkcli.core.jsontext import Json


def find(value: Any, path: str) -> Iterator[tuple[Any, Any]]:
    """The container and key of each place that `path` names. A list takes a position, or `*` for all."""
    step, _, rest = path.partition(".")
    keys: list[Any] = []
    if isinstance(value, dict) and step in value:
        keys = [step]
    elif isinstance(value, list):
        keys = [position for position in range(len(value)) if step in ("*", str(position))]
    for key in keys:
        if rest:
            yield from find(value[key], rest)
        else:
            yield value, key


def get(value: Any, path: str, default: Any = None) -> Any:
    return next((holder[key] for holder, key in find(value, path)), default)


def pop(value: Json, path: str) -> Any:
    """Remove what `path` names, and any object that this leaves empty. Objects on the way are copied, not changed."""
    step, _, rest = path.partition(".")
    if not rest:
        return value.pop(step, None)
    if not isinstance(value.get(step), dict):
        return None
    child = dict(value[step])
    found = pop(child, rest)
    if child:
        value[step] = child
    else:
        del value[step]
    return found


def nest(path: str, value: Any) -> Json:
    """The smallest object that holds `value` at `path`."""
    step, _, rest = path.partition(".")
    return {step: nest(rest, value) if rest else value}


def leaves(value: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The path and value of everything in `value` that is not a filled object."""
    for key, child in value.items():
        if isinstance(child, dict) and child:
            yield from leaves(child, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", child


def merge(base: Json, *overlays: Json, whole: Container[str] = ()) -> Json:
    """Lay objects over `base` key by key, changing none of them. Objects under a key in `whole` are replaced."""
    merged = dict(base)
    for overlay in overlays:
        for key, value in overlay.items():
            if isinstance(value, dict) and isinstance(merged.get(key), dict) and key not in whole:
                merged[key] = merge(merged[key], value, whole=whole)
            else:
                merged[key] = deepcopy(value) if isinstance(value, dict | list) else value
    return merged
