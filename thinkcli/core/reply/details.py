"""Reasoning that Chat Completions carries as items rather than as plain text."""

from io import StringIO
from typing import Any

from thinkcli.core.jsontext import Json
from thinkcli.core.reply.deltas import Deltas

_TEXT_KEYS = ("text", "summary", "thinking", "content")


class Details:
    """Streamed `reasoning_details`, joined into the items that the host wants back."""

    def __init__(self) -> None:
        self._items: list[tuple[Json, StringIO, Deltas]] = []

    def add(self, fragment: Json, whole: bool) -> str:
        """Returns the fragment's text."""
        text = fragment.get(_text_key(fragment))
        last = self._items[-1][0] if self._items and not whole else None
        if last is None or "data" in fragment or "data" in last or _identity(last) != _identity(fragment):
            self._items.append((dict(fragment), StringIO(), Deltas()))
        elif fragment.get("signature") or not last.keys() >= fragment.keys():
            last.update((name, value) for name, value in fragment.items() if value)
        _, joined, deltas = self._items[-1]
        if not isinstance(text, str):  # a list of parts comes whole, and goes back as it is
            return text_in(text)
        joined.write(deltas.add(text) if text else "")
        return text

    def items(self) -> list[Json]:
        texts = (joined.getvalue() + deltas.release() for _, joined, deltas in self._items)
        return [
            item | {_text_key(item): text} if text else item
            for (item, *_), text in zip(self._items, texts, strict=True)
        ]


def _text_key(item: Json) -> str:
    for key in _TEXT_KEYS:
        if item.get(key):
            return key
    return "text"


def text_in(value: Any) -> str:
    """The text of a string, a part, or a list of either."""
    if isinstance(value, list):
        return "".join(map(text_in, value))
    if isinstance(value, dict):
        return text_in(value.get(_text_key(value)))
    return value if isinstance(value, str) else ""


def _identity(item: Json) -> tuple[Any, Any]:
    return item.get("type"), item.get("index")
