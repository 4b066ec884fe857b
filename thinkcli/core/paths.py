"""Dotted paths into JSON values, such as `thinking.type` and `tools.*.function.strict`."""

from collections.abc import Container, Iterator
from copy import deepcopy
from typing import Any

from thinkcli.core.jsontext import Json


def find(value: Any, path: str) -> Iterator[tuple[Any, Any]]:
    """Yield the container and key of each value that `path` names. In a list, a step is an index, or `*` for all."""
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
    """Return the first value that `path` names, or `default`."""
    for container, key in find(value, path):
        return container[key]
    return default


def pop(value: Json, path: str) -> Any:
    """Remove and return the value at `path`, or None, and drop any object that this leaves empty.

    Only `value` itself is changed. The objects below it are replaced by copies.
    """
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
    """Build the smallest object that holds `value` at `path`."""
    step, _, rest = path.partition(".")
    return {step: nest(rest, value) if rest else value}


def leaves(value: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and value of each leaf of `value`. Lists and empty objects count as leaves."""
    for key, child in value.items():
        if isinstance(child, dict) and child:
            yield from leaves(child, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", child


def merge(base: Json, *overlays: Json, whole: Container[str] = ()) -> Json:
    """Return `base` with each overlay merged into it in turn, key by key at every depth. No argument is changed.

    An object under a key that is in `whole` is replaced instead of merged.
    """
    merged = dict(base)
    for overlay in overlays:
        for key, value in overlay.items():
            both_objects = isinstance(value, dict) and isinstance(merged.get(key), dict)
            if both_objects and key not in whole:
                merged[key] = merge(merged[key], value, whole=whole)
            elif isinstance(value, dict | list):
                merged[key] = deepcopy(value)
            else:
                merged[key] = value
    return merged
