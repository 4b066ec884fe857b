"""The splitter, made to see every delta of text as one character."""

from collections.abc import Hashable, Iterable
from typing import Any

from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.channels import Channels
from thinkcli.core.reply.mirror import Sources
from thinkcli.core.splitter import Splitter


class _RecutChannels(Channels):
    def answer(self, text: Any) -> None:
        for piece in _characters(text):
            super().answer(piece)

    def reasoning(self, text: Any, sources: Sources, block: Hashable = None) -> None:
        for piece in _characters(text):
            super().reasoning(piece, sources, block)


class _RecutAssembler(Assembler):
    channels = _RecutChannels


class RecutSplitter(Splitter):
    assembler = _RecutAssembler


def _characters(text: Any) -> Iterable[Any]:
    return text if isinstance(text, str) else [text]
