"""Turn parsed TOML or JSON into typed values, with errors that a person can act on."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from thinkcli.core.errors import UsageError, did_you_mean

T = TypeVar("T")


def convert(data: Any, kind: type[T], source: str, under: str = "", known: Iterable[str] = ()) -> T:
    """`data` as `kind`. A mistake names `source`, the key (below `under`) and the nearest key of `kind` or `known`."""
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        key = (under + place.rstrip("`")).strip(".")
        keys, values = _vocabulary(kind)
        if found := re.fullmatch("Object contains unknown field `(.*)`", problem):
            problem = f"unknown key '{f'{key}.{found[1]}'.strip('.')}'.{did_you_mean(found[1], [*keys, *known])}"
        elif found := re.fullmatch("Invalid enum value '(.*)'", problem):
            problem = f"'{key}' cannot be '{found[1]}'.{did_you_mean(found[1], values)}"
        else:
            problem = f"'{key}': {problem}." if key else f"{problem}."
        raise UsageError(f"{source}: {problem}") from None


def _vocabulary(kind: type) -> tuple[list[str], list[str]]:
    from msgspec import inspect

    def walk(node: Any) -> Iterator[Any]:
        yield node
        for name in ("fields", "types"):
            for child in getattr(node, name, ()):
                yield from walk(child)
        for name in ("type", "item_type", "value_type"):
            if hasattr(node, name):
                yield from walk(getattr(node, name))

    nodes = list(walk(inspect.type_info(kind)))
    keys = [node.name for node in nodes if isinstance(node, inspect.Field)]
    return keys, [str(value) for node in nodes if isinstance(node, inspect.LiteralType) for value in node.values]
