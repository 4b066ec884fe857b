"""Change the shape of a Chat Completions reply."""

from itertools import groupby
from typing import Any

from thinkcli.core.jsontext import Json, as_key, as_list, as_object, without, without_none
from thinkcli.core.reply.deltas import Deltas
from thinkcli.core.wires.chat.details import ReasoningItems

_SAID_ONCE = ("role", "id", "type", "name")
"""The fields whose text a stream may repeat. Any other text adds up."""
_LISTS_OF_REASONING = ("reasoning_details", "thinking_blocks")


def whole_of(events: list[Json]) -> Json:
    whole: Json = {}
    pieces_by_choice: dict[int | str, list[Json]] = {}
    for event in events:
        whole |= without_none(event)
        for piece in map(as_object, as_list(event.get("choices"))):
            pieces_by_choice.setdefault(as_key(piece.get("index")) or 0, []).append(piece)
    return whole | {"object": "chat.completion", "choices": list(map(_choice_of, pieces_by_choice.values()))}


def events_of(whole: Json) -> list[Json]:
    envelope = without(whole, ("usage",)) | {"object": "chat.completion.chunk"}
    deltas = []
    endings: list[Json] = []
    for choice in map(as_object, as_list(whole.get("choices"))):
        delta = dict(as_object(choice.get("message")))
        if delta.get("tool_calls"):
            calls = map(as_object, as_list(delta["tool_calls"]))
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        deltas.append({"index": choice.get("index", 0), "delta": delta, "finish_reason": None})
        endings.append(without(choice, ("message",)) | {"delta": {}})
    return [envelope | {"choices": deltas}, whole | envelope | {"choices": endings}]


def _choice_of(pieces: list[Json]) -> Json:
    choice: Json = {"index": 0, "finish_reason": None}
    for piece in pieces:
        choice |= without_none(without(piece, ("delta",)))
    streamed = _joined_objects([as_object(piece.get("delta")) for piece in pieces])
    repeated = as_object(choice.get("message"))  # some streams end with the whole message
    message = {"role": "assistant", "content": None} | streamed | repeated
    message |= {name: value for name, value in streamed.items() if value}
    if any(piece.get("logprobs") for piece in pieces):
        choice["logprobs"] = _joined_objects([as_object(piece.get("logprobs")) for piece in pieces])
    return choice | {"message": message}


def _joined_objects(objects: list[Json]) -> Json:
    names = dict.fromkeys(name for fields in objects for name in fields)
    return {name: _joined(name, [fields[name] for fields in objects if name in fields]) for name in names}


def _joined(name: str, values: list[Any]) -> Any:
    """Join all that one field has held in a stream."""
    pieces = [value for value in values if value]
    if not pieces:
        return values[0]
    if name in _SAID_ONCE:
        return pieces[0]
    if all(isinstance(piece, str) for piece in pieces):
        deltas = Deltas()
        return "".join(map(deltas.add, pieces)) + deltas.release()
    if all(isinstance(piece, dict) for piece in pieces):
        return _joined_objects(pieces)
    if not any(isinstance(piece, list) for piece in pieces):
        return pieces[-1]

    items: list[Any] = []
    for piece in pieces:
        items += [{"type": "text", "text": piece}] if isinstance(piece, str) else as_list(piece)
    if not all(isinstance(item, dict) for item in items):
        return items
    if name == "tool_calls":
        return _joined_calls(items)
    if name in _LISTS_OF_REASONING:
        return _joined_reasoning(items)
    if name in ("content", "thinking") and all("type" in item for item in items):
        return [_joined_objects(list(run)) for _, run in groupby(items, lambda item: item["type"])]
    return items


def _joined_calls(fragments: list[Json]) -> list[Json]:
    """Join the fragments of tool calls. A new id begins a new call, also under an index that is in use."""
    calls: list[list[Json]] = []
    open_calls: dict[int | str | None, list[Json]] = {}
    for fragment in fragments:
        index = as_key(fragment.get("index"))
        call = open_calls.get(index)
        if call is None or (fragment.get("id") and call[0].get("id") not in (None, "", fragment["id"])):
            call = open_calls[index] = []
            calls.append(call)
        call.append(without(fragment, ("index",)))
    return list(map(_joined_objects, calls))


def _joined_reasoning(fragments: list[Json]) -> list[Json]:
    items = ReasoningItems()
    for fragment in fragments:
        items.add(fragment, whole=False)
    return items.joined()
