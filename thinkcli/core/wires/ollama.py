"""Ollama's native JSON lines. They are read, never sent: chat uses Ollama's /v1 endpoint."""

from thinkcli.core import wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import FinishReason

FINISHES: dict[str, FinishReason] = {"stop": "stop", "length": "length"}


class WireDecoder(wires.Decoder):
    def decode(self, event: Json) -> None:
        message = as_object(event.get("message")) or {
            "thinking": event.get("thinking"),
            "content": event.get("response"),
        }
        self.reply.text.reasoning(message.get("thinking"), ("thinking",))
        self.reply.text.answer(message.get("content"))
        for call in self.objects(message.get("tool_calls")):
            function = call["function"]
            self.whole_call(call.get("id"), function.get("name"), function.get("arguments"))
        if event.get("done"):
            self.reply.ended = True
            self.reply.finish(event.get("done_reason") or "stop", FINISHES)
            self.reply.usage(input_tokens=event.get("prompt_eval_count"), output_tokens=event.get("eval_count"))
