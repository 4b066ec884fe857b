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
        self._stopped = False

    def must_hold(self, text: str) -> bool:
        """Whether this piece of the answer has to wait for the rest. Plain JSON streams as it comes."""
        if not self._begun and text.lstrip().startswith(("{", "[")):
            self._may_have_fence = False
        self._begun = True
        return self._may_have_fence or bool(self._stop_sequences)

    def trim(self, text: str) -> str:
        if self._stopped:
            return ""
        positions = [text.index(stop) for stop in self._stop_sequences if stop in text]
        if positions:
            self._stopped = True
            text = text[: min(positions)]
        value = fenced_json(text) if self._may_have_fence else None
        if value is None:
            return text
        self._notice("fence-removed", "The JSON came inside a code fence; only the JSON is kept.")
        return value
