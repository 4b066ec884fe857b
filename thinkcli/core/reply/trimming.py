"""Trim an answer to the form that the request asked for, where the provider has not done so."""

from collections.abc import Callable

from thinkcli.core.reply.code import fenced_json
from thinkcli.core.reply.options import SplitOptions


class Trimmer:
    """Removes the fence around a JSON answer, and cuts an answer at a stop sequence. Both need the text whole."""

    def __init__(self, options: SplitOptions, notice: Callable[[str, str], None]) -> None:
        self._may_have_fence = options.json_answer
        self._stop_sequences = options.cut_at
        self._notice = notice
        self._begun = False
        self.matched_stop: str | None = None

    def must_hold(self, text: str) -> bool:
        """Whether this piece of the answer has to wait for the rest. Plain JSON streams as it comes."""
        if not self._begun and text.lstrip().startswith(("{", "[")):
            self._may_have_fence = False
        self._begun = True
        return self._may_have_fence or bool(self._stop_sequences)

    def keep_fences(self) -> None:
        """Stop removing fences, because the reply calls a tool and so its text is not the final answer."""
        self._may_have_fence = False

    def trim(self, text: str) -> str:
        """Return held text without its fence, cut at the first stop sequence. After a cut, nothing more is kept."""
        if self.matched_stop:
            return ""
        found = [stop for stop in self._stop_sequences if stop in text]
        if found:
            self.matched_stop = min(found, key=text.index)
            text = text[: text.index(self.matched_stop)]
        value = fenced_json(text) if self._may_have_fence else None
        if value is None:
            return text
        self._notice("fence-removed", f"Only the JSON is kept of this answer: {text.replace(value, '…').strip()!r}")
        return value
