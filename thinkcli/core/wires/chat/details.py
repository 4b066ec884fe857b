"""Reasoning that Chat Completions carries as items rather than as plain text."""

from typing import Any, NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.core.reply.deltas import Deltas

_TEXT_KEYS = ("text", "summary", "thinking", "content")


class _Item(NamedTuple):
    fields: Json
    pieces: list[str]
    deltas: Deltas


class ReasoningItems:
    """Streamed `reasoning_details` or `thinking_blocks`, joined into the items that the provider wants back."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self.changed = False

    def add(self, fragment: Json, whole: bool) -> tuple[str, bool]:
        """Returns the fragment's text, and whether it holds more than text."""
        self.changed = True
        text = fragment.get(_text_key(fragment))
        last = self._items[-1].fields if self._items and not whole else None
        more = True
        if last is None or _begins_another(last, fragment):
            self._items.append(_Item(dict(fragment), [], Deltas()))
        elif fragment.get("signature") or not last.keys() >= fragment.keys():
            last.update((name, value) for name, value in fragment.items() if value)
            if isinstance(text, str) and fragment.get("signature") and text == "".join(self._items[-1].pieces):
                return "", True  # LiteLLM repeats the whole text beside the signature
        else:
            more = False
        if not isinstance(text, str):  # a list of parts comes whole, and goes back as it is
            return text_in(text), more
        item = self._items[-1]
        if text:
            item.pieces.append(item.deltas.add(text))
        return text, more

    def items(self) -> list[Json]:
        self.changed = False
        items = []
        for fields, pieces, deltas in self._items:
            pieces.append(deltas.release())
            text = "".join(pieces)
            items.append(fields | {_text_key(fields): text} if text else dict(fields))
        return items


def text_in(value: Any) -> str:
    """The text of a string, a part, or a list of either."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "".join(map(text_in, value))
    if isinstance(value, dict):
        return text_in(value.get(_text_key(value)))
    return ""


def _begins_another(last: Json, fragment: Json) -> bool:
    if "data" in fragment or "data" in last:
        return True
    if last.get("type") == "thinking" and last.get("signature"):
        return True  # LiteLLM's blocks have no index, and each ends with its signature
    return last.get("type") != fragment.get("type") or last.get("index") != fragment.get("index")


def _text_key(item: Json) -> str:
    for key in _TEXT_KEYS:
        if item.get(key):
            return key
    return "thinking" if "thinking" in item else "text"
