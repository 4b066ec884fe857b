"""Lay out one line of prose: a heading, a list item, a quotation or a plain paragraph."""

import re

from msgspec import Struct

from thinkcli.ui.markdown.inline import inline
from thinkcli.ui.markdown.spans import Row, text_of, with_style, without_trailing_space
from thinkcli.ui.markdown.wrap import wrap

STRETCH = 800
"""Characters of prose after which the start of a line is settled."""

_BLOCK = re.compile(
    r"(?P<quote>(?: {0,3}> ?){0,6})(?P<indent> *)(?:(?P<hashes>#{1,6}) +|(?P<item>[-*+]|\d{1,9}[.)]) +)?"
)


class Paragraph(Struct):
    lead: Row = []
    """How its first row begins."""
    hang: Row = []
    """How the others do."""
    style: str = ""
    verbatim: bool = False
    carried: Row = []
    """The part of a row that is laid out but not yet full."""

    @classmethod
    def begin(cls, line: str, width: int, verbatim: bool) -> tuple["Paragraph", str]:
        """The paragraph that a line opens, and the line without its marks."""
        line = line.expandtabs(4)
        block = _BLOCK.match(line)
        if verbatim or not (block and block.end()):
            return cls(verbatim=verbatim), line
        bars = "│ " * min(block["quote"].count(">"), width // 8)
        margin = [(bars, "dim"), (block["indent"][: width // 3], "")]
        item = block["item"] or ""
        marker = "" if not item else "• " if item in "-*+" else f"{item} "
        level = len(block["hashes"] or "")
        paragraph = cls(
            lead=[*margin, (marker, "cyan")],
            hang=[*margin, (" " * min(len(marker), width // 3), "")],
            style="" if not level else "bold magenta" if level < 3 else "bold",
        )
        return paragraph, line[block.end() :]

    def layout(self, source: str, width: int) -> list[Row]:
        return self._with_margin(self._wrap(source, width))

    def take_start(self, source: str, width: int) -> tuple[list[Row], str]:
        """The full rows at the start of a long line, and the source that is left."""
        rows = []
        while len(source) > STRETCH:
            cut = _between_spans(source[:STRETCH])
            *full, self.carried = self._wrap(source[:cut], width)
            rows += self._with_margin(full)
            if full:
                self.lead = self.hang
            source = source[cut:]
        return rows, source

    def _wrap(self, source: str, width: int) -> list[Row]:
        source = source.replace("\t", " ")
        content = with_style([(source, "")] if self.verbatim else inline(source), self.style)
        return wrap(self.carried + content, max(width - len(text_of(self.lead)), 4))

    def _with_margin(self, rows: list[Row]) -> list[Row]:
        return [without_trailing_space((self.hang if number else self.lead) + row) for number, row in enumerate(rows)]


def _between_spans(text: str) -> int:
    """A late place to cut that is outside code, emphasis and links, if there is one."""
    for separator in " 。":
        cut = len(text)
        while (cut := text.rfind(separator, len(text) // 2, cut)) > 0:
            before = text[:cut]
            marks = (before.count("`"), before.count("**"), before.replace("**", "").count("*"))
            if before.count("[") == before.count("]") and not any(count % 2 for count in marks):
                return cut + 1
    return len(text)
