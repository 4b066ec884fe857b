"""The ordered parts of one reply while it grows, and the events and notices that announce each step."""

from collections import Counter
from collections.abc import Callable, Hashable
from io import StringIO
from typing import Any, Literal

from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_PARTS, LimitError
from thinkcli.core.model.events import AnswerDelta, Event, ReasoningDelta, Retraction
from thinkcli.core.model.messages import INLINE, Part, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.deltas import Deltas

Place = tuple[int | None, int | None]
"""The number of an event, and the line that it starts on."""

_MAX_NOTICES_A_CODE = 5


class Draft:
    def __init__(self, kind: Literal["text", "reasoning", "call"], source: str = "", block: Hashable = None) -> None:
        self.kind = kind
        self.source = source
        self.block = block
        self.text = StringIO()
        self.native: Json | None = None

    def freeze(self) -> Part:
        text = self.text.getvalue()
        return Text(text, self.native) if self.kind == "text" else Reasoning(text, self.source, self.native)

    def replace_text(self, text: str) -> None:
        self.text = StringIO()
        self.text.write(text)


class CallDraft(Draft):
    def __init__(self, delegated: bool, place: Place) -> None:
        super().__init__("call")
        self.id = ""
        self.name = ""
        self.deltas = Deltas()
        self.delegated = delegated
        self.place = place
        self.announced = False

    def freeze(self) -> ToolCall:
        return ToolCall(self.id, self.name, self.text.getvalue(), self.native, self.delegated)


class Parts:
    def __init__(self, hold: bool, line: Callable[[], int]) -> None:
        self._hold = hold
        self._held = False
        self._line = line
        self._noticed: Counter[object] = Counter()
        self.drafts: list[Draft | ToolResult] = []
        self.open: Draft | None = None
        self.blocks: dict[Hashable, Draft] = {}
        self.events: list[Event] = []
        self.notices: list[Notice] = []
        self.event = 0
        """How many of the wire's events have been read."""
        self.size = 0
        """How many characters of content they held."""

    def append(self, draft: Draft | ToolResult) -> None:
        if len(self.drafts) == MAX_PARTS:
            self.drafts.append(Draft("text"))  # past the limit, so that closing the reply does not raise again
            raise LimitError(f"the reply has more than {MAX_PARTS:,} parts")
        self.release()
        self.drafts.append(draft)
        self.open = draft if isinstance(draft, Draft) else None

    def answer(self, text: str, provisional: bool) -> None:
        draft = self.open
        if draft is None or draft.kind != "text":
            self.append(draft := Draft("text"))
        if provisional and self._hold:
            self._held = True
        else:
            if self._held:
                self.release()
            self.events.append(AnswerDelta(text, provisional))
        draft.text.write(text)

    def thought(self, text: str, source: str, block: Hashable) -> None:
        draft = self.open
        if draft is None or draft.kind != "reasoning" or draft.block != block:
            if draft is not None and draft.kind == "reasoning" and draft.text.tell():
                self.events.append(ReasoningDelta("\n\n"))
            draft = self.begin_reasoning(source, block)
        draft.text.write(text)
        self.events.append(ReasoningDelta(text))

    def begin_reasoning(self, source: str, block: Hashable) -> Draft:
        self.append(draft := Draft("reasoning", source, block))
        self.blocks.setdefault(block, draft)
        return draft

    def release(self) -> None:
        """Send the answer text that was held in case it turned out to be reasoning."""
        if self._held and self.open:
            self.events.append(AnswerDelta(self.open.text.getvalue()))
        self._held = False

    def retract_answer(self) -> None:
        draft = self.open
        assert draft is not None
        if not self._held:
            self.events.append(Retraction())
        self._held = False
        draft.kind, draft.source, draft.block = "reasoning", INLINE, object()
        self.events.append(ReasoningDelta(draft.text.getvalue()))

    def of_kind(self, kind: str) -> list[Draft]:
        return [draft for draft in self.drafts if isinstance(draft, Draft) and draft.kind == kind]

    def freeze(self) -> tuple[Part, ...]:
        parts = (draft if isinstance(draft, ToolResult) else draft.freeze() for draft in self.drafts)
        return tuple(part for part in parts if not isinstance(part, Reasoning) or part.native or part.text.strip())

    @property
    def here(self) -> Place:
        return self.event or None, self._line() or None

    def notice(self, code: str, message: str, place: Place | None = None) -> None:
        if not self._noticed[code, message] and self._noticed[code] < _MAX_NOTICES_A_CODE:
            self._noticed.update([(code, message), code])
            self.notices.append(notice := Notice(code, message, *(place or self.here)))
            self.events.append(notice)

    def increment(self, delta: Any, deltas: Deltas, field: str) -> str:
        """The new text in one delta of a field, whatever a host put there."""
        if type(delta) is not str:
            if delta is not None:
                self.notice("bad-event", f"Expected text in {field}, and found {str(delta)[:60]}")
            return ""
        undecided = deltas.cumulative is None
        text = deltas.add(delta) if delta else ""
        if undecided and deltas.cumulative:
            self.notice("field-cumulative", f"Each delta of {field} repeats all the text before it; it is kept once.")
        self.size += len(text)
        return text
