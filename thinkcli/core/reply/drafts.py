"""The parts of a reply in their mutable form, while they are still arriving."""

from collections.abc import Hashable
from typing import Literal

from thinkcli.core.model.events import PartKind
from thinkcli.core.model.messages import Opaque, Part, Reasoning, Text, ToolCall
from thinkcli.core.reply.deltas import Deltas

Place = tuple[int | None, int | None]
"""The number of an event, and the line that it starts on."""


class Draft:
    """A part that is still being written."""

    __slots__ = ("block", "ended", "index", "kind", "opaque", "pieces", "source")

    def __init__(self, kind: PartKind | Literal["commentary"], source: str = "", block: Hashable = None) -> None:
        self.kind = kind
        self.source = source
        self.block = block
        """The wire's key for the block that this part came from."""
        self.pieces: list[str] = []
        self.opaque: Opaque | None = None
        self.index = 0
        self.ended = False

    @property
    def text(self) -> str:
        """The text so far. Reading it joins the pieces, so that a second read is cheap."""
        if len(self.pieces) > 1:
            self.pieces = ["".join(self.pieces)]
        return self.pieces[0] if self.pieces else ""

    @text.setter
    def text(self, text: str) -> None:
        self.pieces = [text] if text else []

    @property
    def is_blank_reasoning(self) -> bool:
        """Whether this is reasoning with nothing to show and nothing to send back."""
        return self.kind == "reasoning" and not self.opaque and not self.text.strip()

    def freeze(self) -> Part:
        """Return the immutable part that this draft holds so far."""
        if self.kind == "reasoning":
            return Reasoning(self.text, self.source, opaque=self.opaque)
        return Text(self.text, self.kind == "commentary", opaque=self.opaque)


class CallDraft(Draft):
    """A tool call that is still being written. Its text is the JSON of its arguments."""

    def __init__(self, position: int, delegated: bool, place: Place) -> None:
        super().__init__("tool_call")
        self.position = position
        """How many calls came before this one."""
        self.id = ""
        self.name = ""
        self.deltas = Deltas()
        self.delegated = delegated
        self.cut = False
        self.place = place

    def freeze(self) -> ToolCall:
        return ToolCall(self.id, self.name, self.text, self.delegated, self.cut, opaque=self.opaque)


class WholeDraft(Draft):
    """A part that came in one piece."""

    def __init__(self, part: Part) -> None:
        super().__init__("other")
        self.part = part

    def freeze(self) -> Part:
        return self.part
