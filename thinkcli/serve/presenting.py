"""Turn a reply's events into those that the client is given: with our ids, and with reasoning sealed in envelopes."""

from msgspec.structs import replace

from thinkcli.core.model.events import AnswerDelta, Event, Finish, PartEnd, PartStart, ReasoningDelta, Retraction
from thinkcli.core.model.messages import Opaque, Origin, Part, Reasoning, ToolCall
from thinkcli.core.model.reply import Reply
from thinkcli.core.request import size
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import envelope, ids
from thinkcli.serve.envelope import Envelope


class Presenter:
    """Rewrites the events of one reply for its client."""

    def __init__(self, reply_id: str, client_wire: ServedFormat, origin: Origin, input_tokens: int) -> None:
        self._reply_id = reply_id
        self._wire = client_wire
        self._origin = origin
        self._input_tokens = input_tokens
        self._sealed: list[Part] = []
        self._skipping_thought = False
        self._new_paragraph = False

    def present(self, events: list[Event]) -> list[Event]:
        if len(events) == 1 and not self._new_paragraph and type(events[0]) in (AnswerDelta, ReasoningDelta):
            return events
        presented: list[Event] = []
        for event in events:
            if isinstance(event, Retraction):
                # That text has been sent as the answer already, so it is not sent again as a thought.
                self._skipping_thought = self._new_paragraph = True
            elif isinstance(event, PartEnd) and isinstance(event.part, Reasoning):
                if not self._skipping_thought:
                    presented.append(PartEnd(event.index, self._sealed_thought(event.part)))
                self._skipping_thought = False
            elif isinstance(event, AnswerDelta) and self._new_paragraph:
                self._new_paragraph = False
                presented.append(AnswerDelta(f"\n\n{event.text}"))
            elif isinstance(event, Finish):
                presented += self._ending(event.reply)
            elif not (isinstance(event, ToolCall) or self._skipping_thought):
                presented.append(event)
        return presented

    def _sealed_thought(self, part: Reasoning) -> Reasoning:
        if self._wire.carries_unsigned_reasoning and part.opaque is None:
            return part
        self._sealed.append(part)
        return replace(part, opaque=self._seal((part,), whole=False))

    def _seal(self, parts: tuple[Part, ...], whole: bool) -> Opaque:
        return envelope.seal(Envelope(self._reply_id, self._origin, parts, whole), self._wire, len(self._sealed) - 1)

    def _ending(self, reply: Reply) -> list[Event]:
        """The last events of a reply. Its calls are among them only if it has not failed, since a client runs them."""
        events: list[Event] = []
        calls = [call for call in reply.tool_calls if not call.delegated]
        if calls and reply.finish not in ("error", "truncated", "cancelled"):
            if any(_is_signed(part) and part not in self._sealed for part in reply.parts):
                # A signature came late, or sits on a call. The provider will want it, so it gets a block of its own.
                self._sealed.append(Reasoning(""))
                block = Reasoning("", opaque=self._seal(reply.parts, whole=True))
                events += [PartStart(-1, "reasoning"), PartEnd(-1, block)]
            events += [replace(call, id=ids.call_id(self._reply_id, position)) for position, call in enumerate(calls)]
        return [*events, Finish(self.with_usage(reply))]

    def with_usage(self, reply: Reply) -> Reply:
        """Fill in missing token counts with estimates, since clients decide from them when to compact."""
        usage = reply.usage
        if usage.input_tokens is None:
            usage = replace(usage, input_tokens=self._input_tokens)
        if usage.output_tokens is None:
            usage = replace(usage, output_tokens=size.tokens_in(reply.parts))
        return replace(reply, usage=usage)


def _is_signed(part: Part) -> bool:
    """Whether a part has data that its provider will want back, and that the client is not given."""
    if part.opaque is None:
        return False
    has_item_id = isinstance(part, ToolCall) and "id" in part.opaque.data
    return isinstance(part, Reasoning) or has_item_id or bool(part.opaque.signatures)
