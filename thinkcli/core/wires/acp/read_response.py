"""Read the messages of an agent's prompt turn."""

from typing import Any

from thinkcli.core import paths
from thinkcli.core.jsontext import Json, as_key, as_object
from thinkcli.core.model.messages import FinishReason, Text, ToolResult
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.wires.common.decoder import Decoder, arguments_text

FINISHES: dict[str, FinishReason] = {
    "end_turn": "stop",
    "max_tokens": "length",
    "max_turn_requests": "length",
    "refusal": "filtered",
    "cancelled": "cancelled",
}


class AcpDecoder(Decoder):
    """Reads an agent's session updates, and the result of its prompt, into an assembler."""

    def __init__(self, assembler: Assembler) -> None:
        super().__init__(assembler)
        self._thought_id: Any = None
        self._message_id: Any = None

    def decode(self, event: Json) -> None:
        result = as_object(event.get("result"))
        if event.get("method") == "session/update":
            self._read_update(self.expect_object(as_object(event.get("params")).get("update")))
        elif result.get("stopReason"):
            usage = as_object(result.get("usage"))
            self.assembler.usage(
                input_tokens=usage.get("inputTokens"),
                output_tokens=usage.get("outputTokens"),
                reasoning_tokens=usage.get("thoughtTokens"),
                cached_tokens=usage.get("cachedReadTokens"),
            )
            self.assembler.failure = None  # a transcript also holds errors for requests other than the prompt
            self.assembler.finish(result["stopReason"], FINISHES)

    def _read_update(self, update: Json) -> None:
        kind = update.get("sessionUpdate")
        message_id = as_key(update.get("messageId"))
        if kind == "agent_message_chunk":
            if message_id and self._message_id and message_id != self._message_id:
                self.text.new_message()
            self._message_id = message_id or self._message_id
            self.text.answer(self._text_of(update))
        elif kind == "agent_thought_chunk":
            self._thought_id = message_id or self._thought_id
            self.text.reasoning(self._text_of(update), ("thought",), self._thought_id)
        elif kind in ("tool_call", "tool_call_update"):
            self._read_tool_update(update)

    def _text_of(self, update: Json) -> Any:
        content = self.expect_object(update.get("content"))
        return content.get("text") or content.get("uri") or paths.get(content, "resource.text")

    def _read_tool_update(self, update: Json) -> None:
        """Read the start, the progress or the result of a call that the agent runs itself."""
        call_id = as_key(update.get("toolCallId"))
        call = self.calls.get(call_id, delegated=True)
        self.calls.name(call, call_id, update.get("title") or call.name or call_id)
        if update.get("rawInput") is not None:  # an update replaces the input; it does not extend it
            call.text = arguments_text(update["rawInput"]) or ""
            self.assembler.parts.size += len(call.text)
        self.calls.announce()
        if update.get("status") in ("completed", "failed"):
            output = "\n".join(str(holder[key]) for holder, key in paths.find(update, "content.*.content.text"))
            self.calls.result(ToolResult(call.id, call.name, (Text(output),), failed=update["status"] == "failed"))
