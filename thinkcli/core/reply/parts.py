"""The ordered parts of one reply while it grows, and the events that announce each change.

Text is only ever appended to the open draft. Answer text that may yet prove to be reasoning is held, if the options ask
for that, and then no event mentions it until `release` or `retract_answer`.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.limits import MAX_PARTS, LimitError
from thinkcli.core.model.events import (
    AnswerDelta,
    Commentary,
    Event,
    PartEnd,
    PartStart,
    ReasoningDelta,
    Retraction,
)
from thinkcli.core.model.messages import INLINE, Part
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.deltas import Deltas
from thinkcli.core.reply.drafts import Draft, Place, WholeDraft
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.reply.trimming import Trimmer

_MAX_NOTICES_PER_CODE = 5


class Damage(NamedTuple):
    """The point in a response at which something could not be read."""

    event: int
    size_before: int
    """The size of the reply's content at that point."""


class Parts:
    """Collects the drafts, events and notices of one reply."""

    def __init__(self, options: SplitOptions, line: Callable[[], int]) -> None:
        self._hold_provisional = options.hold
        self._joins_messages = options.joins_messages
        needs_trimming = options.json_answer or options.cut_at
        self._trimmer = Trimmer(options, self.notice) if needs_trimming else None
        self._line = line
        self._messages_by_code: dict[str, list[str]] = {}
        self._commentary: list[Draft] = []
        self.part_events = options.part_events
        self._held: list[Draft] = []  # answer text that no event has mentioned yet
        self.drafts: list[Draft] = []
        self.open: Draft | None = None
        self.blocks: dict[Hashable, Draft] = {}
        """The first draft of each block of reasoning, by the wire's key."""
        self.events: list[Event] = []
        """The events that the caller has not taken yet."""
        self.notices: list[Notice] = []
        self.first_damage: Damage | None = None
        self.event = 0
        """How many of the wire's events have been read."""
        self.size = 0
        """How many characters of content they held."""
        self.thoughts = 0
        """A counter that goes up whenever reasoning arrives."""

    # Parts

    def begin(self, draft: Draft, announce: bool = True) -> Draft:
        """End the open draft, and open `draft`. If `announce` is false, its `PartStart` is left for later."""
        if len(self.drafts) == MAX_PARTS:
            self.drafts.append(Draft("text"))  # past the limit, so that closing the reply does not raise again
            raise LimitError(f"the reply has more than {MAX_PARTS:,} parts")
        if self._trimmer and draft.kind == "tool_call":
            self._trimmer.keep_fences()
        self.end_open()
        draft.index = len(self.drafts)
        self.drafts.append(draft)
        self.open = draft
        if announce:
            self._announce(draft)
        return draft

    def end_open(self) -> None:
        """Stop appending to the open draft, and end it if it is reasoning or text that was already sent.

        A call ends later, when its arguments are complete. Held text and commentary end when they are sent.
        """
        draft = self.open
        self.open = None
        if draft is None:
            return
        is_sent_text = draft.kind == "text" and not self._held
        if draft.kind == "reasoning" or is_sent_text:
            self.end(draft)

    def end(self, draft: Draft) -> None:
        """Emit a draft's `PartEnd`, at most once."""
        if self.part_events and not draft.ended:
            self.events.append(PartEnd(draft.index, draft.freeze()))
        draft.ended = True

    def add_whole(self, part: Part) -> None:
        """Add a part that came in one piece."""
        self.count_size(part)
        self.end(self.begin(WholeDraft(part)))

    def count_size(self, value: Any) -> None:
        """Count data other than text towards the reply's size limit."""
        self.size += len(jsontext.encode(value))

    def of_kind(self, kind: str) -> list[Draft]:
        return [draft for draft in self.drafts if draft.kind == kind]

    def freeze(self) -> tuple[Part, ...]:
        """Return the finished parts, without blocks of reasoning that are blank and unsigned."""
        return tuple(draft.freeze() for draft in self.drafts if not draft.is_blank_reasoning)

    def _announce(self, draft: Draft) -> None:
        if self.part_events:
            self.events.append(PartStart(draft.index, "text" if draft.kind == "commentary" else draft.kind))

    # Reasoning

    def thought(self, text: str, source: str, block: Hashable) -> None:
        """Append reasoning to `block`, starting a new part if that block is not the open one."""
        draft = self.open
        if draft is None or draft.kind != "reasoning" or draft.block != block:
            self.release()
            self.end_open()
            if self._ends_with_reasoning_text():
                self.events.append(ReasoningDelta("\n\n"))
            draft = self.begin_reasoning(source, block)
        self.thoughts += 1
        draft.pieces.append(text)
        self.events.append(ReasoningDelta(text))

    def _ends_with_reasoning_text(self) -> bool:
        if not self.drafts:
            return False
        last = self.drafts[-1]
        return last.kind == "reasoning" and bool(last.pieces)

    def begin_reasoning(self, source: str, block: Hashable) -> Draft:
        """Open a part for a block of reasoning that came in the field `source`."""
        self.release()
        draft = self.begin(Draft("reasoning", source, block))
        self.blocks.setdefault(block, draft)
        return draft

    # The answer

    def answer(self, text: str, provisional: bool) -> None:
        """Append answer text, and send or hold it. `provisional` text may still turn out to be reasoning."""
        holding = provisional and self._hold_provisional
        if self._trimmer and self._trimmer.must_hold(text):
            holding = True
        if self._held and not holding:
            self.release()
        draft = self.open
        starts_holding = holding and not self._held
        if draft is None or draft.kind != "text" or starts_holding:
            self.send_commentary(as_answer=False)
            draft = self.begin(Draft("text"), announce=not holding)
            if holding:
                self._held.append(draft)
        draft.pieces.append(text)
        if not holding:
            self.events.append(AnswerDelta(text, provisional))

    @property
    def matched_stop(self) -> str | None:
        """The stop sequence at which the answer was cut here, rather than by the provider."""
        return self._trimmer.matched_stop if self._trimmer else None

    @property
    def holds_answer(self) -> bool:
        return bool(self._held)

    def release(self) -> None:
        """Send the answer text that was held, in case it turned out to be reasoning or had to be trimmed."""
        for draft in self._held:
            if self._trimmer:
                draft.text = self._trimmer.trim(draft.text)
            self._announce(draft)
            self.events.append(AnswerDelta(draft.text))
            if draft is not self.open:
                self.end(draft)
        self._held.clear()

    def retract_answer(self, opener: str) -> None:
        """Turn all the answer text so far into one part of reasoning, removing `opener` from its start."""
        if not self._held:
            self.events.append(Retraction())
        self._held.clear()
        self.open = None
        self.thoughts += 1
        drafts = self.of_kind("text")
        reasoning = "".join(draft.text for draft in drafts).removeprefix(opener)
        for draft in drafts:
            draft.kind = "reasoning"
            draft.source = INLINE
            draft.text = ""
        first = drafts[0]
        first.text = reasoning
        first.ended = False
        self._announce(first)
        self.events.append(ReasoningDelta(first.text))
        self.end(first)

    def commentary(self, text: str, block: Hashable) -> None:
        """Append commentary. It is held, because it becomes the answer if no final answer follows."""
        draft = self.open
        if draft is None or draft.kind != "commentary" or draft.block != block:
            self.release()
            draft = self.begin(Draft("commentary", block=block), announce=False)
            self._commentary.append(draft)
        self.size += len(text)
        draft.pieces.append(text)

    def send_commentary(self, as_answer: bool) -> None:
        """Send the held commentary, either as commentary or as the answer."""
        if not self._commentary:
            return
        self.end_open()
        for number, draft in enumerate(self._commentary):
            self._announce(draft)
            if as_answer:
                draft.kind = "text"
                if number and self._joins_messages:
                    draft.text = "\n\n" + draft.text
                self.events.append(AnswerDelta(draft.text))
            else:
                self.events.append(Commentary(draft.text))
            self.end(draft)
        self._commentary.clear()

    # Notices

    @property
    def here(self) -> Place:
        """The place in the response that is being read."""
        return self.event or None, self._line() or None

    def notice(self, code: str, message: str, place: Place | None = None) -> None:
        """Add a notice, unless it repeats an earlier one or its code has been reported often enough."""
        earlier = self._messages_by_code.setdefault(code, [])
        if message in earlier or len(earlier) >= _MAX_NOTICES_PER_CODE:
            return
        earlier.append(message)
        notice = Notice(code, message, *(place or self.here))
        self.notices.append(notice)
        self.events.append(notice)

    def report_damage(self, message: str, place: Place | None = None) -> None:
        """Record that an event, or a part of one, could not be read."""
        place = place or self.here
        self.notice("bad-event", message, place)
        if self.first_damage is None:
            self.first_damage = Damage(place[0] or 0, self.size)

    def increment(self, delta: Any, deltas: Deltas, field: str) -> str:
        """Return the new text in one delta of a field, and count its size. A delta that is not text is damage."""
        if type(delta) is not str:
            if delta is not None:
                self.report_damage(f"Expected text in {field}, and found {str(delta)[:60]}")
            return ""
        if deltas.passes_through and delta.isascii():
            self.size += len(delta)
            return delta
        if not delta:
            return ""
        was_undecided = deltas.cumulative is None
        text = deltas.add(delta)
        if was_undecided and deltas.cumulative:
            self.notice("field-cumulative", f"Each delta of {field} repeats all the text before it; it is kept once.")
        self.size += len(text)
        return text
