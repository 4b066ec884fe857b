"""Anthropic Messages."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

from thinkcli.core import paths, wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import FinishReason, Message, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.rules import Rules
from thinkcli.core.reply.assembly import Assembler

FINISHES: dict[str, FinishReason] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "truncated",
    "refusal": "filtered",
}
_THINKING = ("thinking",)


def path(stream: bool) -> str:
    return "/v1/messages"


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def encode(model: str, messages: list[Message], fields: Json, stream: bool, rules: Rules) -> Json:
    fields.pop("stream_options", None)
    turns = (
        ("assistant" if message.role == "assistant" else "user", list(_blocks(message, rules)))
        for message in messages
        if message.role != "system"
    )
    body: Json = {"model": model, "messages": wires.join_roles(turns, "content")}
    if system := wires.system_text(messages):
        body["system"] = system
    body |= wires.take(fields, {name: name for name in ("max_tokens", "temperature", "top_p", "top_k")})
    body |= wires.take_stops(fields, "stop_sequences")
    if functions := wires.take_functions(fields):
        body["tools"] = [{"input_schema": function.pop("parameters"), **function} for function in functions]
        body |= _tool_choice(fields)
    if schema := paths.get(fields, "response_format.json_schema.schema"):
        del fields["response_format"]
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body | {"stream": stream}


def _tool_choice(fields: Json) -> Json:
    wanted, serial = fields.pop("tool_choice", None), fields.pop("parallel_tool_calls", True) is False
    name = wires.chosen_tool(wanted)
    choice: Json = (
        {"type": "tool", "name": name} if name else {"type": "any" if wanted == "required" else wanted or "auto"}
    )
    if serial and wanted != "none":
        choice["disable_parallel_tool_use"] = True
    return {"tool_choice": choice} if wanted or serial else {}


def _blocks(message: Message, rules: Rules) -> Iterator[Json]:
    for part in message.parts:
        if isinstance(part, Reasoning):
            native = part.native or {}
            if native.get("signature") or native.get("data") or (rules.history.unsigned and "type" in native):
                yield native
            elif rules.history.unsigned and part.text:
                yield {"type": "thinking", "thinking": part.text, "signature": ""}
        elif isinstance(part, ToolCall):
            yield {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
        elif isinstance(part, ToolResult):
            result: Json = {"type": "tool_result", "tool_use_id": part.call_id, "content": part.text}
            yield result | ({"is_error": True} if part.failed else {})
        elif isinstance(content := wires.portable(part), Text):
            if content.text.strip():  # a blank text block is refused
                yield {"type": "text", "text": content.text, **(content.native or {})}
        elif inline := content.inline:
            yield {"type": "image", "source": {"type": "base64", "media_type": inline[0], "data": inline[1]}}
        else:
            yield {"type": "image", "source": {"type": "url", "url": content.url}}


class _Block:
    """Its own identity is its key, since some gateways give every block the same index."""

    def __init__(self, opening: Json) -> None:
        self.fields = dict(opening)
        self.kind = opening.get("type")
        self.thinking = StringIO()


class WireDecoder(wires.Decoder):
    def __init__(self, reply: Assembler) -> None:
        super().__init__(reply)
        self._open: dict[Any, _Block] = {}
        self._usage: Json = {}

    def decode(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._delta(event.get("index"), event["delta"])
        elif kind == "content_block_start":
            self._start(event.get("index"), event["content_block"])
        elif kind == "content_block_stop":
            self._stop(event.get("index"))
        elif kind == "message_delta":
            self._outcome(as_object(event.get("delta")).get("stop_reason"), event.get("usage"))
        elif kind == "message_stop":
            self.reply.ended = True
        elif kind in ("message_start", "message"):
            message = event.get("message", event)
            for block in self.objects(message.get("content")):
                self._start(None, block)
                self._stop(None)
            self._outcome(message.get("stop_reason"), message.get("usage"))

    def _start(self, index: Any, opening: Json) -> None:
        self._stop(index)
        block = self._open[index] = _Block(opening)
        if block.kind == "tool_use":
            self.reply.calls.name(self.reply.calls.get(block), opening.get("id"), opening.get("name"))
        elif block.kind == "thinking":
            self._think(block, opening.get("thinking"))
        else:
            self.reply.text.answer(opening.get("text"))

    def _delta(self, index: Any, delta: Json) -> None:
        kind = delta.get("type")
        if kind == "text_delta":
            self.reply.text.answer(delta.get("text"))
        elif kind == "thinking_delta":
            self._think(self._thinking_block(index), delta.get("thinking"))
        elif kind == "signature_delta":
            fields = self._thinking_block(index).fields
            fields["signature"] = (fields.get("signature") or "") + delta["signature"]
        elif kind == "input_json_delta":
            if (block := self._open[index]).kind == "tool_use":  # not a tool that the host runs itself
                self.reply.calls.arguments(self.reply.calls.get(block), delta.get("partial_json"))
        else:
            self.unknown(str(kind), next((v for k, v in delta.items() if k != "type" and isinstance(v, str)), None))

    def _think(self, block: _Block, text: Any) -> None:
        self.reply.text.reasoning(text, _THINKING, block)
        if isinstance(text, str):
            block.thinking.write(text)

    def _thinking_block(self, index: Any) -> _Block:
        return self._open.get(index) or self._open.setdefault(index, _Block({"type": "thinking"}))

    def _stop(self, index: Any) -> None:
        if not (block := self._open.pop(index, None)):
            return
        if block.kind == "thinking":
            whole = {"signature": ""} | block.fields | {"thinking": block.thinking.getvalue()}
            self.reply.text.seal(whole, block.kind, block)
        elif block.kind == "redacted_thinking":
            self.reply.text.seal(block.fields, block.kind, block)
        elif block.kind == "tool_use" and not (call := self.reply.calls.get(block)).text.tell():
            self.reply.calls.arguments(call, wires.arguments_text(block.fields.get("input")))

    def _outcome(self, reason: Any, usage: Any) -> None:
        if reason:
            for index in list(self._open):
                self._stop(index)
            self.reply.finish(reason, FINISHES)
        self._usage.update((name, count) for name, count in as_object(usage).items() if count is not None)
        inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        self.reply.usage(
            input_tokens=wires.total(*map(self._usage.get, inputs)),
            output_tokens=self._usage.get("output_tokens"),
            reasoning_tokens=paths.get(self._usage, "output_tokens_details.thinking_tokens"),
        )
