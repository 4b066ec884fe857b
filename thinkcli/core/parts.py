"""Build the ordered parts of one reply, and announce each step as an event."""

from collections import Counter
from collections.abc import Hashable
from io import StringIO
from typing import Literal

from thinkcli.core.deltas import Deltas
from thinkcli.core.events import AnswerDelta, Event, ReasoningDelta, Retraction
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_PARTS, LimitError
from thinkcli.core.messages import INLINE, Part, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.notices import Notice

_MAX_NOTICES_A_CODE = 5


class Draft:
    """A part that is still growing."""

    def __init__(self, kind: Literal["text", "reasoning"], source: str = "", block: Hashable = None) -> None:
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


class CallDraft:
    def __init__(self, delegated: bool) -> None:
        self.id = ""
        self.name = ""
        self.deltas = Deltas()
        self.text = StringIO()
        self.native: Json | None = None
        self.delegated = delegated
        self.announced = False

    def freeze(self) -> ToolCall:
        return ToolCall(self.id, self.name, self.text.getvalue(), self.native, self.delegated)


class Parts:
    def __init__(self, hold: bool) -> None:
        self._hold = hold
        self._held = False
        self._noticed: Counter[object] = Counter()
        self.drafts: list[Draft | CallDraft | ToolResult] = []
        self.open: Draft | None = None
        self.blocks: dict[Hashable, Draft] = {}
        self.events: list[Event] = []
        self.notices: list[Notice] = []

    def append(self, draft: Draft | CallDraft | ToolResult) -> None:
        if len(self.drafts) >= MAX_PARTS:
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
        self._held, self.open = False, None
        draft.kind, draft.source = "reasoning", INLINE
        self.events.append(ReasoningDelta(draft.text.getvalue()))

    def notice(self, notice: Notice) -> None:
        said = (notice.code, notice.message)
        if not self._noticed[said] and self._noticed[notice.code] < _MAX_NOTICES_A_CODE:
            self._noticed.update([said, notice.code])
            self.notices.append(notice)
            self.events.append(notice)

    def of_kind(self, kind: str) -> list[Draft]:
        return [draft for draft in self.drafts if isinstance(draft, Draft) and draft.kind == kind]

    def freeze(self) -> tuple[Part, ...]:
        parts = (draft if isinstance(draft, ToolResult) else draft.freeze() for draft in self.drafts)
        return tuple(part for part in parts if not isinstance(part, Reasoning) or part.native or part.text.strip())
