"""Build one reply from the pieces that a wire decodes, by the same rules for every wire.

The first failure overrides any finish reason. `close` runs once, and its last event is the `Finish`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from thinkcli.core.jsontext import as_count, as_text
from thinkcli.core.model.events import Finish
from thinkcli.core.model.messages import FinishReason, Reasoning
from thinkcli.core.model.reply import Citation, Failure, Reply, is_output
from thinkcli.core.model.usage import Usage
from thinkcli.core.reply.channels import Channels
from thinkcli.core.reply.drafts import CallDraft, Place
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.reply.parts import Parts

_NO_FINISH_YET = ("null", "None", "none", "")


class Assembler:
    """Collects a reply's text, calls, usage and ending from a decoder, and makes the `Reply` when it is closed."""

    channels = Channels
    """The class that routes text. A subclass may replace it."""

    def __init__(self, options: SplitOptions, line: Callable[[], int]) -> None:
        self._options = options
        self.expects_json = options.json_answer
        self.keeps_details = options.details
        self._usage: dict[str, Any] = {}
        self._citations: dict[tuple[str, str], Citation] = {}
        self._raw_finish: str | None = None
        self._ending: Place | None = None  # where the finish reason or the failure came
        self.parts = Parts(options, line)
        self.text = self.channels(self.parts, options)
        self.calls = self.text.calls
        self.notice = self.parts.notice
        self.id: str | None = None
        self.model: str | None = None
        self.finish_reason: FinishReason | None = None
        self.filter_reason = ""
        self.stop_sequence: str | None = None
        self.empty_field = ""
        """The name of a reasoning field that came with no text in it."""
        self.whole = False
        """Whether the body is one whole reply rather than a stream."""
        self.ended = False
        """Whether the wire has said that nothing more will come."""
        self.failure: Failure | None = None
        self.has_only_finish_reason = False
        """Whether the failure is only a finish reason, with none of the provider's words."""

    def identify(self, reply_id: Any, model: Any) -> None:
        """Record the reply's id and model. The first value of each is kept."""
        self.id = self.id or as_text(reply_id) or None
        self.model = self.model or as_text(model) or None

    def usage(self, **counts: Any) -> None:
        """Record token counts, named as in `Usage`. A later count replaces an earlier one, unless it is zero."""
        for name, value in counts.items():
            count = as_count(value)
            if count or (count == 0 and name not in self._usage):  # gateways zero the counts in later events
                self._usage[name] = count

    def cost(self, amount: Any) -> None:
        """Record the cost that the provider reports, if it is a plausible number."""
        if type(amount) in (int, float) and 0 <= amount < 1e9:
            self._usage["cost"] = float(amount)

    def cite(self, url: Any, title: Any) -> Citation:
        """Record a source once, by its URL or else its title. A later mention may add a missing title."""
        citation = Citation(as_text(url) or None, as_text(title) or None)
        if citation.url:
            key = ("url", citation.url)
        elif citation.title:
            key = ("title", citation.title)
        else:
            return citation
        known = self._citations.get(key)
        if known is None:
            self.parts.count_size(citation)
        if known is None or not known.title:
            self._citations[key] = citation
        return citation

    def finish(self, word: Any, meanings: Mapping[str, FinishReason]) -> None:
        """Record the provider's finish reason. A word that `meanings` lacks makes the reply fail."""
        word = str(word)
        if word in _NO_FINISH_YET:
            return
        if word not in meanings:
            failure = Failure(f"The reply ended with finish reason '{word[:80]}'.", (word, f"finish:{word}"))
            self.fail(failure, has_only_finish_reason=True)
        elif self.finish_reason in (None, "stop"):
            self.finish_reason = meanings[word]
            self._raw_finish = word
            self._ending = self.parts.here

    def fail(self, failure: Failure, has_only_finish_reason: bool = False) -> None:
        """Record a failure. The first is kept, unless it was only a finish reason and this one has a message."""
        if not self.failure or (self.has_only_finish_reason and not has_only_finish_reason):
            self.failure = failure
            self.has_only_finish_reason = has_only_finish_reason
            self._ending = self.parts.here
        if not has_only_finish_reason:
            self.ended = True

    def close(self, wire: str | None, *, cancelled: bool, cut: str, saw_done: bool, status: int | None) -> None:
        """Complete the reply, and emit its `Finish`.

        `cut` is the reason why the body ended early, if it did. `saw_done` means that a stream ended with [DONE].
        """
        finish = self._finish_so_far(cancelled, saw_done)
        finish = self._close_content(finish)
        finish = self._correct_finish(finish)
        if self._options.thinking_off and self._reasoned:
            message = "Thinking was turned off, but the model reasoned anyway."
            self.notice("reasoning-after-off", message, self.text.first_thought)
        if finish == "stop" and not self._answered and not self._options.stop_sequences:
            self._promote_reasoning()
        self.parts.end_open()

        parts = self.parts.freeze()
        self._report_ending(finish, any(map(is_output, parts)), cut, status)
        if self.empty_field and self.calls.by_key and not self.text.sources:
            parts = (Reasoning("", self.empty_field), *parts)  # some providers want even that back
        reply = Reply(
            parts=parts,
            finish=finish,
            failure=self.failure,
            usage=Usage(**self._usage),
            all_notices=tuple(self.parts.notices),
            wire=wire,
            sources=tuple(sorted(self.text.sources)),
            id=self.id,
            model=self.model,
            citations=tuple(self._citations.values()),
            raw_finish=self._raw_finish,
            stop_sequence=self.parts.matched_stop or self.stop_sequence,
            status=status,
        )
        self.parts.events.append(Finish(reply))

    def _close_content(self, finish: FinishReason) -> FinishReason:
        """Flush the text and the calls. If an event was lost, drop the calls and return "error" for `finish`."""
        lost_an_event = self._lost_an_event(finish)
        if lost_an_event and finish != "cancelled":
            self.fail(Failure("An event of the response is damaged, so part of the reply is missing.", cause="reply"))
            finish = "error"
        finished = finish in ("stop", "tool_calls")
        self.text.close(finished)
        if lost_an_event:
            self.calls.discard()
        self.calls.close(finished)
        return finish

    @property
    def _reasoned(self) -> bool:
        return bool(self.text.sources or self._usage.get("reasoning_tokens"))

    @property
    def _answered(self) -> bool:
        return any(draft.pieces for draft in self.parts.of_kind("text"))

    @property
    def _reached_limit(self) -> bool:
        limit = self._options.max_tokens
        return bool(limit and self._usage.get("output_tokens", 0) >= limit)

    def _lost_an_event(self, finish: FinishReason) -> bool:
        """Whether an event inside the reply was unreadable. Damage at the very end of the body loses nothing more."""
        if self._found("invalid-utf8") and any("\ufffd" in call.text for call in self.calls.by_key.values()):
            return True
        damage = self.parts.first_damage
        if damage is None:
            return False
        if self.parts.size > damage.size_before:
            return True  # content came after the damage
        if finish in ("truncated", "cancelled"):
            return False
        last_event = self._ending[0] if self._ending else None
        return last_event is None or damage.event <= last_event

    def _found(self, code: str) -> bool:
        return any(notice.code == code for notice in self.parts.notices)

    def _finish_so_far(self, cancelled: bool, saw_done: bool) -> FinishReason:
        """Choose a finish reason from how the response ended, before held text and calls are flushed."""
        if self.failure:
            return "error"
        if cancelled:
            return "cancelled"
        if self.finish_reason in ("stop", "tool_calls") and self._reached_limit and self.calls.last_is_broken:
            return "length"  # some servers report a clean finish even when the limit has cut the call
        if self.finish_reason:
            return self.finish_reason
        if self.whole or (saw_done and self._usage.get("output_tokens")):
            self.notice("finish-missing", "The reply is complete, but has no finish reason; it is taken as stop.")
            return "stop"
        return "truncated"

    def _correct_finish(self, finish: FinishReason) -> FinishReason:
        """Correct the finish reason where it disagrees with the content of the reply."""
        if finish == "length" and self.parts.matched_stop and not self.calls.by_key:
            return "stop"
        if finish == "stop" and any(not call.delegated for call in self.calls.by_key.values()):
            return "tool_calls"
        if finish == "tool_calls" and not self.calls.by_key:
            self.notice("calls-missing", "The provider lost a tool call.", self._ending)
            self.failure = Failure("The reply ended to call a tool, but holds no call.", cause="reply")
            return "error"
        if finish == "stop" and not self._answered and self._reached_limit:
            return "length"
        return finish

    def _promote_reasoning(self) -> None:
        """Use the last reasoning as the answer of a reply that has none, unless it is clearly no answer."""
        from thinkcli.core.reply import thoughts

        blocks = [draft for draft in self.parts.of_kind("reasoning") if draft.text.strip()]
        if not blocks:
            return
        last = self.parts.drafts[-1]
        if isinstance(last, CallDraft):
            return  # an agent's call is still running
        if last.kind == "other" and not self.calls.by_key:
            return  # media or a hosted tool's work is the result
        block = blocks[-1]
        if thoughts.holds_markup(block.text) or thoughts.loop_in(block.text):
            return
        kept, answer = thoughts.split_at_closer(block.text)
        block.text = kept
        promoted = "what follows a marker inside the reasoning" if kept else "the last reasoning"
        self.notice("answer-promoted", f"No answer came, so {promoted} is shown as the answer.", self._ending)
        self.parts.answer(answer, provisional=False)
        self.parts.release()

    def _report_ending(self, finish: FinishReason, has_output: bool, cut: str, status: int | None) -> None:
        """Add the notices that explain a failed, incomplete or empty reply."""

        def report(code: str, message: str) -> None:
            self.notice(code, message, self._ending)

        loop = "" if has_output else self._repeated_reasoning()
        if loop:
            report("reasoning-loop", f"The reasoning is stuck in a loop, repeating {loop[:60]!r}.")
        if self.failure:
            self._classify_failure(self.failure, status)
        elif self._raw_finish == "pause_turn":
            report("paused", "The provider paused a long turn of hosted tools.")
        elif finish == "truncated":
            detail = f": {cut}" if cut else ""
            report("no-finish", f"The reply ended with no finish reason{detail}.")
        elif finish == "filtered":
            report("filtered", f"The provider filtered the reply. {self.filter_reason}".rstrip())
        elif loop or finish == "cancelled":
            return  # the loop, or the user, explains the ending
        elif finish == "length" and not has_output and self._reasoned:
            report("length-in-reasoning", "The token limit was spent on thinking, before any answer.")
        elif finish == "length":
            report("length", "The reply stopped at the token limit.")
        elif not has_output:
            report("empty-reply", "The reply holds no answer and no tool call.")

    def _classify_failure(self, failure: Failure, status: int | None) -> None:
        from thinkcli.core.reply import refusals

        kind = refusals.kind_of(failure, status)
        if kind:
            self.failure = replace(failure, kind=kind.code, status=status)
            self.notice(kind.code, kind.summary, self._ending)
        else:
            self.failure = replace(failure, status=status)
            self.notice("error", failure.message, self._ending)

    def _repeated_reasoning(self) -> str:
        """The text that the last reasoning repeats endlessly; empty if there is none."""
        blocks = self.parts.of_kind("reasoning")
        if not blocks:
            return ""
        from thinkcli.core.reply import thoughts

        return thoughts.loop_in(blocks[-1].text).strip()
