"""Write an Anthropic Messages response. Every block is closed before the next opens."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import Reasoning, ToolCall, WireOnly
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.anthropic.names import WIRE
from thinkcli.core.wires.common.encoder import Encoder, error_type

_FINISHES = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "filtered": "refusal"}
_DELTA = b'event: content_block_delta\ndata: {"type":"content_block_delta","index":%d,"delta":%s}\n\n'


class AnthropicEncoder(Encoder):
    """Writes a reply as Anthropic Messages events, or as one message."""

    wire = WIRE
    keep_alive = b'event: ping\ndata: {"type":"ping"}\n\n'

    def __init__(self, request: Request, reply_id: str, model: str, created: int) -> None:
        super().__init__(request, reply_id, model, created)
        self._blocks: list[Json] = []
        self._open_type = ""  # the type of the last block, until it is closed
        self._pieces: list[str] = []  # the text of the open block
        message = self._message_object([], None, Usage())
        self.write_event({"type": "message_start", "message": message}, named=True)

    @classmethod
    def error_body(cls, message: str, status: int, code: str | None = None) -> Json:
        if code == "context_length_exceeded" and "prompt is too long" not in message:
            message = f"prompt is too long: {message}"  # this wire has no codes, so clients go by these words
        return {"type": "error", "error": {"type": error_type(status), "message": message}}

    def write_text(self, text: str) -> None:
        if self._open_type != "text":
            self._begin_block({"type": "text", "text": ""})
        self._pieces.append(text)
        self._write_delta({"type": "text_delta", "text": text})

    def write_reasoning(self, text: str) -> None:
        if self._open_type != "thinking":
            self._begin_thinking()
        self._pieces.append(text)
        self._write_delta({"type": "thinking_delta", "thinking": text})

    def end_reasoning(self, part: Reasoning) -> None:
        block = part.data_for(WIRE)
        if block.get("type") == "redacted_thinking":
            self._begin_block(block)
        elif block.get("signature"):
            if self._open_type != "thinking":
                self._begin_thinking()
            self._blocks[-1]["signature"] = block["signature"]
            self._write_delta({"type": "signature_delta", "signature": block["signature"]})
        self._end_block()

    def write_tool_call(self, call: ToolCall) -> None:
        self._begin_block({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})
        arguments = call.arguments
        if not isinstance(arguments, dict):
            # An input must be an object. Broken arguments are wrapped in one, for the tool to refuse.
            arguments = {"invalid_arguments": call.raw_arguments}
        self._write_input(arguments)
        self._end_block()

    def write_cut_call(self, call: ToolCall) -> None:
        """Leave the call out, since a block's input must be a whole object. The stop reason tells the client why."""

    def write_own_part(self, part: WireOnly) -> None:
        if "input" in part.data:
            self._begin_block(part.data | {"input": {}})
            self._write_input(as_object(part.data["input"]))
        else:
            self._begin_block(part.data)
        self._end_block()

    def write_finish(self, reply: Reply) -> None:
        for citation in reply.citations:
            if citation.url and self._open_type == "text":
                link = {"url": citation.url, "title": citation.title, "cited_text": "", "encrypted_index": ""}
                written = {"type": "web_search_result_location", **link}
                self._blocks[-1].setdefault("citations", []).append(written)
                self._write_delta({"type": "citations_delta", "citation": written})
        self._end_block()
        ending = {"stop_reason": _stop_reason(reply), "stop_sequence": None}
        self.write_event({"type": "message_delta", "delta": ending, "usage": _write_usage(reply.usage)}, named=True)
        self.write_event({"type": "message_stop"}, named=True)

    def write_error(self, message: str, code: str) -> None:
        self.write_event(self.error_body(message, 502, code), named=True)

    def whole_body(self, reply: Reply) -> Json:
        return self._message_object(self._blocks, _stop_reason(reply), reply.usage)

    def _message_object(self, content: list[Json], stop_reason: str | None, usage: Usage) -> Json:
        return {
            "id": f"msg_{self.reply_id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": _write_usage(usage),
        }

    def _begin_thinking(self) -> None:
        self._begin_block({"type": "thinking", "thinking": "", "signature": ""})

    def _begin_block(self, block: Json) -> None:
        self._end_block()
        self.write_event(
            {"type": "content_block_start", "index": len(self._blocks), "content_block": block}, named=True
        )
        self._blocks.append(dict(block))
        self._open_type = str(block.get("type"))

    def _write_input(self, arguments: Json) -> None:
        self._blocks[-1]["input"] = arguments
        self._write_delta({"type": "input_json_delta", "partial_json": jsontext.dumps(arguments)})

    def _write_delta(self, delta: Json) -> None:
        self.written.append(_DELTA % (len(self._blocks) - 1, jsontext.encode(delta)))

    def _end_block(self) -> None:
        if not self._open_type:
            return
        if self._pieces:
            # A "text" block holds its text under "text", and a "thinking" block under "thinking".
            self._blocks[-1][self._open_type] = "".join(self._pieces)
            self._pieces = []
        self.write_event({"type": "content_block_stop", "index": len(self._blocks) - 1}, named=True)
        self._open_type = ""


def _stop_reason(reply: Reply) -> str:
    """Return the wire's stop reason. Two that have no neutral form are passed on from an Anthropic provider."""
    if reply.wire == WIRE and not reply.tool_calls and reply.raw_finish in ("pause_turn", "stop_sequence"):
        return reply.raw_finish
    return _FINISHES[reply.finish]


def _write_usage(usage: Usage) -> Json:
    """Write the token counts. On this wire, `input_tokens` leaves out cached input."""
    cached = usage.cached_tokens or 0
    written: Json = {
        "input_tokens": max((usage.input_tokens or 0) - cached, 0),
        "output_tokens": usage.output_tokens or 0,
    }
    if usage.cached_tokens is not None:
        written["cache_read_input_tokens"] = cached
    if usage.reasoning_tokens is not None:
        written["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return written
