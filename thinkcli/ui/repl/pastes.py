"""Show a long paste as a one-line label in the editor, and put its text back when the message is sent."""

import re

from thinkcli.ui.plain.reports import count_of
from thinkcli.ui.repl.mentions import mentioned_names

_MOST_LINES = 8
_MOST_CHARACTERS = 800
_LABEL = r"\[Paste \d+: [\d,]+ \w+\]"


class Pastes:
    """The folded pastes of one chat. They are kept so that a message from the history can be sent again."""

    def __init__(self) -> None:
        self._texts_by_label: dict[str, str] = {}

    def add(self, pasted: str) -> str:
        """Return what the editor shows for a paste. One with an `@name` is folded too, so it attaches nothing."""
        text = pasted.replace("\r\n", "\n").replace("\r", "\n")
        lines = len(text.splitlines())
        if lines <= _MOST_LINES and len(text) <= _MOST_CHARACTERS and not mentioned_names(text):
            return text
        size = count_of(lines, "line") if lines > 1 else count_of(len(text), "character")
        label = f"[Paste {len(self._texts_by_label) + 1}: {size}]"
        self._texts_by_label[label] = text
        return label

    def unfolded(self, text: str) -> str:
        """Replace each label with the text that was pasted."""
        return re.sub(_LABEL, lambda label: self._texts_by_label.get(label[0], label[0]), text)

    def folded(self, text: str) -> str:
        """Replace each earlier paste with its label, the longest first."""
        for label, pasted in sorted(self._texts_by_label.items(), key=lambda item: -len(item[1])):
            text = text.replace(pasted, label)
        return text
