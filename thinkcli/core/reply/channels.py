"""The text of one reply: the answer's channel goes through the tag splitter, and all reasoning through the mirror."""

from collections.abc import Hashable
from typing import Any

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import TagMode
from thinkcli.core.model.messages import INLINE
from thinkcli.core.reply import markers
from thinkcli.core.reply.calls import Calls
from thinkcli.core.reply.deltas import Deltas
from thinkcli.core.reply.mirror import Mirror, Sources
from thinkcli.core.reply.parts import Draft, Parts, Place
from thinkcli.core.reply.tags import TagSplitter

_LONGEST_MARKUP = max(map(len, markers.TOOL_MARKUP))


class Channels:
    def __init__(self, parts: Parts, tags: TagMode, opener_in_prompt: bool) -> None:
        self._parts = parts
        self._opener_in_prompt = opener_in_prompt
        self._tags = TagSplitter(self, tags)
        self._mirror = Mirror(lambda: "".join(draft.text.getvalue() for draft in parts.of_kind("reasoning")))
        self._answer = Deltas()
        self._fields: dict[str, Deltas] = {}
        self._waiting: dict[str, tuple[int, Sources, Hashable]] = {}  # fields whose first deltas are held
        self._inline_blocks = 0
        self._last_thought = ""
        self._first_echo: Place | None = None
        self._markup: tuple[str, Place] | None = None
        self.calls = Calls(parts, self.end)
        self.notice = parts.notice
        self.answer_heard = 0
        """The last event with text in the answer's channel."""
        self.sources: set[str] = set()
        self.first_thought: Place | None = None

    # What a wire reports

    def answer(self, text: Any) -> None:
        if text:
            self.answer_heard = self._parts.event
            if self._waiting:
                self._release_fields(heard_before=self.answer_heard)
            if text := self._parts.increment(text, self._answer, "the answer"):
                self._tags.feed(text)

    def reasoning(self, text: Any, sources: Sources, block: Hashable = None) -> None:
        """Text from a reasoning channel. `sources` are the fields of this event that all hold it."""
        if text:
            name = sources[0]
            if (deltas := self._fields.get(name)) is None:
                deltas = self._fields[name] = Deltas()
            text = self._parts.increment(text, deltas, name)
            if deltas.waiting:
                self._waiting[name] = (self._parts.event, sources, block)
            if text:
                self._field_thought(text, sources, block)

    def seal(self, native: Json, source: str, block: Hashable = None) -> None:
        """Keep what a block of reasoning needs in order to go back. The block may have had no text."""
        self._release_fields()
        self._tags.field_reasoning_came()
        (self._parts.blocks.get(block) or self._parts.begin_reasoning(source, block)).native = native

    def seal_answer(self, native: Json) -> None:
        self._tags.feed(self._answer.release())
        self._tags.undecided = False
        draft = self._parts.open
        if draft is None or draft.kind != "text" or draft.native:
            self._parts.append(draft := Draft("text"))
        draft.native = native

    # What the tag splitter reports

    def put_answer(self, text: str) -> None:
        if self.calls.unannounced:
            self.calls.announce()
        self._parts.answer(text, self._tags.undecided and self._opener_in_prompt)

    def open_block(self) -> None:
        self._inline_blocks += 1

    def put_thought(self, text: str) -> None:
        if INLINE not in self.sources and text.strip():
            self._heard((INLINE,))
            self.notice("tags-inline", "Reasoning came between markers, in the answer's own field.")
        self._thought(text, (INLINE,), (INLINE, self._inline_blocks))

    def retract_answer(self) -> None:
        self._heard((INLINE,))
        self._parts.retract_answer()

    # Endings

    def end(self) -> None:
        """The text has ended, for good or at a tool call."""
        self._release_fields()
        self._tags.feed(self._answer.release())
        self._tags.end()
        self._tags.undecided = False
        self._parts.release()

    def review(self) -> None:
        """Report what can only be told from the whole reply."""
        if self._mirror.echoes:
            code = "tags-mirrored" if INLINE in self.sources else "fields-mirrored"
            self.notice(code, "The same reasoning came in two places; it is kept once.", self._first_echo)
        if self._markup and not self.calls.by_key:
            markup, place = self._markup
            self.notice("tool-markup-in-reasoning", f"The reasoning holds {markup}, and no tool call came.", place)

    def _field_thought(self, text: str, sources: Sources, block: Hashable) -> None:
        if self._answer.waiting and self.answer_heard < self._parts.event - 1:
            self._tags.feed(self._answer.release())
        if text.isspace():
            if self._parts.open and self._parts.open.kind == "text":
                return  # some hosts pad the idle field while the answer streams
        elif sources[-1] not in self.sources:
            self._heard(sources)
            self._tags.field_reasoning_came()
        self._thought(text, sources, block)

    def _heard(self, sources: Sources) -> None:
        self.sources.update(sources)
        self.first_thought = self.first_thought or self._parts.here

    def _thought(self, text: str, sources: Sources, block: Hashable) -> None:
        text = self._mirror.new_text(text, sources)
        if self._mirror.echoes:
            self._first_echo = self._first_echo or self._parts.here
            if (draft := self._parts.open) and draft.kind == "reasoning":
                block = draft.block  # mirrors take turns to lead, within one block
        if text:
            if self.calls.unannounced:
                self.calls.announce()
            if self._last_thought or "<" in text:
                self._watch_for_markup(self._last_thought + text)
            self._parts.thought(text, sources[0], block)

    def _watch_for_markup(self, text: str) -> None:
        if not self._markup and (found := next((markup for markup in markers.TOOL_MARKUP if markup in text), None)):
            self._markup = (found, self._parts.here)
        self._last_thought = end if "<" in (end := text[-_LONGEST_MARKUP:]) else ""

    def _release_fields(self, heard_before: float = float("inf")) -> None:
        for name, (event, sources, block) in list(self._waiting.items()):
            if event < heard_before:
                del self._waiting[name]
                if text := self._fields[name].release():
                    self._field_thought(text, sources, block)
