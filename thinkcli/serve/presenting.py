"""Turn a reply's events into those that the client is given: with our ids, and with reasoning sealed in envelopes."""

from msgspec.structs import replace

from thinkcli.core.model.events import (
    AnswerDelta,
    ArgumentsDelta,
    CallBegun,
    Event,
    Finish,
    PartEnd,
    PartStart,
    ReasoningDelta,
    Retraction,
)
from thinkcli.core.model.messages import Opaque, Origin, Part, Reasoning, ToolCall
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request, functions_in
from thinkcli.core.request import size
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import checks, envelope, ids
from thinkcli.serve.call_streaming import StreamedCall
from thinkcli.serve.envelope import Envelope


class Presenter:
    """Rewrites the events of one reply for its client."""

    def __init__(self, reply_id: str, client_wire: ServedFormat, request: Request, origin: Origin, tokens: int) -> None:
        """`request` is the client's, and `tokens` an estimate of its size."""
        self._reply_id = reply_id
        self._wire = client_wire
        self._request = request
        self._origin = origin
        self._input_tokens = tokens
        self._sealed: list[Part] = []
        self._skipping_thought = False
        self._new_paragraph = False
        self._streamed: StreamedCall | None = None

    def present(self, events: list[Event]) -> list[Event]:
        is_one_delta = len(events) == 1 and type(events[0]) in (AnswerDelta, ReasoningDelta)
        if is_one_delta and not (self._new_paragraph or self._streamed):
            return events
        presented: list[Event] = []
        for event in events:
            if isinstance(event, Finish):
                presented += self._ending(event.reply)
            elif self._streamed:
                presented += self._streamed.take(event)
            elif isinstance(event, CallBegun) and not isinstance(events[-1], Finish):
                presented += self._begin_call(event)
            else:
                presented += self._rewritten(event)
        return presented

    def _rewritten(self, event: Event) -> list[Event]:
        if isinstance(event, Retraction):
            # That text has been sent as the answer already, so it is not sent again as a thought.
            self._skipping_thought = self._new_paragraph = True
            return []
        if isinstance(event, PartEnd) and isinstance(event.part, Reasoning):
            was_skipped = self._skipping_thought
            self._skipping_thought = False
            return [] if was_skipped else [PartEnd(event.index, self._sealed_thought(event.part))]
        if isinstance(event, AnswerDelta) and self._new_paragraph:
            self._new_paragraph = False
            return [AnswerDelta(f"\n\n{event.text}")]
        if self._skipping_thought or isinstance(event, ToolCall | CallBegun | ArgumentsDelta):
            return []
        return [event]

    def _begin_call(self, begun: CallBegun) -> list[Event]:
        """Start to stream a call, if the client takes its arguments as JSON in deltas."""
        tools = [tool for tool in functions_in(self._request.tools_in_force) if tool.name == begun.call.name]
        if not (self._request.stream and tools and self._wire.streams_arguments(tools[0], self._request)):
            return []
        self._streamed = StreamedCall(begun, tools[0].parameters or {})
        return [replace(begun, call=replace(begun.call, id=ids.call_id(self._reply_id, 0)))]

    def _sealed_thought(self, part: Reasoning) -> Reasoning:
        if self._wire.carries_unsigned_reasoning and part.opaque is None:
            return part
        self._sealed.append(part)
        return replace(part, opaque=self._seal((part,), whole=False))

    def _seal(self, parts: tuple[Part, ...], whole: bool) -> Opaque:
        return envelope.seal(Envelope(self._reply_id, self._origin, parts, whole), self._wire, len(self._sealed) - 1)

    def _ending(self, reply: Reply) -> list[Event]:
        """The last events of a reply. Its calls are among them only if it has not failed, since a client runs them."""
        if reply.broke_off:
            return [Finish(self.with_usage(reply))]
        own_calls = [call for call in reply.tool_calls if not call.delegated]
        calls = [replace(call, id=ids.call_id(self._reply_id, position)) for position, call in enumerate(own_calls)]
        events: list[Event] = []
        if self._streamed:
            first = self._streamed.finished(calls.pop(0))
            if first.arguments is None and not (first.cut or self._wire.takes_broken_arguments):
                return [Finish(checks.failed(reply, f"The model's call to {first.name} has broken arguments."))]
            events.append(first)
            for event in self._streamed.held:
                events += self._rewritten(event)
        if own_calls and any(_is_signed(part) and part not in self._sealed for part in reply.parts):
            # A signature came late, or sits on a call. The provider will want it, so it gets a block of its own.
            self._sealed.append(Reasoning(""))
            block = Reasoning("", opaque=self._seal(reply.parts, whole=True))
            events += [PartStart(-1, "reasoning"), PartEnd(-1, block)]
        return [*events, *calls, Finish(self.with_usage(reply))]

    def with_usage(self, reply: Reply) -> Reply:
        """Estimate token counts that are missing or zero, since clients decide from them when to compact."""
        usage = reply.usage
        input_tokens = usage.input_tokens or self._input_tokens
        output_tokens = usage.output_tokens or size.tokens_in(reply.parts)
        return replace(reply, usage=replace(usage, input_tokens=input_tokens, output_tokens=output_tokens))


def _is_signed(part: Part) -> bool:
    """Whether a part has data that its provider will want back, and that the client is not given."""
    if part.opaque is None:
        return False
    has_item_id = isinstance(part, ToolCall) and "id" in part.opaque.data
    return isinstance(part, Reasoning) or has_item_id or bool(part.opaque.signatures)
