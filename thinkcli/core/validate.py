"""Turn parsed TOML or JSON into typed values, with errors that a person can act on."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from thinkcli.core.errors import UsageError, did_you_mean

T = TypeVar("T")

_PLAIN_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table of keys",
}


def convert(data: Any, kind: type[T], source: str, under: str = "", known: Iterable[str] = ()) -> T:
    """Convert `data` to the type `kind`, or raise a UsageError that explains the mistake.

    The error names `source` and the faulty key, with `under` before it. For an unknown key, it suggests the nearest one
    among the keys of `kind` and `known`.
    """
    try:
        return msgspec.convert(data, kind, strict=False)
    except UnicodeEncodeError:
        raise UsageError(f"{source}: A name or a choice holds half of a surrogate pair, which is not text.") from None
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        key = (under + place.rstrip("`")).strip(".")
        raise UsageError(f"{source}: {_in_plain_words(problem, key, kind, known)}") from None


def _in_plain_words(problem: str, key: str, kind: type, known: Iterable[str]) -> str:
    """Reword one of msgspec's validation messages for a user."""
    keys, values = _vocabulary(kind)
    subject = f"'{key}'" if key else "it"

    unknown = re.fullmatch("Object contains unknown field `(.*)`", problem)
    if unknown:
        full_key = f"{key}.{unknown[1]}".strip(".")
        return f"unknown key '{full_key}'.{did_you_mean(unknown[1], [*keys, *known])}"
    invalid = re.fullmatch("Invalid enum value '(.*)'", problem)
    if invalid:
        return f"{subject} cannot be '{invalid[1]}'.{did_you_mean(invalid[1], values)}"
    missing = re.fullmatch("Object missing required field `(.*)`", problem)
    if missing:
        return f"{subject} needs the key '{missing[1]}'."
    expected = re.fullmatch(r"Expected `(.*?)`(?:, got .*|( .*))", problem)
    if expected:
        kinds = [_PLAIN_WORDS.get(name, name) for name in expected[1].split(" | ") if name != "null"]
        constraint = expected[2] or ""  # such as " >= 0"
        return f"{subject} must be {' or '.join(kinds)}{constraint}."
    return f"{subject}: {problem}." if key else f"{problem}."


def _vocabulary(kind: type) -> tuple[list[str], list[str]]:
    """Collect every key and every literal value that `kind` allows, at any depth."""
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
    values: list[str] = []
    for node in nodes:
        if isinstance(node, inspect.LiteralType):
            values += map(str, node.values)
    return keys, values
