"""Join the fragments of reasoning that Chat Completions streams as lists of items, not as plain text."""

from typing import Any, NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.core.reply.deltas import Deltas

_TEXT_KEYS = ("text", "summary", "thinking", "content")


class _Item(NamedTuple):
    """One item being joined: its fields, and the pieces of its text so far."""

    fields: Json
    pieces: list[str]
    deltas: Deltas


class ReasoningItems:
    """Joins streamed `reasoning_details` or `thinking_blocks` into the items that the provider wants back."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self.changed = False
        """Whether a fragment was added since the last call to `joined`."""

    def add(self, fragment: Json, whole: bool) -> tuple[str, bool]:
        """Add a fragment, or with `whole` a complete item. Return its text, and whether it adds more than text."""
        self.changed = True
        text = fragment.get(_text_key(fragment))
        signature = fragment.get("signature")
        more_than_text = True
        if whole or not self._items or _begins_another(self._items[-1].fields, fragment):
            item = _Item(dict(fragment), [], Deltas())
            self._items.append(item)
        else:
            item = self._items[-1]
            has_new_fields = not fragment.keys() <= item.fields.keys()
            if signature or has_new_fields:
                item.fields.update((name, value) for name, value in fragment.items() if value)
            else:
                more_than_text = False
            if signature and text == "".join(item.pieces):
                return "", True  # LiteLLM repeats the whole text beside the signature

        if not isinstance(text, str):  # a list of parts is never split, and is sent back as it came
            return text_in(text), more_than_text
        if text:
            item.pieces.append(item.deltas.add(text))
        return text, more_than_text

    def joined(self) -> list[Json]:
        """Return the items so far, each with its whole text."""
        self.changed = False
        items = []
        for fields, pieces, deltas in self._items:
            pieces.append(deltas.release())
            text = "".join(pieces)
            item = dict(fields)
            if text:
                item[_text_key(fields)] = text
            items.append(item)
        return items


def text_in(value: Any) -> str:
    """Return the text of a string, a part, or a list of either."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "".join(map(text_in, value))
    if isinstance(value, dict):
        return text_in(value.get(_text_key(value)))
    return ""


def _begins_another(last: Json, fragment: Json) -> bool:
    """Whether a fragment starts a new item, given the fields of the last one."""
    if "data" in fragment or "data" in last:
        return True  # an encrypted item comes in one piece
    if last.get("type") == "thinking" and last.get("signature"):
        return True  # LiteLLM's blocks have no index, and each ends with its signature
    return last.get("type") != fragment.get("type") or last.get("index") != fragment.get("index")


def _text_key(item: Json) -> str:
    """Return the key under which an item holds its text."""
    for key in _TEXT_KEYS:
        if item.get(key):
            return key
    return "thinking" if "thinking" in item else "text"
