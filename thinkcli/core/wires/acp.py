"""Agent Client Protocol, version 1: the messages of a prompt turn, live or from a transcript."""

from typing import Any

from thinkcli.core import paths, wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import FinishReason, ToolResult

FINISHES: dict[str, FinishReason] = {
    "end_turn": "stop",
    "max_tokens": "length",
    "max_turn_requests": "length",
    "refusal": "filtered",
    "cancelled": "cancelled",
}


class WireDecoder(wires.Decoder):
    _message_id: Any = None

    def decode(self, event: Json) -> None:
        if event.get("method") == "session/update":
            self._update(event["params"]["update"])
        elif reason := (result := as_object(event.get("result"))).get("stopReason"):
            usage = as_object(result.get("usage"))
            self.reply.usage(
                input_tokens=usage.get("inputTokens"),
                output_tokens=usage.get("outputTokens"),
                reasoning_tokens=usage.get("thoughtTokens"),
            )
            self.reply.failure = None  # a transcript also holds errors for requests other than the prompt
            self.reply.finish(reason, FINISHES)

    def _update(self, update: Json) -> None:
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            self.reply.text.answer(_text(update["content"]))
        elif kind == "agent_thought_chunk":
            self._message_id = update.get("messageId") or self._message_id
            self.reply.text.reasoning(_text(update["content"]), ("thought",), self._message_id)
        elif kind in ("tool_call", "tool_call_update"):
            self._tool(update)

    def _tool(self, update: Json) -> None:
        call_id = update["toolCallId"]
        call = self.reply.calls.get(call_id, delegated=True)
        self.reply.calls.name(call, call_id, update.get("title") or call.name or call_id)
        if update.get("rawInput") is not None:  # an update replaces the input; it does not extend it
            call.replace_text(wires.arguments_text(update["rawInput"]) or "")
        self.reply.calls.announce()
        if update.get("status") in ("completed", "failed"):
            output = "\n".join(str(holder[key]) for holder, key in paths.find(update, "content.*.content.text"))
            self.reply.calls.result(ToolResult(call.id, call.name, output, failed=update["status"] == "failed"))


def _text(content: Json) -> Any:
    return content.get("text") or content.get("uri") or paths.get(content, "resource.text")
