"""The ordered parts of one reply while it grows, and the events that announce each step.

Text is only ever appended to the open draft. Answer text that may yet prove to be reasoning is held, if the options
ask for that, and then no event mentions it until `release` or `retract_answer`.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.limits import MAX_PARTS, LimitError
from thinkcli.core.model.events import (
    AnswerDelta,
    Commentary,
    Event,
    PartEnd,
    PartKind,
    PartStart,
    ReasoningDelta,
    Retraction,
)
from thinkcli.core.model.messages import INLINE, Opaque, Part, Reasoning, Text, ToolCall
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.deltas import Deltas
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.reply.trimming import Trimmer

Place = tuple[int | None, int | None]
"""The number of an event, and the line that it starts on."""

_MAX_NOTICES_A_CODE = 5


class Damage(NamedTuple):
    """The point in a response at which something could not be read."""

    event: int
    size_before: int


class Draft:
    """A part that is still being written."""

    __slots__ = ("block", "ended", "index", "kind", "opaque", "pieces", "source")

    def __init__(self, kind: PartKind | Literal["commentary"], source: str = "", block: Hashable = None) -> None:
        self.kind = kind
        self.source = source
        self.block = block
        """What the wire knows this block of reasoning by."""
        self.pieces: list[str] = []
        self.opaque: Opaque | None = None
        self.index = 0
        self.ended = False

    @property
    def text(self) -> str:
        if len(self.pieces) > 1:
            self.pieces = ["".join(self.pieces)]
        return self.pieces[0] if self.pieces else ""

    @text.setter
    def text(self, text: str) -> None:
        self.pieces = [text] if text else []

    def freeze(self) -> Part:
        if self.kind == "reasoning":
            return Reasoning(self.text, self.source, opaque=self.opaque)
        return Text(self.text, self.kind == "commentary", opaque=self.opaque)


class CallDraft(Draft):
    def __init__(self, delegated: bool, place: Place) -> None:
        super().__init__("tool_call")
        self.id = ""
        self.name = ""
        self.deltas = Deltas()
        self.delegated = delegated
        self.cut = False
        self.place = place

    def freeze(self) -> ToolCall:
        return ToolCall(self.id, self.name, self.text, self.delegated, self.cut, opaque=self.opaque)


class WholeDraft(Draft):
    """A part that came in one piece."""

    def __init__(self, part: Part) -> None:
        super().__init__("other")
        self.part = part

    def freeze(self) -> Part:
        return self.part


class Parts:
    def __init__(self, options: SplitOptions, line: Callable[[], int]) -> None:
        self._hold = options.hold
        self._trimmer = Trimmer(options, self.notice) if options.json_answer or options.cut_at else None
        self._line = line
        self._noticed: Counter[object] = Counter()
        self._commentary: list[Draft] = []
        self.part_events = options.part_events
        self.held: list[Draft] = []
        self.drafts: list[Draft] = []
        self.open: Draft | None = None
        self.blocks: dict[Hashable, Draft] = {}
        self.events: list[Event] = []
        self.notices: list[Notice] = []
        self.first_damage: Damage | None = None
        self.event = 0
        """How many of the wire's events have been read."""
        self.size = 0
        """How many characters of content they held."""
        self.thoughts = 0
        """Goes up whenever reasoning arrives."""

    # Parts

    def begin(self, draft: Draft, announce: bool = True) -> Draft:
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
        """Calls end when their arguments are whole, and held text or commentary when it is sent."""
        draft = self.open
        self.open = None
        if draft and (draft.kind == "reasoning" or (draft.kind == "text" and not self.held)):
            self.end(draft)

    def end(self, draft: Draft) -> None:
        if self.part_events and not draft.ended:
            self.events.append(PartEnd(draft.index, draft.freeze()))
        draft.ended = True

    def add_whole(self, part: Part) -> None:
        self.count_size(part)
        self.end(self.begin(WholeDraft(part)))

    def count_size(self, value: Any) -> None:
        """Count data that is kept but is not text, so that it too is bounded."""
        self.size += len(jsontext.encode(value))

    def of_kind(self, kind: str) -> list[Draft]:
        return [draft for draft in self.drafts if draft.kind == kind]

    def freeze(self) -> tuple[Part, ...]:
        kept = [draft for draft in self.drafts if draft.kind != "reasoning" or draft.opaque or draft.text.strip()]
        return tuple(draft.freeze() for draft in kept)

    def _announce(self, draft: Draft) -> None:
        if self.part_events:
            self.events.append(PartStart(draft.index, "text" if draft.kind == "commentary" else draft.kind))

    # Reasoning

    def thought(self, text: str, source: str, block: Hashable) -> None:
        draft = self.open
        if draft is None or draft.kind != "reasoning" or draft.block != block:
            self.release()
            self.end_open()
            if self.drafts and self.drafts[-1].kind == "reasoning" and self.drafts[-1].pieces:
                self.events.append(ReasoningDelta("\n\n"))
            draft = self.begin_reasoning(source, block)
        self.thoughts += 1
        draft.pieces.append(text)
        self.events.append(ReasoningDelta(text))

    def begin_reasoning(self, source: str, block: Hashable) -> Draft:
        self.release()
        draft = self.begin(Draft("reasoning", source, block))
        self.blocks.setdefault(block, draft)
        return draft

    # The answer

    def answer(self, text: str, provisional: bool) -> None:
        holding = provisional and self._hold
        if self._trimmer and self._trimmer.must_hold(text):
            holding = True
        if self.held and not holding:
            self.release()
        draft = self.open
        if draft is None or draft.kind != "text" or (holding and not self.held):
            self.send_commentary(as_answer=False)
            draft = self.begin(Draft("text"), announce=not holding)
            if holding:
                self.held.append(draft)
        draft.pieces.append(text)
        if not holding:
            self.events.append(AnswerDelta(text, provisional))

    @property
    def reached_stop_sequence(self) -> bool:
        return self._trimmer is not None and self._trimmer.stopped

    def release(self) -> None:
        """Send the answer text that was held, in case it turned out to be reasoning or had to be trimmed."""
        for draft in self.held:
            if self._trimmer:
                draft.text = self._trimmer.trim(draft.text)
            self._announce(draft)
            self.events.append(AnswerDelta(draft.text))
            if draft is not self.open:
                self.end(draft)
        self.held.clear()

    def retract_answer(self, opener: str) -> None:
        """All answer text so far was reasoning, which began with `opener`."""
        if not self.held:
            self.events.append(Retraction())
        self.held.clear()
        self.open = None
        self.thoughts += 1
        first, *later = self.of_kind("text")
        first.text = "".join(draft.text for draft in (first, *later)).removeprefix(opener)
        for draft in (first, *later):
            draft.kind = "reasoning"
            draft.source = INLINE
        for draft in later:
            draft.text = ""
        first.ended = False
        self._announce(first)
        self.events.append(ReasoningDelta(first.text))
        self.end(first)

    def commentary(self, text: str, block: Hashable) -> None:
        """Commentary waits, since it is the answer if no final answer follows."""
        draft = self.open
        if draft is None or draft.kind != "commentary" or draft.block != block:
            self.release()
            draft = self.begin(Draft("commentary", block=block), announce=False)
            self._commentary.append(draft)
        self.size += len(text)
        draft.pieces.append(text)

    def send_commentary(self, as_answer: bool) -> None:
        if not self._commentary:
            return
        self.end_open()
        for number, draft in enumerate(self._commentary):
            self._announce(draft)
            if as_answer:
                draft.kind = "text"
                if number:
                    draft.text = "\n\n" + draft.text
                self.events.append(AnswerDelta(draft.text))
            else:
                self.events.append(Commentary(draft.text))
            self.end(draft)
        self._commentary.clear()

    # Notices

    @property
    def here(self) -> Place:
        return self.event or None, self._line() or None

    def notice(self, code: str, message: str, place: Place | None = None) -> None:
        if self._noticed[code, message] or self._noticed[code] >= _MAX_NOTICES_A_CODE:
            return
        self._noticed.update([(code, message), code])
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
        """The new text in one delta of a field, whatever a provider put there."""
        if type(delta) is not str:
            if delta is not None:
                self.report_damage(f"Expected text in {field}, and found {str(delta)[:60]}")
            return ""
        if deltas.plain and delta.isascii():
            self.size += len(delta)
            return delta
        if not delta:
            return ""
        undecided = deltas.cumulative is None
        text = deltas.add(delta)
        if undecided and deltas.cumulative:
            self.notice("field-cumulative", f"Each delta of {field} repeats all the text before it; it is kept once.")
        self.size += len(text)
        return text
