"""OpenAI Responses, used statelessly: each request carries the whole conversation."""

from collections.abc import Iterator
from typing import Any

from thinkcli.core import paths, wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import FinishReason, Message, Part, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.rules import Rules
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.failures import read as read_failure

FINISHES: dict[str, FinishReason] = {
    "completed": "stop",
    "max_output_tokens": "length",
    "max_messages": "length",
    "reasoning_deadline_exceeded": "length",
    "content_filter": "filtered",
    "cancelled": "cancelled",
}
_SAME_NAME = (
    *("temperature", "top_p", "parallel_tool_calls", "store", "metadata", "user", "service_tier"),
    *("prompt_cache_key", "safety_identifier", "reasoning"),
)
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_REASONING_DELTAS = {
    "response.reasoning_summary_text.delta": ("summary",),
    "response.reasoning_text.delta": ("reasoning_text",),
    "response.reasoning.delta": ("reasoning_text",),
}

headers = wires.bearer


def path(stream: bool) -> str:
    return "/responses"


def encode(model: str, messages: list[Message], fields: Json, stream: bool, rules: Rules) -> Json:
    fields.pop("stream_options", None)
    body: Json = {"model": model, "input": [item for message in messages for item in _items(message, rules)]}
    body |= wires.take(fields, {name: name for name in _SAME_NAME} | {"max_tokens": "max_output_tokens"})
    if functions := wires.take_functions(fields):
        # Unlike Chat Completions, this wire is strict unless told otherwise.
        body["tools"] = [{"type": "function", "strict": False, **function} for function in functions]
        if choice := fields.pop("tool_choice", None):
            name = wires.chosen_tool(choice)
            body["tool_choice"] = {"type": "function", "name": name} if name else choice
    if wanted := fields.pop("response_format", None):
        body["text"] = {"format": {"type": wanted.get("type"), **as_object(wanted.get("json_schema"))}}
    return body | {"stream": stream}


def _items(message: Message, rules: Rules) -> Iterator[Json]:
    if message.role in ("system", "user"):
        yield {"type": "message", "role": message.role, "content": list(map(_input_part, message.parts))}
        return
    for part in message.parts:
        if isinstance(part, Reasoning):
            if part.native and part.native.get("type") == "reasoning":
                yield part.native
            elif rules.history.unsigned and part.text:
                yield {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": part.text}]}
        elif isinstance(part, ToolCall):
            call = {"type": "function_call", "call_id": part.id, "name": part.name}
            yield call | {"arguments": part.raw_arguments or "{}"} | _identity(part.native)
        elif isinstance(part, ToolResult):
            yield {"type": "function_call_output", "call_id": part.call_id, "output": part.text}
        elif isinstance(part, Text) and part.text:
            item: Json = {"type": "message", "role": "assistant", "content": part.text}
            if identity := _identity(part.native):
                content = [{"type": "output_text", "text": part.text, "annotations": []}]
                item |= {"content": content, "status": "completed", **identity}
            yield item


def _identity(item: Json | None) -> Json:
    """A reasoning item is refused unless the item that followed it comes back under its own id."""
    return {key: item[key] for key in ("id", "phase") if item and item.get(key)}


def _input_part(part: Part) -> Json:
    if isinstance(content := wires.portable(part), Text):
        return {"type": "input_text", "text": content.text}
    return {"type": "input_image", "image_url": content.url, "detail": content.detail or "auto"}


class WireDecoder(wires.Decoder):
    """Text comes up to four times: in deltas, a `done` event, the finished item and the response. The first counts."""

    def __init__(self, reply: Assembler) -> None:
        super().__init__(reply)
        self._heard: set[tuple[str, Any]] = set()
        self._finished: set[tuple[str, Any]] = set()
        self._section: tuple[Any, Any] | None = None

    def decode(self, event: Json) -> None:
        kind = event.get("type")
        key = event.get("output_index", event.get("item_id"))
        if kind == "response.output_text.delta":
            self._say(event.get("delta"), key)
        elif kind == "response.output_text.done":
            if self._is_new("message", key, event.get("item_id")):
                self._say(event.get("text"), key)
        elif kind == "response.refusal.delta":
            self._say(event.get("delta"), key)
            self.reply.finish("content_filter", FINISHES)
        elif kind in _REASONING_DELTAS:
            self._think(event.get("delta"), _REASONING_DELTAS[kind], key, event.get("summary_index"))
        elif kind == "response.function_call_arguments.delta":
            self.reply.calls.arguments(self.reply.calls.get(key), event.get("delta"))
        elif kind == "response.function_call_arguments.done":
            self._whole_arguments(key, event.get("arguments"))
        elif kind in ("response.output_item.added", "response.output_item.done"):
            item = event["item"]
            key = item.get("id") if key is None else key
            if kind.endswith("done"):
                self._item(item, key, self._is_new(item.get("type"), key, item.get("id")))
            elif item.get("type") == "function_call":
                self.reply.calls.name(self.reply.calls.get(key), item.get("call_id"), item.get("name"))
        elif kind in _ENDINGS:
            self._response(as_object(event.get("response")), kind.removeprefix("response."))
        elif "output" in event:
            self._response(event, "completed")

    def _is_new(self, kind: Any, key: Any, item_id: Any) -> bool:
        return self._heard.isdisjoint([(kind, key), (kind, item_id), (kind, None)])

    def _say(self, text: Any, key: Any) -> None:
        if text:
            self._heard.add(("message", key))
            self.reply.text.answer(text)

    def _whole_arguments(self, key: Any, arguments: Any) -> None:
        if not (call := self.reply.calls.get(key)).text.tell():
            self.reply.calls.arguments(call, wires.arguments_text(arguments))

    def _think(self, text: Any, source: tuple[str], key: Any, section: Any) -> None:
        if not text:
            return
        self._heard.add(("reasoning", key))
        if self._section and self._section[0] == key and self._section[1] != section:
            self.reply.text.reasoning("\n\n", source, key)
        self._section = (key, section)
        self.reply.text.reasoning(text, source, key)

    def _item(self, item: Json, key: Any, new: bool) -> None:
        kind = item.get("type", "")
        self._finished |= {(kind, key), (kind, item.get("id"))}
        if kind == "function_call":
            call = self.reply.calls.get(key)
            call.native = _identity(item) or None
            self.reply.calls.name(call, item.get("call_id"), item.get("name"))
            self._whole_arguments(key, item.get("arguments"))
        elif kind == "reasoning":
            for source, name in (("summary", "summary"), ("reasoning_text", "content")):
                for section, part in enumerate(self.objects(item.get(name)) if new else []):
                    self._think(part.get("text"), (source,), key, section)
            self.reply.text.seal(item, kind, key)
        elif kind == "message":
            for part in self.objects(item.get("content")):
                if new:
                    self._say(part.get("text") or part.get("refusal"), key)
                if part.get("refusal"):
                    self.reply.finish("content_filter", FINISHES)
            if identity := _identity(item):
                self.reply.text.seal_answer(identity)

    def _response(self, response: Json, implied_status: str) -> None:
        self.reply.ended = True
        # Gateways renumber and rename items here, so go by each call's id, and by which kinds of text have come.
        heard = {kind for kind, _ in self._heard}
        call_keys = {call.id: key for key, call in self.reply.calls.by_key.items()}
        for position, item in enumerate(self.objects(response.get("output"))):
            kind = item.get("type")
            key = call_keys.get(item.get("call_id", ""), object()) if kind == "function_call" else position
            if self._finished.isdisjoint([(kind, key), (kind, item.get("id") or key)]):
                self._item(item, key, new=kind not in heard)
        usage = as_object(response.get("usage"))
        self.reply.usage(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            reasoning_tokens=paths.get(usage, "output_tokens_details.reasoning_tokens"),
        )
        if error := response.get("error"):
            self.reply.fail(read_failure(error))
        reason = paths.get(response, "incomplete_details.reason") or response.get("status") or implied_status
        self.reply.finish(reason, FINISHES)
