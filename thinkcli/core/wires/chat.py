"""OpenAI Chat Completions, in every dialect."""

from collections.abc import Iterator
from typing import Any

from thinkcli.core import wires
from thinkcli.core.jsontext import Json, as_count, as_object
from thinkcli.core.model.messages import (
    INLINE,
    FinishReason,
    Image,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Verbatim,
    only,
)
from thinkcli.core.model.rules import HistoryRules, Rules
from thinkcli.core.reply import failures
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.details import Details, text_in
from thinkcli.core.reply.parts import CallDraft
from thinkcli.core.request.read import styled_call

FINISHES: dict[str, FinishReason] = {
    "stop": "stop",
    "eos": "stop",
    "tool_calls": "tool_calls",
    "function_call": "tool_calls",
    "length": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "filtered",
    "sensitive": "filtered",
    "eos_token": "stop",
    # Gateways let these through from Anthropic and Gemini.
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "STOP": "stop",
    "MAX_TOKENS": "length",
}
_TEXT_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
_DETAILS = "reasoning_details"
_DETAIL_TYPES = ("reasoning.text", "reasoning.summary", "reasoning.encrypted")
_REASONING_KEYS = frozenset((*_TEXT_FIELDS, _DETAILS))
_COMMON_KEYS = _REASONING_KEYS | {"content", "role", "name", "channel", "audio_content", "token_id", "tool_calls"}
_MAX_FALSE_STARTS = 100  # each costs a parse of the arguments so far

headers = wires.bearer


def path(stream: bool) -> str:
    return "/chat/completions"


def encode(model: str, messages: list[Message], fields: Json, stream: bool, rules: Rules) -> Json:
    if not stream:
        fields.pop("stream_options", None)  # refused without a stream
    elif rules.fields.ask_for_usage:
        fields.setdefault("stream_options", {"include_usage": True})
    encoded = [item for message in messages for item in _encode_message(message, rules.history)]
    names = {name: name for name in fields} | {"max_tokens": rules.fields.limit}
    return {"model": model, "messages": encoded, **wires.take(fields, names), "stream": stream}


def _encode_message(message: Message, rules: HistoryRules) -> Iterator[Json]:
    if message.role == "tool":
        for result in only(ToolResult, message.parts):
            yield {"role": "tool", "tool_call_id": result.call_id, "content": result.text, **message.extra}
        return
    parts = [part for part in message.parts if not isinstance(part, Reasoning | ToolCall)]
    plain = all(isinstance(part, Text) and not part.native for part in parts)
    encoded: Json = {"role": message.role, "content": message.text if plain else list(map(_encode_part, parts))}
    if message.role == "assistant":
        encoded |= _send_back(message, rules)
        if calls := only(ToolCall, message.parts):
            encoded["tool_calls"] = [styled_call(call) | (call.native or {}) for call in calls]
    yield encoded | message.extra


def _encode_part(part: Part) -> Json:
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": part.url} | ({"detail": part.detail} if part.detail else {})}
    if isinstance(part, Verbatim):
        return part.content
    assert isinstance(part, Text)
    return {"type": "text", "text": part.text, **(part.native or {})}


def _send_back(message: Message, rules: HistoryRules) -> Json:
    blocks = only(Reasoning, message.parts)
    text = "".join(block.text for block in blocks)
    sources = {block.source for block in blocks if block.text}
    native = {key: value for block in blocks for key, value in (block.native or {}).items()}
    forms: set[str] = set(rules.send)
    if "as-received" in forms:
        forms |= sources - {INLINE} | {_DETAILS, "encrypted_content"}

    if text and ("tags" in forms or ("inline" in forms and sources == {INLINE})):
        return {"content": f"<think>{text}</think>\n\n{message.text}"}
    if text and "parts" in forms and sources == {"parts"}:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": text}], **native.get("part", {})}
        return {"content": [thinking, *([{"type": "text", "text": message.text}] if message.text else [])]}
    fields: Json = {name: text for name in _TEXT_FIELDS if name in forms and (text or rules.pad)}
    if text and rules.unsigned:
        native.setdefault(_DETAILS, [{"type": "reasoning.text", "text": text}])
    return fields | {name: native[name] for name in (_DETAILS, "encrypted_content") if name in forms and name in native}


class WireDecoder(wires.Decoder):
    def __init__(self, reply: Assembler) -> None:
        super().__init__(reply)
        self._details = Details()
        self._native: Json = {}
        self._calls: dict[Any, CallDraft] = {}  # by index and by id
        self._last_call: CallDraft | None = None
        self._object: Any = None
        self._mirrored = False
        self._false_starts = 0

    def decode(self, event: Json) -> None:
        choices = event.get("choices")
        for choice in choices if type(choices) is list else self.objects(choices):
            if choice.get("index") not in (0, None, "0"):
                self.reply.notice("other-choices", "The response has more than one choice; only the first is read.")
            else:
                self._choice(choice, event)
        if usage := event.get("usage") or ("x_groq" in event and as_object(event["x_groq"]).get("usage")):
            self._usage(as_object(usage))
        elif "timings" in event:  # llama.cpp, unless it is asked for usage
            timings = as_object(event["timings"])
            prompt = wires.total(timings.get("prompt_n"), timings.get("cache_n"))
            self.reply.usage(input_tokens=prompt, output_tokens=timings.get("predicted_n"))
        if event.get("output_sensitive") or event.get("input_sensitive"):
            self.reply.finish("sensitive", FINISHES)

    def close(self) -> None:
        if items := self._details.items():
            self._native[_DETAILS] = items
        if self._native:
            self.reply.text.seal(self._native, _DETAILS)

    def _choice(self, choice: Json, event: Json) -> None:
        if "error" in choice:
            self._error(choice["error"])
        if reason := choice.get("finish_reason"):
            self.reply.finish(reason, FINISHES)
            self._usage(as_object(choice.get("usage")))
        delta, kind = choice.get("delta"), event.get("object")
        relabelled = kind == "chat.completion" and self._object == "chat.completion.chunk"
        if self.reply.parts.size and (relabelled or (not delta and choice.get("message"))):
            self._summary(as_object(choice.get("message") or delta))
        elif delta:
            self._object = kind
            self._message(delta, whole=False)
        elif message := choice.get("message"):
            self._message(message, whole=True)
        elif "delta" not in choice:
            self.reply.text.answer(choice.get("text"))

    def _summary(self, message: Json) -> None:
        """A last event repeats the message. Only a kind of content that was never streamed is new."""
        reply = self.reply
        reply.notice("summary-event", "A last event repeats the whole message; it is kept once.")
        streamed = dict.fromkeys(_REASONING_KEYS, bool(reply.text.sources))
        streamed |= {"content": bool(reply.text.answer_heard), "tool_calls": bool(reply.calls.by_key)}
        self._message({name: message.get(name) for name, came in streamed.items() if not came}, whole=True)

    def _error(self, error: Any) -> None:
        if failure := failures.find({"error": error}, marked=False):
            self.reply.fail(failure)

    def _message(self, message: Json, whole: bool) -> None:
        keys = message.keys()
        if not keys.isdisjoint(_REASONING_KEYS):
            self._reasoning(message, whole)
        content = message.get("content")
        if isinstance(content, list):
            self._content_parts(content)
        else:
            self.reply.text.answer(content)
        if calls := message.get("tool_calls"):
            for fragment in self.objects(calls):
                self._call(fragment, whole)
        if not keys <= _COMMON_KEYS:
            for name in keys - _COMMON_KEYS:
                self._rare_field(name, message[name], whole)

    def _reasoning(self, message: Json, whole: bool) -> None:
        texts = [(text_in(text) or text, name) for name in _TEXT_FIELDS if (text := message.get(name))]
        if details := message.get(_DETAILS):
            listed = details if isinstance(details, list) else [details]
            items = self.objects([{"text": item} if isinstance(item, str) else item for item in listed])
            if text := "".join([self._details.add(item, whole) for item in items]):
                texts.append((text, _DETAILS))
                if any(item.get("type") not in _DETAIL_TYPES for item in items):
                    self.reply.notice("details-untyped", "A reasoning_details item has no type, or an unknown one.")
        while texts:
            text = texts[0][0]
            names = tuple([name for other, name in texts if other == text])
            if len(names) > 1 and not self._mirrored:
                self._mirrored = True
                self.reply.notice(
                    "fields-mirrored", f"The same reasoning is in {' and '.join(names)}; it is kept once."
                )
            self.reply.text.reasoning(text, names)
            texts = [pair for pair in texts if pair[0] != text]

    def _content_parts(self, parts: list[Any]) -> None:
        for part in parts:
            if isinstance(part, str):
                self.reply.text.answer(part)
            elif part.get("type") in ("thinking", "reasoning"):
                self.reply.text.reasoning(text_in(part.get("reasoning") or part), ("parts",))
                if part.get("signature"):
                    self._native["part"] = {"signature": part["signature"]}
            else:
                self.reply.text.answer(part.get("text"))

    def _rare_field(self, name: str, value: Any, whole: bool) -> None:
        if not value:
            return
        if name == "refusal":
            self.reply.text.answer(value)
            self.reply.finish("content_filter", FINISHES)
        elif name == "error":
            self._error(value)
        elif name == "function_call":
            self._call({"function": value}, whole)
        elif name == "encrypted_content":
            self._native[name] = self._native.get(name, "") + value
        elif isinstance(value, str):
            self.unknown(name, value)

    def _call(self, fragment: Json, whole: bool) -> None:
        function, call_id = as_object(fragment.get("function")), fragment.get("id")
        index = as_count(fragment.get("index"))
        name, arguments = function.get("name"), wires.arguments_text(function.get("arguments"))
        if whole:
            call = None
        elif index is None:
            call = self._calls.get(call_id) or self._last_call
        else:
            call = self._calls.get(index)
            if call_id and (call_id != call.id if call else not name):
                call = self._calls.get(call_id) or call
        if call is None or (name and call.name and self._starts_another(call, call_id, arguments)):
            call = self.reply.calls.get(object())
        self._last_call = self._calls[index] = call
        if call_id:
            self._calls[call_id] = call
        if name and call.name and name != call.name and not call.text.tell():
            call.name += name
        if extra := fragment.get("extra_content"):  # Gemini's signature, on its OpenAI-style endpoint
            call.native = {"extra_content": extra}
        self.reply.calls.name(call, call_id, name)
        self.reply.calls.arguments(call, arguments)

    def _starts_another(self, call: CallDraft, call_id: Any, arguments: str | None) -> bool:
        """Whether a named fragment is a new call, on hosts that give every call one index or none."""
        if call_id and call.id:
            return str(call_id) != call.id
        if not (call.text.tell() and (arguments or "{").startswith("{") and self._false_starts < _MAX_FALSE_STARTS):
            return False
        complete = call.freeze().arguments is not None
        self._false_starts += not complete
        return complete

    def _usage(self, usage: Json) -> None:
        prompt, output = usage.get("prompt_tokens"), usage.get("completion_tokens")
        details = as_object(usage.get("completion_tokens_details"))
        reasoning = details.get("reasoning_tokens", usage.get("reasoning_tokens"))
        if reasoning and usage.get("total_tokens") == wires.total(prompt, output, reasoning):
            output = wires.total(output, reasoning)  # xAI counts reasoning apart
        self.reply.usage(input_tokens=prompt, output_tokens=output, reasoning_tokens=reasoning)
