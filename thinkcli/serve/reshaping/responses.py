"""Change the shape of a Responses reply."""

from typing import NamedTuple

from thinkcli.core.jsontext import Json, as_list, as_object, as_text, without


class _PartKind(NamedTuple):
    """Where an item keeps one type of part, and the names of the events that stream it."""

    field: str
    index_name: str
    part_event: str
    text_event: str


_PART_KINDS = {
    "summary_text": _PartKind(
        "summary", "summary_index", "response.reasoning_summary_part", "response.reasoning_summary_text"
    ),
    "reasoning_text": _PartKind("content", "content_index", "response.content_part", "response.reasoning_text"),
    "output_text": _PartKind("content", "content_index", "response.content_part", "response.output_text"),
}
_ARGUMENTS = "response.function_call_arguments"


def whole_of(events: list[Json]) -> Json:
    """Return the response that the stream ends with. If that has no output, the output is taken from the events."""
    response: Json = {"object": "response"}
    for event in events:
        response |= as_object(event.get("response"))
        if event.get("type") == "error" or "error" in event:
            error = event.get("error") or without(event, ("type", "sequence_number"))
            response |= {"status": "failed", "error": error}
    return response | {"output": response.get("output") or _streamed_items(events)}


def events_of(whole: Json) -> list[Json]:
    opening: Json = whole | {"status": "in_progress", "output": [], "usage": None, "error": None}
    events: list[Json] = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(map(as_object, as_list(whole.get("output")))):
        events += [event | {"output_index": index} for event in _events_of_item(item)]
    ending = whole["status"] if whole.get("status") in ("failed", "incomplete") else "completed"
    events.append({"type": f"response.{ending}", "response": whole})
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _streamed_items(events: list[Json]) -> list[Json]:
    """Return the finished items, and then as much of an unfinished one as has come."""
    items = []
    unfinished: list[Json] = []
    for event in events:
        unfinished.append(event)
        if event.get("type") == "response.output_item.done":
            items.append(as_object(event.get("item")))
            unfinished = []

    item: Json = {}
    for event in unfinished:
        item |= as_object(event.get("item"))
    for name, kind in _PART_KINDS.items():
        text = _joined_deltas(unfinished, kind.text_event)
        if text:
            item[kind.field] = [{"type": name, "text": text}]
    arguments = _joined_deltas(unfinished, _ARGUMENTS)
    if arguments:
        item["arguments"] = arguments
    return [*items, {"type": "message"} | item] if item else items


def _joined_deltas(events: list[Json], name: str) -> str:
    return "".join(as_text(event.get("delta")) for event in events if event.get("type") == f"{name}.delta")


def _events_of_item(item: Json) -> list[Json]:
    opening = dict(item)
    inner: list[Json] = []
    for field in ("summary", "content"):
        for index, part in enumerate(map(as_object, as_list(item.get(field)))):
            opening[field] = []
            inner += _events_of_part(part, index)
    if item.get("type") == "function_call":
        opening["arguments"] = ""
        inner.append({"type": f"{_ARGUMENTS}.delta", "delta": item.get("arguments")})
        inner.append({"type": f"{_ARGUMENTS}.done", "arguments": item.get("arguments")})
    return [
        {"type": "response.output_item.added", "item": opening},
        *(event | {"item_id": item.get("id")} for event in inner),
        {"type": "response.output_item.done", "item": item},
    ]


def _events_of_part(part: Json, index: int) -> list[Json]:
    kind = _PART_KINDS.get(as_text(part.get("type")))
    if kind is None:
        event = {"part": part, "content_index": index}
        return [event | {"type": f"response.content_part.{step}"} for step in ("added", "done")]
    events: list[Json] = [
        {"type": f"{kind.part_event}.added", "part": part | {"text": ""}},
        {"type": f"{kind.text_event}.delta", "delta": part.get("text")},
        {"type": f"{kind.text_event}.done", "text": part.get("text")},
        {"type": f"{kind.part_event}.done", "part": part},
    ]
    return [event | {kind.index_name: index} for event in events]
