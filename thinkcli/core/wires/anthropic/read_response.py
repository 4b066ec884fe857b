"""Read an Anthropic Messages response."""

from typing import Any

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_key, as_object, as_text, without, without_none
from thinkcli.core.model.events import Cited
from thinkcli.core.model.messages import FinishReason, Opaque, WireOnly
from thinkcli.core.model.reply import Citation
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.wires.anthropic.names import HOSTED_WORK, INPUT_COUNTS, WIRE
from thinkcli.core.wires.common import places
from thinkcli.core.wires.common.decoder import Decoder, arguments_text, total

FINISHES: dict[str, FinishReason] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "truncated",
    "compaction": "truncated",
    "refusal": "filtered",
}
_STREAM_EVENTS = ("message_start", "content_block_start", "content_block_stop", "message_delta", "message_stop")
_THINKING = ("thinking",)
_CONSUMED_EVENT = ("type", "index", "delta", "content_block", "message", "usage")
_CONSUMED_DELTA = ("type", "text", "thinking", "signature", "partial_json", "citation")
_KEYS_OF_DELTA_EVENT = 3  # type, index and delta; counting them is the quickest test for any more
_KEYS_OF_DELTA = 2
_CONSUMED_MESSAGE = ("id", "type", "role", "model", "content", "stop_reason", "usage")
_CONSUMED_BLOCK = {
    "text": ("type", "text", "citations"),
    "thinking": ("type", "thinking", "signature"),
    "redacted_thinking": ("type", "data"),
    "tool_use": ("type", "id", "name", "input"),
}


class _Block:
    """A content block that is being read.

    The object itself is the key of its call or its reasoning, since some gateways give every block the same index.
    """

    def __init__(self, opening: Json, first_event: int = 0) -> None:
        self.first_event = first_event
        self.fields = dict(opening)
        self.kind = as_text(opening.get("type")) or "text"
        self.pieces: list[str] = []  # of its thinking, or of a hosted tool's input
        self.signature = [as_text(opening.get("signature"))]
        self.extra: Json = {}  # a block of any other kind is kept whole
        if self.kind in _CONSUMED_BLOCK:
            self.extra = without_none(without(opening, _CONSUMED_BLOCK[self.kind]))
        self.citations: list[Json] = []
        self.text_start: int | None = None  # set once the block is a part of its own


class AnthropicDecoder(Decoder):
    """Reads Anthropic Messages events, or one whole message, into an assembler."""

    wire = WIRE

    def __init__(self, assembler: Assembler) -> None:
        super().__init__(assembler)
        self._open: dict[Any, _Block] = {}  # by index
        self._stopped_thinking: dict[Any, _Block] = {}  # by index, in case a signature comes late
        self._usage: Json = {}

    def decode(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            delta = self.expect_object(event.get("delta"))
            if len(event) > _KEYS_OF_DELTA_EVENT or len(delta) > _KEYS_OF_DELTA:
                self._pass_on_delta(event, delta)
            self._read_delta(event.get("index"), delta)
            return
        if kind in _STREAM_EVENTS:
            self.pass_on(kind, event, _CONSUMED_EVENT)
        if kind == "content_block_start":
            self._start_block(as_key(event.get("index")), self.expect_object(event.get("content_block")))
        elif kind == "content_block_stop":
            self._stop_block(as_key(event.get("index")))
        elif kind == "message_delta":
            self.pass_on(places.ENDING, as_object(event.get("delta")), ("stop_reason",))
            self._read_stop_and_usage(as_object(event.get("delta")), event.get("usage"))
        elif kind == "message_stop":
            self.assembler.ended = True
        elif kind in ("message_start", "message"):
            message = self.expect_object(event.get("message", event))
            self.assembler.whole = kind == "message"
            self.assembler.identify(message.get("id"), message.get("model"))
            self.pass_on(places.MESSAGE, message, _CONSUMED_MESSAGE)
            for block in self.expect_objects(message.get("content")):
                self._start_block(None, block)
                self._stop_block(None)
            self._read_stop_and_usage(message, message.get("usage"))
        elif kind not in ("ping", "error") and as_text(kind).isidentifier() and "index" not in event:
            self.pass_on(places.WHOLE_EVENT, event)

    def close(self, framed: bool) -> None:
        self._stop_open_blocks()

    def _start_block(self, index: Any, opening: Json) -> None:
        self._stop_block(index)
        block = self._open[index] = _Block(opening, self.assembler.parts.event)
        if block.kind == "tool_use":
            call = self.calls.get(block)
            call.opaque = Opaque(WIRE, block.extra) if block.extra else None  # such as `caller`, which has to go back
            self.calls.name(call, opening.get("id"), opening.get("name"))
        elif block.kind == "redacted_thinking":
            self.pass_on(places.REASONING, block.extra)
        elif block.kind == "thinking":
            self.pass_on(places.REASONING, block.extra)
            self._add_thinking(block, opening.get("thinking"))
        elif block.kind == "text":
            block.citations += self.expect_objects(opening.get("citations"))
            if block.extra or opening.get("citations") is not None:
                self._set_apart(block)
                self.pass_on(places.TEXT, block.extra)
            self.text.answer(opening.get("text"))

    def _set_apart(self, block: _Block) -> None:
        """Make a text block a part of its own, since it has citations or other fields that are about its text."""
        if block.text_start is None:
            self.text.end_text()
            block.text_start = self.text.received.tell() if self.text.received else 0

    def _end_text_block(self, block: _Block) -> None:
        if block.text_start is None and not block.citations:
            return
        start = block.text_start or 0
        span = self.text.received_between(start)
        own_fields = block.extra | ({"citations": block.citations} if block.citations else {})
        if own_fields:
            self.text.sign_answer(Opaque(WIRE, own_fields))
        for fields in block.citations:
            self.add_detail(Cited(self._cite(fields), span, start, WIRE, fields))
        self.text.end_text()

    def _pass_on_delta(self, event: Json, delta: Json) -> None:
        self.pass_on("content_block_delta", event, _CONSUMED_EVENT)
        if delta.get("type") != "compaction_delta":
            self.pass_on(places.DELTA, delta, _CONSUMED_DELTA)

    def _read_delta(self, index: Any, delta: Json) -> None:
        kind = delta.get("type")
        if kind == "text_delta":
            self.text.answer(delta.get("text"))
            return
        index = as_key(index)
        if kind == "thinking_delta":
            self._add_thinking(self._thinking_block(index), delta.get("thinking"))
        elif kind == "signature_delta":
            if index not in self._open and index in self._stopped_thinking:  # some gateways send it late
                self._open[index] = self._stopped_thinking[index]
            self._add_piece(self._thinking_block(index).signature, delta.get("signature"))
        elif kind == "input_json_delta" and index in self._open:
            block = self._open[index]
            if block.kind == "tool_use":
                self.calls.arguments(self.calls.get(block), delta.get("partial_json"))
            else:
                self._add_piece(block.pieces, delta.get("partial_json"))
        elif kind == "input_json_delta" and delta.get("partial_json"):
            self.assembler.parts.report_damage("Arguments came for a tool call that is not open.")
        elif kind == "citations_delta":
            self._add_citation(index, as_object(delta.get("citation")))
        elif kind == "compaction_delta" and index in self._open:
            self._open[index].fields |= {key: value for key, value in delta.items() if key != "type"}
        else:
            texts = [value for key, value in delta.items() if key != "type" and isinstance(value, str)]
            self.report_unknown_field(str(kind), "".join(texts))

    def _add_citation(self, index: Any, fields: Json) -> None:
        block = self._open.setdefault(index, _Block({"type": "text"}))
        self.assembler.parts.count_size(fields)
        block.citations.append(fields)
        if self.text.last_answer_event <= block.first_event:  # none of its text has come yet
            self._set_apart(block)

    def _add_piece(self, pieces: list[str], text: Any) -> None:
        pieces.append(as_text(text))
        self.assembler.parts.size += len(pieces[-1])

    def _add_thinking(self, block: _Block, text: Any) -> None:
        self.text.reasoning(text, _THINKING, block)
        if isinstance(text, str):
            block.pieces.append(text)

    def _thinking_block(self, index: Any) -> _Block:
        """Return the block at an index, opening a thinking block if no start event came."""
        if index not in self._open:
            self._open[index] = _Block({"type": "thinking"})
        return self._open[index]

    def _stop_block(self, index: Any) -> None:
        """Close the block at an index, if one is open, and give the assembler what needed the whole block."""
        block = self._open.pop(index, None)
        if block is None:
            return
        if block.kind == "text":
            self._end_text_block(block)
        elif block.kind == "thinking":
            self._stopped_thinking[index] = block
            whole = block.fields | {"thinking": "".join(block.pieces), "signature": "".join(block.signature)}
            self.assembler.parts.count_size(block.fields)
            self.text.sign_reasoning(Opaque(WIRE, whole), block.kind, block, counted=True)
        elif block.kind == "redacted_thinking":
            self.text.sign_reasoning(Opaque(WIRE, block.fields), block.kind, block)
        elif block.kind == "tool_use":
            call = self.calls.get(block)
            if not call.pieces:  # the input came whole, in the start event
                self.calls.arguments(call, arguments_text(block.fields.get("input")))
        else:
            self._add_other_block(block)

    def _stop_open_blocks(self) -> None:
        for index in list(self._open):
            self._stop_block(index)

    def _add_other_block(self, block: _Block) -> None:
        """Add a block that has no neutral form, such as a hosted tool's call or result."""
        fields = block.fields
        streamed_input = "".join(block.pieces)
        if streamed_input:
            try:
                fields["input"] = jsontext.loads(streamed_input)
            except ValueError:
                fields["input"] = {"partial_json": streamed_input}
        name = as_text(fields.get("name")) or block.kind
        if block.kind.endswith(HOSTED_WORK):
            self.text.whole_part(WireOnly(WIRE, name, fields, "hosted-tool"))
        else:
            self.text.whole_part(WireOnly(WIRE, name, fields, "other"))

    def _cite(self, citation: Json) -> Citation:
        title = citation.get("title") or citation.get("document_title") or as_text(citation.get("cited_text"))[:200]
        return self.assembler.cite(citation.get("url") or citation.get("source"), title)

    def _read_stop_and_usage(self, ending: Json, usage: Any) -> None:
        if ending.get("stop_reason"):
            self._stop_open_blocks()
            self.assembler.finish(ending["stop_reason"], FINISHES)
            self.assembler.filter_reason = as_text(as_object(ending.get("stop_details")).get("explanation"))
            self.assembler.stop_sequence = as_text(ending.get("stop_sequence")) or None

        counts = without_none(as_object(usage))
        if not _input_tokens(counts):  # gateways zero the input in the last event, so keep the earlier counts
            counts |= {name: self._usage[name] for name in INPUT_COUNTS if name in self._usage}
        self._usage |= counts
        self.pass_on(places.USAGE, counts)
        self.assembler.usage(
            input_tokens=_input_tokens(self._usage),
            output_tokens=self._usage.get("output_tokens"),
            reasoning_tokens=paths.get(self._usage, "output_tokens_details.thinking_tokens"),
            cached_tokens=self._usage.get("cache_read_input_tokens"),
            cache_write_tokens=self._usage.get("cache_creation_input_tokens"),
        )


def _input_tokens(usage: Json) -> int | None:
    """Add up the input tokens, which this wire counts apart as uncached, written to the cache and read from it."""
    return total(*map(usage.get, INPUT_COUNTS))
