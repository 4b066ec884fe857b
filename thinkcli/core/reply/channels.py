"""The text of one reply: the answer's channel goes through the tag splitter, and all reasoning through the mirror.

A reasoning channel is never scanned for markers. Parts keep the order in which their text arrived, even where
`Deltas` holds a field's first deltas for a moment.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.model.messages import INLINE, Opaque, Part
from thinkcli.core.reply import markers
from thinkcli.core.reply.calls import Calls
from thinkcli.core.reply.deltas import Deltas
from thinkcli.core.reply.mirror import Mirror, Sources
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.reply.parts import Draft, Parts, Place
from thinkcli.core.reply.tags import TagSplitter

_LONGEST_MARKUP = max(map(len, markers.TOOL_MARKUP))


class _HeldField(NamedTuple):
    event: int
    sources: Sources
    block: Hashable


class Channels:
    def __init__(self, parts: Parts, options: SplitOptions) -> None:
        self._parts = parts
        self._opener_in_prompt = options.opener_in_prompt
        self._tags = TagSplitter(self, options)
        self._mirror = Mirror(lambda: "".join(draft.text for draft in parts.of_kind("reasoning")))
        self._answer = Deltas()
        self._fields: dict[str, Deltas] = {}
        self._held_fields: dict[str, _HeldField] = {}
        self._inline_blocks = 0
        self._answer_end = ""  # the last text of the answer
        self._new_message = False
        self._thought_end = ""  # kept while it may be the start of markup
        self._first_echo: Place | None = None
        self._markup: tuple[str, Place] | None = None
        self.calls = Calls(parts, options.tools, self._interrupt)
        self.notice = parts.notice
        self.answer_heard = 0
        """The last event with text in the answer's channel."""
        self.sources: set[str] = set()
        self.first_thought: Place | None = None

    # What a wire reports

    def answer(self, delta: Any) -> None:
        if not delta:
            return
        self.answer_heard = self._parts.event
        if self._held_fields:
            self._release_fields(heard_before=self.answer_heard)
        text = self._parts.increment(delta, self._answer, "the answer")
        if text:
            self._tags.feed(text)

    def commentary(self, delta: Any, block: Hashable) -> None:
        if isinstance(delta, str):
            self._release()
            self._parts.commentary(delta.encode(errors="replace").decode(), block)

    def new_message(self) -> None:
        """Any more answer text is a separate message, which a blank line sets apart."""
        if self.answer_heard:
            self._interrupt(settled=True)
            self._parts.end_open()
            self._new_message = bool(self._answer_end)

    def whole_part(self, part: Part, separates: bool = True) -> None:
        """Media, or a hosted tool's work. It usually `separates` the text around it into two messages."""
        self._release()
        if separates:
            self.new_message()
        self._parts.add_whole(part)

    def reasoning(self, delta: Any, sources: Sources, block: Hashable = None) -> None:
        """Text from a reasoning channel. `sources` are the fields of this event that all hold it."""
        if not delta:
            return
        name = sources[0]
        if name not in self._fields:
            self._fields[name] = Deltas()
        deltas = self._fields[name]
        text = self._parts.increment(delta, deltas, name)
        if deltas.waiting:
            self._held_fields[name] = _HeldField(self._parts.event, sources, block)
        if text:
            self._field_thought(text, sources, block)

    def sign_reasoning(self, opaque: Opaque, source: str, block: Hashable = None, counted: bool = False) -> None:
        """Keep what a block of reasoning needs in order to go back, and end it. It may have had no text.

        `counted` says that the data's size was counted as it came.
        """
        self._release_fields()
        self._tags.note_field_reasoning()
        if not counted:
            self._parts.count_size(opaque.data)
        draft = self._parts.blocks.get(block) or self._parts.begin_reasoning(source, block)
        draft.opaque = opaque
        if draft is self._parts.open:
            self._parts.end_open()

    def sign_answer(self, opaque: Opaque) -> None:
        self._release()
        self._settle()
        self._parts.count_size(opaque.data)
        draft = self._parts.open
        if draft is None or draft.kind not in ("text", "commentary") or draft.opaque:
            draft = self._parts.begin(Draft("text"))
        draft.opaque = opaque

    # What the tag splitter reports

    def put_answer(self, text: str) -> None:
        provisional = self._tags.may_retract and self._opener_in_prompt
        if self.calls.unannounced and not provisional:
            self._parts.release()
            self.calls.announce()
        if self._new_message:
            self._new_message = False
            breaks = len(self._answer_end) - len(self._answer_end.rstrip("\n")) + len(text) - len(text.lstrip("\n"))
            text = "\n" * (2 - breaks) + text
        self._answer_end = text if len(text) > 1 else self._answer_end[-1:] + text
        self._parts.answer(text, provisional)

    def open_block(self) -> None:
        self._inline_blocks += 1

    def put_thought(self, text: str) -> None:
        if INLINE not in self.sources and text.strip():
            self._heard((INLINE,))
            self.notice("tags-inline", "Reasoning came between markers, in the answer's own field.")
        self._thought(text, (INLINE,), (INLINE, self._inline_blocks))

    def retract_answer(self, opener: str) -> None:
        self._heard((INLINE,))
        self._answer_end = ""
        self._parts.retract_answer(opener)

    # Endings

    def close(self, finished: bool) -> None:
        """The text has ended for good. Only a reply that `finished` cleanly can end in a call written as text."""
        self._release()
        recovered = self._tags.end(finished)
        self._settle()
        self._parts.send_commentary(as_answer=not self._answer_end)
        for name, arguments in recovered:
            self.notice("tool-call-recovered", f"The call to {name} came as text, and was read as a call.")
            self.calls.add_whole(None, name, jsontext.dumps(arguments))

        if self._mirror.echoes:
            code = "tags-mirrored" if INLINE in self.sources else "fields-mirrored"
            self.notice(code, "The same reasoning came in two places; it is kept once.", self._first_echo)
        if self._markup and not self.calls.by_key:
            markup, place = self._markup
            self.notice("tool-markup-in-reasoning", f"The reasoning holds {markup}, and no tool call came.", place)

    def _interrupt(self, settled: bool) -> None:
        """Something other than text begins. Unless that `settled` it, a closer may still come after it."""
        self._release()
        self._tags.end()
        if settled:
            self._settle()

    def _settle(self) -> None:
        """The answer so far is no reasoning."""
        self._tags.confirm_answer()
        self._parts.release()

    def _release(self) -> None:
        self._release_fields()
        self._release_answer()

    def _release_answer(self) -> None:
        text = self._answer.release()
        if text:
            self._tags.feed(text)

    def _release_fields(self, heard_before: float = float("inf")) -> None:
        for name, held in list(self._held_fields.items()):
            if held.event < heard_before:
                del self._held_fields[name]
                text = self._fields[name].release()
                if text:
                    self._field_thought(text, held.sources, held.block)

    # Reasoning

    def _field_thought(self, text: str, sources: Sources, block: Hashable) -> None:
        if self._answer.waiting and self.answer_heard < self._parts.event - 1:
            self._release_answer()
        if text.isspace():
            if self._parts.open and self._parts.open.kind != "reasoning":
                return  # some providers pad the idle field while the answer streams
        elif sources[-1] not in self.sources:
            self._heard(sources)
            self._tags.note_field_reasoning()
        self._thought(text, sources, block)

    def _heard(self, sources: Sources) -> None:
        self.sources.update(sources)
        self.first_thought = self.first_thought or self._parts.here

    def _thought(self, text: str, sources: Sources, block: Hashable) -> None:
        text = self._mirror.new_text(text, sources)
        if self._mirror.echoes:
            self._first_echo = self._first_echo or self._parts.here
            draft = self._parts.open
            if draft and draft.kind == "reasoning":
                block = draft.block  # mirrors take turns to lead, within one block
        if not text:
            return
        if self.calls.unannounced:
            self._parts.release()
            self.calls.announce()
        if not self._markup and (self._thought_end or "<" in text):
            self._watch_for_markup(self._thought_end + text)
        self._parts.thought(text, sources[0], block)

    def _watch_for_markup(self, text: str) -> None:
        for markup in markers.TOOL_MARKUP:
            if markup in text:
                self._markup = (markup, self._parts.here)
                return
        end = text[-_LONGEST_MARKUP:]
        self._thought_end = end if "<" in end else ""
