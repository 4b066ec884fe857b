"""Take what a wire decodes and make one reply of it, by the same rules for every wire."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from msgspec import Struct

from thinkcli.core import markers
from thinkcli.core.choices import TagMode
from thinkcli.core.deltas import Deltas
from thinkcli.core.events import Calling, Failure, Finish, Reply, Usage
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_REPLY, MIB, LimitError
from thinkcli.core.messages import INLINE, FinishReason, ToolResult
from thinkcli.core.mirror import Mirror, Sources
from thinkcli.core.notices import Notice
from thinkcli.core.parts import CallDraft, Draft, Parts
from thinkcli.core.tags import TagSplitter, split_at_closer


class SplitOptions(Struct, frozen=True, kw_only=True):
    tags: TagMode = "auto"
    opener_in_prompt: bool = True
    """The reply may start inside reasoning, so answer text is provisional until that is settled."""
    hold: bool = True
    """Keep provisional text back, so that it never has to be retracted."""
    thinking_off: bool = False
    stop_sequences: bool = False


class Assembler:
    def __init__(self, options: SplitOptions, line: Callable[[], int]) -> None:
        self._options = options
        self._line = line
        self.parts = Parts(options.hold)
        self._tags = TagSplitter(self, options.tags)
        self._mirror = Mirror(lambda: "".join(draft.text.getvalue() for draft in self.parts.of_kind("reasoning")))
        self._answer = Deltas()
        self._fields: dict[str, Deltas] = {}
        self._waiting: dict[str, tuple[int, Sources, Hashable]] = {}  # fields whose first deltas are held
        self._sources: set[str] = set()
        self._inline_blocks = 0
        self._calls: dict[Hashable, CallDraft] = {}
        self._unannounced: list[CallDraft] = []
        self._usage: dict[str, int] = {}
        self.size = 0
        self.event = 0
        self.ended = False
        self.finish_reason: FinishReason | None = None
        self.failure: Failure | None = None

    # What a wire reports

    def answer(self, text: Any) -> None:
        if self._is_text(text):
            if self._waiting:
                self._release_fields(heard_before=self.event)
            deltas = self._answer
            if text := (deltas.add(text) if deltas.cumulative is False else self._add(deltas, text, "the answer")):
                self.size += len(text)
                self._tags.feed(text)

    def reasoning(self, text: Any, sources: Sources, block: Hashable = None) -> None:
        """Text from a reasoning channel. `sources` are the fields of this event that all hold it."""
        if self._is_text(text):
            name = sources[0]
            if (deltas := self._fields.get(name)) is None:
                deltas = self._fields[name] = Deltas()
                self._sources.update(sources)
            if deltas.cumulative is False:
                text = deltas.add(text)
            else:
                text = self._add(deltas, text, name)
                if deltas.waiting:
                    self._waiting[name] = (self.event, sources, block)
            self._field_thought(text, sources, block)

    def seal(self, native: Json, source: str, block: Hashable = None) -> None:
        """Keep what a block of reasoning needs in order to go back. The block may have had no text."""
        self._release_fields()
        self._tags.field_reasoning_came()
        (self.parts.blocks.get(block) or self.parts.begin_reasoning(source, block)).native = native

    def seal_answer(self, native: Json) -> None:
        self._tags.feed(self._answer.release())
        self._tags.undecided = False
        draft = self.parts.open
        if draft is None or draft.kind != "text" or draft.native:
            self.parts.append(draft := Draft("text"))
        draft.native = native

    def call(self, key: Hashable, *, delegated: bool = False) -> CallDraft:
        """The tool call known as `key`, begun if it is new. The wire fills in its id and name."""
        if key not in self._calls:
            self.end_text()
            self._calls[key] = CallDraft(delegated)
            self.parts.append(self._calls[key])
        return self._calls[key]

    def has_call(self, key: Hashable) -> bool:
        return key in self._calls

    def name_call(self, call: CallDraft, call_id: Any, name: Any) -> None:
        if not call.id and call_id:
            call.id = str(call_id)
        if not call.name and self._is_text(name):
            call.name = name
            self.size += 1
            self._unannounced.append(call)
            self.parts.events.append(Calling(name))

    def arguments(self, call: CallDraft, text: Any) -> None:
        if self._is_text(text):
            self.size += call.text.write(self._add(call.deltas, text, "tool arguments"))

    def result(self, result: ToolResult) -> None:
        self.size += len(result.text)
        self.parts.append(result)
        self.parts.events.append(result)

    def usage(self, **counts: Any) -> None:
        self._usage.update((name, count) for name, count in counts.items() if type(count) is int)

    def finish(self, word: Any, meanings: Mapping[str, FinishReason]) -> None:
        if str(word) not in meanings:
            self.fail(Failure(f"The reply ended with finish reason '{word}'.", (str(word),)))
        elif self.finish_reason in (None, "stop"):
            self.finish_reason = meanings[word]

    def fail(self, failure: Failure) -> None:
        self.failure, self.ended = self.failure or failure, True

    def notice(self, code: str, message: str) -> None:
        self.parts.notice(Notice(code, message, self.event or None, self._line() or None))

    def check_size(self) -> None:
        if self.size > MAX_REPLY:
            raise LimitError(f"the reply is larger than {MAX_REPLY // MIB} MiB")

    # What the tag splitter reports

    def put_answer(self, text: str) -> None:
        if self._unannounced:
            self.announce_calls()
        self.parts.answer(text, self._tags.undecided and self._options.opener_in_prompt)

    def open_block(self) -> None:
        self._inline_blocks += 1

    def put_thought(self, text: str) -> None:
        if INLINE not in self._sources and text.strip():
            self._sources.add(INLINE)
            self.notice("tags-inline", "Reasoning came between markers, in the answer's own field.")
        self._thought(text, (INLINE,), (INLINE, self._inline_blocks))

    def retract_answer(self) -> None:
        self._sources.add(INLINE)
        self.parts.retract_answer()

    # The end

    def end_text(self) -> None:
        self._release_fields()
        self._tags.feed(self._answer.release())
        self._tags.end()
        self._tags.undecided = False
        self.parts.release()

    def close(self, wire: str | None, cancelled: bool, cut: str) -> None:
        self.announce_calls(final=True)
        pending = any(not call.delegated for call in self._calls.values())
        finish: FinishReason = "error" if self.failure else self.finish_reason or "truncated"
        if cancelled and not self.failure:
            finish = "cancelled"
        elif finish == "stop" and pending:
            finish = "tool_calls"
        self._review_reasoning()
        answered = any(draft.text.tell() for draft in self.parts.of_kind("text"))
        if finish == "stop" and not answered and not self._options.stop_sequences:
            answered = self._promote()
        self._explain(finish, answered, cut)
        parts, usage, sources = self.parts, Usage(**self._usage), tuple(sorted(self._sources))
        parts.events.append(
            Finish(Reply(parts.freeze(), finish, self.failure, usage, tuple(parts.notices), wire, sources))
        )

    def _promote(self) -> bool:
        last = self.parts.drafts[-1:]
        blocks = [draft for draft in self.parts.of_kind("reasoning") if draft.text.getvalue().strip()]
        if not blocks or isinstance(last[0], CallDraft):
            return False
        thoughts, answer = split_at_closer(blocks[-1].text.getvalue(), inline=blocks[-1].source == INLINE)
        blocks[-1].replace_text(thoughts)
        what = "what follows a marker inside the reasoning" if thoughts else "the last reasoning"
        self.notice("answer-promoted", f"No answer came, so {what} is shown as the answer.")
        self.parts.answer(answer, provisional=False)
        return True

    def _review_reasoning(self) -> None:
        blocks = [draft.text.getvalue() for draft in self.parts.of_kind("reasoning")]
        if self._mirror.echoes:
            code = "tags-mirrored" if INLINE in self._sources else "fields-mirrored"
            self.notice(code, "The same reasoning came in two places; it is kept once.")
        if not self._calls and (found := [m for m in markers.TOOL_MARKUP if any(m in block for block in blocks)]):
            self.notice("tool-markup-in-reasoning", f"The reasoning holds {found[0]}, and no tool call came.")
        if self._options.thinking_off and (self._usage.get("reasoning_tokens") or any(map(str.strip, blocks))):
            self.notice("reasoning-after-off", "Thinking was turned off, but the model reasoned anyway.")

    def _explain(self, finish: FinishReason, answered: bool, cut: str) -> None:
        if self.failure:
            self.notice("error", self.failure.message)
        elif finish == "truncated":
            self.notice("no-finish", f"The reply ended with no finish reason{f': {cut}' if cut else ''}.")
        elif finish == "filtered":
            self.notice("filtered", "The host filtered the reply.")
        elif finish == "length" and not (answered or self._calls) and self.parts.of_kind("reasoning"):
            self.notice("length-in-reasoning", "The token limit was spent on thinking, before any answer.")
        elif finish == "length":
            self.notice("length", "The reply stopped at the token limit.")
        elif finish != "cancelled" and not (answered or self._calls):
            self.notice("empty-reply", "The reply holds no answer and no tool call.")

    # Shared steps

    def _is_text(self, value: Any) -> bool:
        if type(value) is str:
            return bool(value)
        if value is not None:
            self.notice("bad-event", f"Expected text, and found {str(value)[:60]}")
        return False

    def _add(self, deltas: Deltas, text: str, name: str) -> str:
        undecided = deltas.cumulative is None
        text = deltas.add(text)
        if undecided and deltas.cumulative:
            self.notice("field-cumulative", f"Each delta of {name} repeats all the text before it; it is kept once.")
        return text

    def _field_thought(self, text: str, sources: Sources, block: Hashable) -> None:
        if self._answer.waiting:
            self._tags.feed(self._answer.release())
        if text.isspace() and not self.parts.blocks and self.parts.open:
            return  # some hosts pad the idle field while the answer streams
        if text:
            self.size += len(text)
            if not text.isspace():
                self._tags.field_reasoning_came()
            self._thought(text, sources, block)

    def _thought(self, text: str, sources: Sources, block: Hashable) -> None:
        if text := self._mirror.new_text(text, sources):
            if self._unannounced:
                self.announce_calls()
            draft = self.parts.open
            if self._mirror.echoes and draft and draft.kind == "reasoning":
                block = draft.block  # mirrors take turns to lead, within one block
            self.parts.thought(text, sources[0], block)

    def _release_fields(self, heard_before: float = float("inf")) -> None:
        for name, (event, sources, block) in list(self._waiting.items()):
            if event < heard_before:
                del self._waiting[name]
                if self._fields[name].waiting:
                    self._field_thought(self._fields[name].release(), sources, block)

    def announce_calls(self, final: bool = False) -> None:
        """Send each call whose arguments are over: something else has begun, or the reply has ended."""
        calls, self._unannounced = self._unannounced, []
        if final:
            for number, call in enumerate(self._calls.values(), 1):
                call.text.write(call.deltas.release())
                if not call.id:
                    call.id = f"call_{number}"
                    self.notice("tool-id-missing", "A tool call has no id, so it was given one.")
                if call.freeze().arguments is None:
                    self.notice("tool-arguments-broken", f"The arguments of {call.name} are not valid JSON.")
            calls = [call for call in self._calls.values() if not call.announced]
        for call in calls:
            whole = call.freeze()
            if final or call.delegated or (call.id and whole.raw_arguments and whole.arguments is not None):
                call.announced = True
                self.parts.events.append(whole)
