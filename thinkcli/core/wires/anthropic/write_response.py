"""Write an Anthropic Messages response. Every block is closed before the next opens."""

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_object, as_text, without_none
from thinkcli.core.model.events import Cited
from thinkcli.core.model.messages import Reasoning, Text, ToolCall, WireOnly
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.anthropic import citations
from thinkcli.core.wires.anthropic.names import INPUT_COUNTS, WIRE
from thinkcli.core.wires.common import places
from thinkcli.core.wires.common.encoder import Encoder
from thinkcli.core.wires.common.errors import CONTEXT_FULL, KNOWN_TYPES, NO_QUOTA, ClientError

_FINISHES = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "filtered": "refusal"}
_OWN_FINISHES = ("pause_turn", "compaction", "stop_sequence")
_DELTA = b'event: content_block_delta\ndata: {"type":"content_block_delta","index":%d,"delta":%s}\n\n'


class AnthropicEncoder(Encoder):
    """Writes a reply as Anthropic Messages events, or as one message."""

    wire = WIRE

    def __init__(self, request: Request, reply_id: str, model: str, created: int, input_tokens: int = 0) -> None:
        super().__init__(request, reply_id, model, created, input_tokens)
        self._blocks: list[Json] = []
        self._open_type = ""  # the type of the last block, until it is closed
        self._pieces: list[str] = []  # the text of the open block
        self._message_fields: Json = {}
        self._ending_fields: Json = {}
        self._usage_fields: Json = {}
        self._delta_has_extra = False
        self._text_has_ended = False  # the open text block stays open only for citations that come late
        self._spans: list[tuple[int, Cited]] = []  # other wires' citations, with the index of their block

    @classmethod
    def error_body(cls, error: ClientError) -> Json:
        message = error.message
        if error.code == CONTEXT_FULL and "prompt is too long" not in message:
            message = f"prompt is too long: {message}"  # this wire has no codes, so clients go by these words
        kind = error._replace(status=cls.error_status(error)).type
        if as_text(error.fields.get("type")) in KNOWN_TYPES and error.code != NO_QUOTA and error.status != 429:
            kind = error.fields["type"]
        return {"type": "error", "error": without_none(error.fields) | {"type": kind, "message": message}}

    @classmethod
    def error_status(cls, error: ClientError) -> int:
        if error.code == NO_QUOTA and error.status == 429:
            return 402  # clients would wait and retry on a 429
        if error.fields.get("type") == "overloaded_error":
            return 529
        return error.status

    def add_extra(self, place: str, fields: Json) -> None:
        if place == places.WHOLE_EVENT:
            self.write_event(fields, named=True)
        elif place == places.MESSAGE:
            self._message_fields |= fields
        elif place == places.USAGE:
            self._usage_fields |= fields
        else:
            self._delta_has_extra |= place in (places.DELTA, "content_block_delta")
            super().add_extra(place, fields)

    def write_start(self) -> None:
        usage = _write_usage(Usage()) | self._usage_fields
        if not any(usage.get(name) for name in INPUT_COUNTS):
            usage["input_tokens"] = self.input_tokens
        self.write_event({"type": "message_start", "message": self._message_object([], usage)}, named=True)

    def write_keep_alive(self) -> None:
        self.write_event({"type": "ping"}, named=True)

    def write_text(self, text: str) -> None:
        if self._open_type != "text" or self._text_has_ended:
            self._text_has_ended = False
            self._begin_block(self.take_extra(places.TEXT) | {"type": "text", "text": ""})
        self._pieces.append(text)
        self._write_delta({"type": "text_delta", "text": text})

    def end_text(self, part: Text) -> None:
        if self._open_type == "text" and part.text:
            self._write_citations(self.take_citations())
            self._text_has_ended = True

    def write_reasoning(self, text: str) -> None:
        if self._open_type != "thinking":
            self._begin_thinking()
        self._pieces.append(text)
        self._write_delta({"type": "thinking_delta", "thinking": text})

    def end_reasoning(self, part: Reasoning) -> None:
        block = part.data_for(WIRE)
        if block.get("type") == "redacted_thinking":
            self._begin_block(self.take_extra(places.REASONING) | block)
        elif block.get("signature"):
            if self._open_type != "thinking":
                self._begin_thinking()
            self._blocks[-1]["signature"] = block["signature"]
            self._write_delta({"type": "signature_delta", "signature": block["signature"]})
        self._end_block()

    def begin_tool_call(self, call: ToolCall) -> None:
        if self._open_type == "text":
            self._write_citations(self.take_citations())
        self._begin_block(call.data_for(WIRE) | {"type": "tool_use", "id": call.id, "name": call.name, "input": {}})

    def write_arguments(self, text: str) -> None:
        self._write_delta({"type": "input_json_delta", "partial_json": text})

    def write_tool_call(self, call: ToolCall) -> None:
        if self.streamed_arguments is None:
            self.begin_tool_call(call)
            arguments = call.arguments
            # An input must be an object. Broken arguments are wrapped in one, for the tool to refuse.
            self._write_input(arguments if isinstance(arguments, dict) else {"invalid_arguments": call.raw_arguments})
        else:
            self.write_arguments(call.raw_arguments[self.streamed_arguments :])
        self._end_block()

    def write_cut_call(self, call: ToolCall) -> None:
        """Leave the call out, or open if it has begun. The stop reason tells the client why."""
        if self.streamed_arguments is not None:
            self._open_type = ""

    def write_own_part(self, part: WireOnly) -> None:
        if "input" in part.data:
            self._begin_block(part.data | {"input": {}})
            self._write_input(as_object(part.data["input"]))
        else:
            self._begin_block(part.data)
        self._end_block()

    def write_finish(self, reply: Reply) -> None:
        if self._open_type == "text":
            self._write_citations(self.take_citations())
        self._end_block()
        stop_sequence = reply.stop_sequence if self._stop_reason(reply) == "stop_sequence" else None
        ending = {"stop_reason": self._stop_reason(reply), "stop_sequence": stop_sequence}
        self._ending_fields = self.take_extra(places.ENDING) | ending
        usage = paths.merge(self._usage_fields, _write_usage(reply.usage))
        beside_ending = self.take_extra("message_delta")  # such as `context_management`
        self._message_fields |= beside_ending
        event = {"type": "message_delta", "delta": self._ending_fields, "usage": usage}
        self.write_event(beside_ending | event, named=True)
        self.write_event({"type": "message_stop"}, named=True)

    def write_error(self, error: ClientError) -> None:
        self.write_event(self.error_body(error), named=True)

    def whole_body(self, reply: Reply) -> Json:
        usage = paths.merge(self._usage_fields, _write_usage(reply.usage))
        content = []
        for index, block in enumerate(self._blocks):
            spans = [cited for position, cited in self._spans if position == index]
            content += citations.split_at_spans(block, spans)
        return self._message_object(content, usage) | self._ending_fields

    def _message_object(self, content: list[Json], usage: Json) -> Json:
        return self._message_fields | {
            "id": f"msg_{self.reply_id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage,
        }

    def _stop_reason(self, reply: Reply) -> str:
        """Return the wire's stop reason. Those that have no neutral form pass from a provider of this wire."""
        is_own = reply.wire == WIRE and reply.raw_finish in _OWN_FINISHES and reply.finish != "tool_calls"
        if is_own or reply.filled_context:
            return str(reply.raw_finish)
        if reply.finish == "stop" and reply.stop_sequence in (self.request.sampling.stop or ()):
            return "stop_sequence"
        return _FINISHES[reply.finish]

    def _write_citations(self, all_cited: list[Cited]) -> None:
        """Add citations to the open text block."""
        for cited in all_cited:
            written = cited.fields
            if cited.wire != WIRE:
                written = citations.web_citation(cited)
                self._spans.append((len(self._blocks) - 1, cited))
            self._blocks[-1].setdefault("citations", []).append(written)
            self._write_delta({"type": "citations_delta", "citation": written})

    def _begin_thinking(self) -> None:
        self._begin_block(self.take_extra(places.REASONING) | {"type": "thinking", "thinking": "", "signature": ""})

    def _begin_block(self, block: Json) -> None:
        self._end_block()
        self.write_event(
            {"type": "content_block_start", "index": len(self._blocks), "content_block": block}, named=True
        )
        self._blocks.append(dict(block))
        self._open_type = str(block.get("type"))

    def _write_input(self, arguments: Json) -> None:
        self._blocks[-1]["input"] = arguments
        self.write_arguments(jsontext.dumps(arguments))

    def _write_delta(self, delta: Json) -> None:
        index = len(self._blocks) - 1
        if self._delta_has_extra:
            self._delta_has_extra = False
            delta = self.take_extra(places.DELTA) | delta
            self.write_event({"type": "content_block_delta", "index": index, "delta": delta}, named=True)
        else:
            self.written.append(_DELTA % (index, jsontext.encode(delta)))

    def _end_block(self) -> None:
        if not self._open_type:
            return
        if self._pieces:
            # A "text" block holds its text under "text", and a "thinking" block under "thinking".
            self._blocks[-1][self._open_type] = "".join(self._pieces)
            self._pieces = []
        self.write_event({"type": "content_block_stop", "index": len(self._blocks) - 1}, named=True)
        self._open_type = ""


def _write_usage(usage: Usage) -> Json:
    """Write the token counts. On this wire, `input_tokens` leaves out the cache's reads and writes."""
    cached = usage.cached_tokens or 0
    written: Json = {
        "input_tokens": max((usage.input_tokens or 0) - cached - (usage.cache_write_tokens or 0), 0),
        "output_tokens": usage.output_tokens or 0,
    }
    if usage.cached_tokens is not None:
        written["cache_read_input_tokens"] = cached
    if usage.cache_write_tokens is not None:
        written["cache_creation_input_tokens"] = usage.cache_write_tokens
    if usage.reasoning_tokens is not None:
        written["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return written
