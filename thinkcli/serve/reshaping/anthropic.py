"""Change the shape of an Anthropic Messages reply."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_key, as_list, as_object, as_text, without_none

_TEXT_FIELDS = ("text", "thinking", "signature")
"""The fields of a block that stream as text, each in deltas that are named after it."""
_ENDING_FIELDS = ("stop_reason", "stop_sequence")


def whole_of(events: list[Json]) -> Json:
    message: Json = {"type": "message", "role": "assistant", "stop_reason": None}
    events_by_block: dict[int | str | None, list[Json]] = {}
    for event in events:
        kind = as_text(event.get("type"))
        if "error" in event:
            return event
        if kind == "message_start":
            message |= as_object(event.get("message"))
        elif kind == "message_delta":
            usage = as_object(message.get("usage")) | without_none(as_object(event.get("usage")))
            message |= as_object(event.get("delta")) | {"usage": usage}
        elif kind.startswith("content_block_"):
            events_by_block.setdefault(as_key(event.get("index")), []).append(event)
    return message | {"content": [*as_list(message.get("content")), *map(_block_of, events_by_block.values())]}


def events_of(whole: Json) -> list[Json]:
    events: list[Json] = [{"type": "message_start", "message": whole | dict.fromkeys(_ENDING_FIELDS) | {"content": []}}]
    for index, block in enumerate(map(as_object, as_list(whole.get("content")))):
        texts = {name: block[name] for name in _TEXT_FIELDS if isinstance(block.get(name), str)}
        opening = block | dict.fromkeys(texts, "")
        deltas = [{"type": f"{name}_delta", name: text} for name, text in texts.items()]
        if "input" in block:
            opening["input"] = {}
            deltas.append({"type": "input_json_delta", "partial_json": jsontext.dumps(block["input"])})
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {name: whole.get(name) for name in _ENDING_FIELDS}
    usage = as_object(whole.get("usage"))
    return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]


def _block_of(events: list[Json]) -> Json:
    block = dict(as_object(events[0].get("content_block")))
    deltas = [as_object(event.get("delta")) for event in events]
    for name in _TEXT_FIELDS:
        if any(name in delta for delta in deltas):
            block[name] = "".join(as_text(fields.get(name)) for fields in (block, *deltas))
    citations = [delta["citation"] for delta in deltas if "citation" in delta]
    if citations:
        block["citations"] = citations
    arguments = "".join(as_text(delta.get("partial_json")) for delta in deltas)
    if arguments:
        block["input"] = jsontext.loads(arguments) if jsontext.is_valid(arguments) else arguments
    return block
