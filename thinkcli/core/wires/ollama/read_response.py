"""Read Ollama's native JSON lines."""

from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import FinishReason
from thinkcli.core.wires.common.decoder import Decoder, arguments_text

FINISHES: dict[str, FinishReason] = {"stop": "stop", "length": "length"}


class OllamaDecoder(Decoder):
    """Reads the lines of an `/api/chat` or `/api/generate` response into an assembler."""

    def decode(self, event: Json) -> None:
        self.assembler.identify(None, event.get("model"))
        message = as_object(event.get("message"))
        if not message:  # /api/generate
            message = {"thinking": event.get("thinking"), "content": event.get("response")}
        self.text.reasoning(message.get("thinking"), ("thinking",))
        self.text.answer(message.get("content"))
        for call in self.expect_objects(message.get("tool_calls")):
            function = self.expect_object(call.get("function"))
            self.calls.add_whole(call.get("id"), function.get("name"), arguments_text(function.get("arguments")))
        if event.get("done"):
            self.assembler.ended = True
            self.assembler.finish(event.get("done_reason") or "stop", FINISHES)
            self.assembler.usage(input_tokens=event.get("prompt_eval_count"), output_tokens=event.get("eval_count"))
