"""Read a Responses response.

The same text comes up to four times: in deltas, in a `done` event, in the finished item and in the final response.
Only its first appearance is used. An item's `key` is its `output_index`, or its id where an event has no index.
"""

from typing import Any

from thinkcli.core import paths
from thinkcli.core.jsontext import Json, as_key, as_list, as_object, as_text
from thinkcli.core.model.events import Cited, Logprobs
from thinkcli.core.model.messages import FinishReason, Opaque, WireOnly
from thinkcli.core.model.reply import Citation
from thinkcli.core.reply import failures
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.wires.common import custom_tools, places
from thinkcli.core.wires.common.decoder import Decoder, arguments_text, span_of
from thinkcli.core.wires.responses.names import WIRE

FINISHES: dict[str, FinishReason] = {
    "completed": "stop",
    "max_output_tokens": "length",
    "max_tokens": "length",
    "max_messages": "length",
    "reasoning_deadline_exceeded": "length",
    "content_filter": "filtered",
    "cancelled": "cancelled",
}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_REASONING_DELTAS = {
    "response.reasoning_summary_text.delta": ("summary",),
    "response.reasoning_text.delta": ("reasoning_text",),
    "response.reasoning.delta": ("reasoning_text",),
}
_CALLS = ("function_call", "custom_tool_call")
_CORE_ITEMS = ("message", "reasoning", *_CALLS)
_SENT_BACK = ("id", "phase", "namespace", "async", "caller")
"""The fields of a message or a call that the provider wants in the next request."""

_CORE_EVENTS = (
    *("response.created", "response.in_progress", "response.queued", "response.output_item.", "response.content_part."),
    *("response.output_text.", "response.refusal.", "response.reasoning", "response.function_call_arguments."),
    *("response.custom_tool_call_input.", "response.error", *_ENDINGS),
)
"""The prefixes of the events that an encoder writes by itself. All others are passed on whole."""
_CONSUMED_EVENT = frozenset(
    (
        *("type", "sequence_number", "item_id", "output_index", "content_index", "summary_index", "annotation_index"),
        *("delta", "text", "refusal", "arguments", "input", "name", "logprobs", "obfuscation"),
        *("response", "item", "part", "annotation"),
    )
)
_CONSUMED_RESPONSE = ("id", "object", "created_at", "completed_at", "model", "status", "error", "output", "usage")
_CONSUMED_ITEM = (
    *("id", "type", "role", "content", "summary", "encrypted_content"),
    *("call_id", "name", "namespace", "arguments", "input"),
)
_CONSUMED_PART = ("type", "text", "refusal", "annotations", "logprobs")


class ResponsesDecoder(Decoder):
    """Reads Responses events, or one whole response, into an assembler."""

    wire = WIRE

    def __init__(self, assembler: Assembler) -> None:
        super().__init__(assembler)
        # These two sets hold pairs of an item's type and its key or id.
        self._items_with_text: set[tuple[str, Any]] = set()
        self._finished_items: set[tuple[str, Any]] = set()
        self._commentary_keys: set[Any] = set()
        self._message_key: Any = None  # the message that the last text belonged to
        self._section: tuple[Any, Any] | None = None  # the item's key and the summary index of the last reasoning
        self._any_other_item = False  # an item of a type outside `_CORE_ITEMS` has come
        self._begun_ids: set[Any] = set()
        self._streams_logprobs = False

    def decode(self, event: Json) -> None:
        kind = as_text(event.get("type"))
        key = as_key(event.get("output_index", event.get("item_id")))
        if self.keeps_details:
            self._pass_on_event(kind, event)
        if kind == "response.output_text.delta":
            if self.refusing:
                self.set_refusing(False)
            self._add_text(event.get("delta"), key)
        elif kind in _REASONING_DELTAS:
            self._add_reasoning(event.get("delta"), _REASONING_DELTAS[kind], key, event.get("summary_index"))
        elif kind == "response.function_call_arguments.delta":
            self.calls.arguments(self.calls.get(key), event.get("delta"))
        elif kind == "response.output_text.done":
            if self._text_is_new("message", key, event.get("item_id")):
                self._add_text(event.get("text"), key)
        elif kind == "response.refusal.delta":
            self.set_refusing(True)
            self._add_text(event.get("delta"), key)
        elif kind == "response.function_call_arguments.done":
            self._confirm_arguments(key, event.get("arguments"))
        elif kind == "response.output_text.annotation.added":
            self._cite(as_object(event.get("annotation")))
        elif kind in ("response.output_item.added", "response.output_item.done"):
            item = self.expect_object(event.get("item"))
            if key is None:
                key = as_key(item.get("id"))
            if kind.endswith("added"):
                self._begun_ids.add(as_key(item.get("id")))
                self._begin_item(item, key)
            else:
                text_is_new = self._text_is_new(as_text(item.get("type")), key, item.get("id"))
                self._end_item(item, key, text_is_new)
        elif kind in _ENDINGS:
            self._read_response(as_object(event.get("response")), kind.removeprefix("response."))
        elif kind == "response.created":
            response = as_object(event.get("response"))
            self.assembler.identify(response.get("id"), response.get("model"))
            self.pass_on(places.RESPONSE, response, _CONSUMED_RESPONSE)
        elif "output" in event and not kind.startswith("response."):
            self._read_response(event, "completed")

    def _pass_on_event(self, kind: str, event: Json) -> None:
        if not kind.startswith("response."):
            return
        item_type = as_object(event.get("item")).get("type")
        if kind == "response.output_item.added" and item_type not in (*_CORE_ITEMS, None):
            self.text.new_message()  # the text so far goes before a hosted tool's item
            self.pass_on(places.WHOLE_EVENT, event)
        elif not kind.startswith(_CORE_EVENTS) and kind.replace(".", "_").isidentifier():
            self.pass_on(places.WHOLE_EVENT, event)
        elif not event.keys() <= _CONSUMED_EVENT:
            self.pass_on(kind, event, _CONSUMED_EVENT)
        if kind == "response.output_text.delta" and event.get("logprobs"):
            self._streams_logprobs = True
            self._add_logprobs(event["logprobs"])

    def _add_logprobs(self, tokens: Any) -> None:
        self.add_detail(Logprobs(WIRE, [as_object(token) for token in as_list(tokens)]))

    def _text_is_new(self, kind: str, key: Any, item_id: Any) -> bool:
        """Whether this item has had no text yet, under its key, under its id or without either."""
        return self._items_with_text.isdisjoint([(kind, key), (kind, as_key(item_id)), (kind, None)])

    def _add_text(self, text: Any, key: Any) -> None:
        if not text:
            return
        self._items_with_text.add(("message", key))
        if key != self._message_key:
            # Only a new index means a new message. Some gateways give each delta a new id.
            if type(key) is int and type(self._message_key) is int:
                self.text.new_message()
            self._message_key = key
        if key in self._commentary_keys:
            self.text.commentary(text, key)
        else:
            self.text.answer(text)

    def _add_reasoning(self, text: Any, source: tuple[str], key: Any, section: Any) -> None:
        if not text:
            return
        self._items_with_text.add(("reasoning", key))
        if self._section:
            last_key, last_section = self._section
            if key == last_key and section != last_section:
                self.text.reasoning("\n\n", source, key)  # between two paragraphs of one summary
        self._section = (key, section)
        self.text.reasoning(text, source, key)

    def _confirm_arguments(self, key: Any, arguments: Any) -> None:
        self.calls.confirm_arguments(self.calls.get(key), arguments_text(arguments))

    def _cite(self, annotation: Json) -> Citation:
        return self.assembler.cite(annotation.get("url"), annotation.get("title") or annotation.get("filename"))

    def _begin_item(self, item: Json, key: Any) -> None:
        if item.get("type") in _CALLS:
            self.calls.name(self.calls.get(key), item.get("call_id"), item.get("name"))
        elif item.get("phase") == "commentary":
            self._commentary_keys.add(key)

    def _end_item(self, item: Json, key: Any, text_is_new: bool) -> None:
        """Read a finished item. Its text is only used if it has not come before."""
        kind = as_text(item.get("type"))
        self._finished_items |= {(kind, key), (kind, as_key(item.get("id")))}
        if kind in _CALLS:
            self._end_call(item, key)
        elif kind == "reasoning":
            if text_is_new:
                self._read_reasoning_text(item, key)
            self.pass_on(places.REASONING, item, _CONSUMED_ITEM)
            for section in map(as_object, as_list(item.get("summary"))):
                self.pass_on(places.SUMMARY, section, _CONSUMED_PART)
            self.text.sign_reasoning(Opaque(WIRE, item), kind, key)
        elif kind == "message":
            self._end_message(item, key, text_is_new)
        elif kind:
            self._any_other_item = True
            is_media = kind == "image_generation_call"
            self.text.whole_part(WireOnly(WIRE, kind, item, "media" if is_media else "hosted-tool"))

    def _read_reasoning_text(self, item: Json, key: Any) -> None:
        for source, field in (("summary", "summary"), ("reasoning_text", "content")):
            for section, part in enumerate(self.expect_objects(item.get(field))):
                self._add_reasoning(part.get("text"), (source,), key, section)

    def _end_call(self, item: Json, key: Any) -> None:
        self._begin_item(item, key)
        call = self.calls.get(key)
        own_fields = _fields_to_send_back(item)
        if item["type"] == "custom_tool_call":
            own_fields["type"] = item["type"]
            self._confirm_arguments(key, custom_tools.as_arguments(as_text(item.get("input"))))
        else:
            self._confirm_arguments(key, item.get("arguments"))
        call.opaque = Opaque(WIRE, own_fields) if own_fields else None
        self.pass_on(places.call(call.position), item, _CONSUMED_ITEM)

    def _end_message(self, item: Json, key: Any, text_is_new: bool) -> None:
        parts = self.expect_objects(item.get("content"))
        if text_is_new:
            self._begin_item(item, key)
        for part in parts:
            if text_is_new or part.get("refusal"):
                self.set_refusing(bool(part.get("refusal")))
            if part.get("logprobs") and not self._streams_logprobs:
                self._add_logprobs(part["logprobs"])
            if text_is_new:
                self._add_text(part.get("text") or part.get("refusal"), key)
        own_fields = _fields_to_send_back(item)
        if own_fields:
            self.text.sign_answer(Opaque(WIRE, own_fields))

        self.pass_on(places.MESSAGE, item, (*_CONSUMED_ITEM, "phase"))
        for part in parts:
            self.pass_on(places.TEXT, part, _CONSUMED_PART)
            for annotation in self.expect_objects(part.get("annotations")):
                span = span_of(annotation)
                self.add_detail(
                    Cited(self._cite(annotation), as_text(part.get("text"))[span], span.start, WIRE, annotation)
                )

    def _read_response(self, response: Json, implied_status: str) -> None:
        """Read the final response. `implied_status` is used if it has no status of its own."""
        self.assembler.ended = True
        self.assembler.identify(response.get("id"), response.get("model"))
        self.pass_on(places.RESPONSE, response, _CONSUMED_RESPONSE)
        self._read_unseen_items(self.expect_objects(response.get("output")))

        usage = as_object(response.get("usage"))
        self.pass_on(places.USAGE, usage)
        self.assembler.usage(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            reasoning_tokens=paths.get(usage, "output_tokens_details.reasoning_tokens"),
            cached_tokens=paths.get(usage, "input_tokens_details.cached_tokens"),
            cache_write_tokens=paths.get(usage, "input_tokens_details.cache_write_tokens") or None,
        )
        self.assembler.cost(usage.get("cost"))
        failure = failures.find({"error": response.get("error")}, marked=False)
        if failure:
            self.assembler.fail(failure)
        reason = paths.get(response, "incomplete_details.reason") or response.get("status") or implied_status
        self.assembler.finish(reason, FINISHES)

    def _read_unseen_items(self, items: list[Json]) -> None:
        """Read the items of the final response that the stream did not finish.

        Gateways change items' indexes and ids here. So a call is matched by its call id, and text is used only if no
        item of its type has had any.
        """
        # Reading an item changes this state, so it is copied first.
        kinds_with_text = {kind for kind, _ in self._items_with_text}
        finished = set(self._finished_items)
        streamed_other_items = self._any_other_item
        call_keys = {call.id: key for key, call in self.calls.by_key.items()}

        for position, item in enumerate(items):
            kind = as_text(item.get("type"))
            was_begun = item.get("id") and as_key(item["id"]) in self._begun_ids
            if kind not in _CORE_ITEMS and streamed_other_items and not was_begun:
                continue
            key: Any = position
            if kind in _CALLS:
                key = call_keys.get(as_text(item.get("call_id")), object())  # a unique key makes a new call
            item_id = as_key(item.get("id")) or key
            if (kind, key) not in finished and (kind, item_id) not in finished:
                self._end_item(item, key, text_is_new=kind not in kinds_with_text)


def _fields_to_send_back(item: Json) -> Json:
    return {name: item[name] for name in _SENT_BACK if item.get(name)}
