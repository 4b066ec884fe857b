"""Route the text of one reply: the answer through the tag splitter, and all reasoning through the mirror.

A channel is a field that text arrives in. A reasoning channel is never scanned for markers. Parts keep the order in
which their text arrived, even where `Deltas` holds a field's first deltas for a moment.
"""

from collections.abc import Hashable
from io import StringIO
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.model.messages import INLINE, Opaque, Part
from thinkcli.core.reply import markers
from thinkcli.core.reply.calls import Calls
from thinkcli.core.reply.deltas import Deltas
from thinkcli.core.reply.drafts import Draft, Place
from thinkcli.core.reply.mirror import Mirror, Sources
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.reply.parts import Parts
from thinkcli.core.reply.tags import TagSplitter

_LONGEST_MARKUP = max(map(len, markers.TOOL_MARKUP))


class _HeldField(NamedTuple):
    """A reasoning field whose first deltas are held, and the event that it last had text in."""

    event: int
    sources: Sources
    block: Hashable


class Channels:
    """Receives a reply's text from a wire's decoder, and writes it to `Parts`. It is also the tag splitter's sink."""

    def __init__(self, parts: Parts, options: SplitOptions) -> None:
        self._parts = parts
        self._opener_in_prompt = options.opener_in_prompt
        self._joins_messages = options.joins_messages
        self._tags = TagSplitter(self, options)
        self._mirror = Mirror(lambda: "".join(draft.text for draft in parts.of_kind("reasoning")))
        self._answer_deltas = Deltas()
        self._field_deltas: dict[str, Deltas] = {}
        self._held_fields: dict[str, _HeldField] = {}
        self._inline_blocks = 0
        self._answer_end = ""  # the last text of the answer
        self._needs_blank_line = False
        self._thought_end = ""  # kept while it may be the start of markup
        self._first_echo: Place | None = None
        self._markup_in_reasoning: tuple[str, Place] | None = None
        self.calls = Calls(parts, options, self._interrupt)
        self.notice = parts.notice
        self.last_answer_event = 0
        """The number of the last event with text in the answer's channel; 0 if there was none."""
        self.sources: set[str] = set()
        """Every field that reasoning text has come in."""
        self.first_thought: Place | None = None
        self.received = StringIO(newline="") if options.details else None
        """The answer's channel as it came, which the spans of citations refer to."""

    # Called by a wire's decoder

    def answer(self, delta: Any) -> None:
        """Take a delta of the answer's channel, which may hold inline reasoning and markup."""
        if not delta:
            return
        self.last_answer_event = self._parts.event
        if self._held_fields:
            self._release_fields(before_event=self.last_answer_event)
        text = self._parts.increment(delta, self._answer_deltas, "the answer")
        if text:
            self._feed_tags(text)

    def commentary(self, delta: Any, block: Hashable) -> None:
        """Take a delta of text that the wire marks as a remark before the final answer."""
        if isinstance(delta, str):
            self._release_deltas()
            self._parts.commentary(delta.encode(errors="replace").decode(), block)

    def new_message(self) -> None:
        """Start a new message, so that a blank line sets any more answer text apart."""
        if self.last_answer_event:
            self.end_text()
            self._needs_blank_line = self._joins_messages and bool(self._answer_end)

    def end_text(self) -> None:
        """End the open part, so that any more answer text is a part of its own."""
        if self.last_answer_event:
            self._interrupt(confirm=True)
            self._parts.end_open()

    def received_between(self, start: int, end: int | None = None) -> str:
        """Return a slice of the answer's channel. It is empty unless details are kept."""
        if self.received is None:
            return ""
        self._release_answer()
        length = self.received.tell()
        self.received.seek(min(start, length))
        text = self.received.read(None if end is None else max(end - start, 0))
        self.received.seek(length)
        return text

    def whole_part(self, part: Part, separates: bool = True) -> None:
        """Add media or a hosted tool's work. If it `separates`, the text around it becomes two messages."""
        self._release_deltas()
        if separates:
            self.new_message()
        self._parts.add_whole(part)

    def reasoning(self, delta: Any, sources: Sources, block: Hashable = None) -> None:
        """Take a delta of a reasoning channel. `sources` are the fields of this event that all hold it."""
        if not delta:
            return
        name = sources[0]
        if name not in self._field_deltas:
            self._field_deltas[name] = Deltas()
        deltas = self._field_deltas[name]
        text = self._parts.increment(delta, deltas, name)
        if deltas.waiting:
            self._held_fields[name] = _HeldField(self._parts.event, sources, block)
        if text:
            self._add_field_thought(text, sources, block)

    def sign_reasoning(self, opaque: Opaque, source: str, block: Hashable = None, counted: bool = False) -> None:
        """Attach the data that a block of reasoning needs for send-back, and end the block, which may be empty.

        `counted` means that the data's size was already counted as it arrived.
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
        """Attach a signature to the open text part, or to a new, empty one."""
        self._release_deltas()
        self._confirm_answer()
        self._parts.count_size(opaque.data)
        draft = self._parts.open
        if draft is None or draft.kind not in ("text", "commentary") or draft.opaque:
            draft = self._parts.begin(Draft("text"))
        draft.opaque = opaque

    # Called by the tag splitter

    def put_answer(self, text: str) -> None:
        provisional = self._tags.may_retract and self._opener_in_prompt
        if self.calls.unannounced and not provisional:
            self._parts.release()
            self.calls.announce()
        if self._needs_blank_line:
            self._needs_blank_line = False
            text = _missing_line_breaks(self._answer_end, text) + text
        # Keep at least two characters, to see whether the answer ends in a blank line.
        self._answer_end = text if len(text) > 1 else self._answer_end[-1:] + text
        self._parts.answer(text, provisional)

    def open_block(self) -> None:
        self._inline_blocks += 1

    def put_thought(self, text: str) -> None:
        if INLINE not in self.sources and text.strip():
            self._record_sources((INLINE,))
            self.notice("tags-inline", "Reasoning came between markers, in the answer's own field.")
        self._add_thought(text, (INLINE,), (INLINE, self._inline_blocks))

    def retract_answer(self, opener: str) -> None:
        self._record_sources((INLINE,))
        self._answer_end = ""
        self._parts.retract_answer(opener)

    # Endings

    def close(self, finished: bool) -> None:
        """Flush all held text. Only a reply that `finished` cleanly can end in a call that is written as text."""
        self._release_deltas()
        recovered = self._tags.end(finished)
        self._confirm_answer()
        self._parts.send_commentary(as_answer=not self._answer_end)
        for name, arguments in recovered:
            self.notice("tool-call-recovered", f"The call to {name} came as text, and was read as a call.")
            self.calls.add_whole(None, name, jsontext.dumps(arguments))
        self._report_on_reasoning()

    def _report_on_reasoning(self) -> None:
        if self._mirror.echoes:
            code = "tags-mirrored" if INLINE in self.sources else "fields-mirrored"
            self.notice(code, "The same reasoning came in two places; it is kept once.", self._first_echo)
        if self._markup_in_reasoning and not self.calls.by_key:
            markup, place = self._markup_in_reasoning
            self.notice("tool-markup-in-reasoning", f"The reasoning holds {markup}, and no tool call came.", place)

    def _interrupt(self, confirm: bool) -> None:
        """End the text before another kind of part. Unless `confirm` is true, a later closer may still retract it."""
        self._release_deltas()
        self._tags.end()
        if confirm:
            self._confirm_answer()

    def _confirm_answer(self) -> None:
        """Accept the answer so far as final, and send any of it that was held."""
        self._tags.confirm_answer()
        self._parts.release()

    def _release_deltas(self) -> None:
        """Pass on the deltas that any channel's `Deltas` still holds."""
        self._release_fields()
        self._release_answer()

    def _release_answer(self) -> None:
        text = self._answer_deltas.release()
        if text:
            self._feed_tags(text)

    def _feed_tags(self, text: str) -> None:
        if self.received:
            self.received.write(text)
        self._tags.feed(text)

    def _release_fields(self, before_event: float = float("inf")) -> None:
        """Pass on the held deltas of the reasoning fields that last had text before event `before_event`."""
        for name, held in list(self._held_fields.items()):
            if held.event < before_event:
                del self._held_fields[name]
                text = self._field_deltas[name].release()
                if text:
                    self._add_field_thought(text, held.sources, held.block)

    # Reasoning

    def _add_field_thought(self, text: str, sources: Sources, block: Hashable) -> None:
        # Held answer text goes first, unless the two channels are arriving side by side.
        if self._answer_deltas.waiting and self.last_answer_event < self._parts.event - 1:
            self._release_answer()
        if text.isspace():
            if self._parts.open and self._parts.open.kind != "reasoning":
                return  # some providers pad the idle field while the answer streams
        elif sources[-1] not in self.sources:
            self._record_sources(sources)
            self._tags.note_field_reasoning()
        self._add_thought(text, sources, block)

    def _record_sources(self, sources: Sources) -> None:
        self.sources.update(sources)
        self.first_thought = self.first_thought or self._parts.here

    def _add_thought(self, text: str, sources: Sources, block: Hashable) -> None:
        text = self._mirror.new_text(text, sources)
        if self._mirror.echoes:
            self._first_echo = self._first_echo or self._parts.here
            draft = self._parts.open
            if draft and draft.kind == "reasoning":
                block = draft.block  # whichever mirror is ahead, the text belongs to one block
        if not text:
            return
        if self.calls.unannounced:
            self._parts.release()
            self.calls.announce()
        if not self._markup_in_reasoning and (self._thought_end or "<" in text):
            self._watch_for_markup(self._thought_end + text)
        self._parts.thought(text, sources[0], block)

    def _watch_for_markup(self, text: str) -> None:
        """Remember the first tool-call markup in the reasoning, even if it is cut across deltas."""
        for markup in markers.TOOL_MARKUP:
            if markup in text:
                self._markup_in_reasoning = (markup, self._parts.here)
                return
        end = text[-_LONGEST_MARKUP:]
        self._thought_end = end if "<" in end else ""


def _missing_line_breaks(before: str, after: str) -> str:
    """The line breaks to add between two texts, so that a blank line separates them."""
    trailing = len(before) - len(before.rstrip("\n"))
    leading = len(after) - len(after.lstrip("\n"))
    return "\n" * (2 - trailing - leading)
