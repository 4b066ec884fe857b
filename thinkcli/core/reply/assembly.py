"""Take what a wire decodes and make one reply of it, by the same rules for every wire."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from thinkcli.core.jsontext import as_count
from thinkcli.core.model.choices import TagMode
from thinkcli.core.model.events import Failure, Finish, Reply, Usage
from thinkcli.core.model.messages import INLINE, FinishReason
from thinkcli.core.reply.channels import Channels
from thinkcli.core.reply.parts import CallDraft, Parts, Place
from thinkcli.core.reply.tags import split_at_closer


class SplitOptions(Struct, frozen=True, kw_only=True):
    tags: TagMode = "auto"
    opener_in_prompt: bool = True
    """The reply may start inside reasoning, so answer text is provisional until that is settled."""
    hold: bool = True
    """Keep provisional text back, so that it never has to be retracted."""
    thinking_off: bool = False
    stop_sequences: bool = False


class Assembler:
    channels = Channels

    def __init__(self, options: SplitOptions, line: Callable[[], int]) -> None:
        self._options = options
        self._usage: dict[str, int] = {}
        self._finish: FinishReason | None = None
        self._ending: Place | None = None
        self.parts = Parts(options.hold, line)
        self.text = self.channels(self.parts, options.tags, options.opener_in_prompt)
        self.calls = self.text.calls
        self.notice = self.parts.notice
        self.ended = False
        self.failure: Failure | None = None
        self.wordless = False
        """The failure is only a finish reason, with none of the host's words."""

    def usage(self, **counts: Any) -> None:
        self._usage.update((name, count) for name, said in counts.items() if (count := as_count(said)) is not None)

    def finish(self, word: Any, meanings: Mapping[str, FinishReason]) -> None:
        if str(word) not in meanings:
            self.fail(Failure(f"The reply ended with finish reason '{word}'.", (str(word),)), wordless=True)
        elif self._finish in (None, "stop"):
            self._finish, self._ending = meanings[word], self.parts.here

    def fail(self, failure: Failure, wordless: bool = False) -> None:
        """The first failure stands, unless it was wordless."""
        if not self.failure or (self.wordless and not wordless):
            self.failure, self.wordless, self._ending = failure, wordless, self.parts.here
        self.ended = self.ended or not wordless

    def close(self, wire: str | None, cancelled: bool, cut: str) -> None:
        self.calls.close()
        self.text.review()
        finish: FinishReason = "error" if self.failure else "cancelled" if cancelled else self._finish or "truncated"
        if finish == "stop" and any(not call.delegated for call in self.calls.by_key.values()):
            finish = "tool_calls"
        if self._options.thinking_off and (self.text.sources or self._usage.get("reasoning_tokens")):
            said = "Thinking was turned off, but the model reasoned anyway."
            self.notice("reasoning-after-off", said, self.text.first_thought)
        answered = any(draft.text.tell() for draft in self.parts.of_kind("text"))
        if finish == "stop" and not answered and not self._options.stop_sequences:
            answered = self._promote()
        if fault := self._fault(finish, answered or bool(self.calls.by_key), cut):
            self.notice(*fault, self._ending)
        parts, sources = self.parts, tuple(sorted(self.text.sources))
        reply = Reply(parts.freeze(), finish, self.failure, Usage(**self._usage), tuple(parts.notices), wire, sources)
        parts.events.append(Finish(reply))

    def _promote(self) -> bool:
        blocks = [draft for draft in self.parts.of_kind("reasoning") if draft.text.getvalue().strip()]
        if not blocks or isinstance(self.parts.drafts[-1], CallDraft):  # an agent's call is still running
            return False
        thoughts, answer = split_at_closer(blocks[-1].text.getvalue(), inline=blocks[-1].source == INLINE)
        blocks[-1].replace_text(thoughts)
        what = "what follows a marker inside the reasoning" if thoughts else "the last reasoning"
        self.notice("answer-promoted", f"No answer came, so {what} is shown as the answer.", self._ending)
        self.parts.answer(answer, provisional=False)
        return True

    def _fault(self, finish: FinishReason, has_result: bool, cut: str) -> tuple[str, str] | None:
        if self.failure:
            return "error", self.failure.message
        if finish == "truncated":
            return "no-finish", f"The reply ended with no finish reason{f': {cut}' if cut else ''}."
        if finish == "filtered":
            return "filtered", "The host filtered the reply."
        if finish == "length" and not has_result and (self.text.sources or self._usage.get("reasoning_tokens")):
            return "length-in-reasoning", "The token limit was spent on thinking, before any answer."
        if finish == "length":
            return "length", "The reply stopped at the token limit."
        if finish != "cancelled" and not has_result:
            return "empty-reply", "The reply holds no answer and no tool call."
        return None
