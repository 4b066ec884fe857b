"""A splitter for checking that the split does not depend on where a provider cuts its text into deltas."""

from collections.abc import Hashable, Iterable
from typing import Any

from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.channels import Channels
from thinkcli.core.reply.mirror import Sources
from thinkcli.core.splitter import Splitter


class _RecutChannels(Channels):
    """Channels that take each delta one character at a time."""

    def answer(self, text: Any) -> None:
        for piece in _characters(text):
            super().answer(piece)

    def reasoning(self, text: Any, sources: Sources, block: Hashable = None) -> None:
        for piece in _characters(text):
            super().reasoning(piece, sources, block)


class _RecutAssembler(Assembler):
    """An assembler that uses `_RecutChannels`."""

    channels = _RecutChannels


class RecutSplitter(Splitter):
    """Splits a response as if every delta of text had held one character."""

    assembler = _RecutAssembler


def _characters(text: Any) -> Iterable[Any]:
    return text if isinstance(text, str) else [text]
