"""Lay out one line of prose: a heading, a list item, a quotation or a plain paragraph."""

import re

from msgspec import Struct

from thinkcli.ui.markdown.inline import inline
from thinkcli.ui.markdown.spans import Row, text_of, with_style, without_trailing_space
from thinkcli.ui.markdown.wrap import wrap

STRETCH = 800
"""Characters of prose after which the start of a line is settled."""

_HEADING_STYLES = ("", "bold underline magenta", "bold magenta", "bold", "bold italic")  # by level
_BLOCK = re.compile(
    r"(?P<quote>(?: {0,3}> ?){0,6})(?P<indent> *)(?:(?P<hashes>#{1,6}) +|(?P<item>[-*+]|\d{1,9}[.)]) +)?"
)


class Paragraph(Struct):
    """The margins and style of one line of prose."""

    lead: Row = []
    """The margin and marker of the first row."""
    hang: Row = []
    """The margin of the later rows."""
    style: str = ""
    verbatim: bool = False
    carried: Row = []
    """The part of a row that is laid out but not yet full."""

    @classmethod
    def begin(cls, line: str, width: int, verbatim: bool) -> tuple["Paragraph", str]:
        """Return the paragraph that a line opens, and the line without its heading, list or quotation marks."""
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
            style=_HEADING_STYLES[min(level, len(_HEADING_STYLES) - 1)],
        )
        return paragraph, line[block.end() :]

    def layout(self, source: str, width: int) -> list[Row]:
        """Wrap the source into rows, with their margins."""
        return self._with_margin(self._wrap(source, width))

    def take_start(self, source: str, width: int) -> tuple[list[Row], str]:
        """Lay out the full rows at the start of a long line, and return them with the source that is left."""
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
    """Find a late place to cut the text, outside code, emphasis, links and formulas if possible."""
    for separator in " 。":
        cut = len(text)
        while (cut := text.rfind(separator, len(text) // 2, cut)) > 0:
            before = text[:cut]
            marks = [before.count(mark) for mark in ("`", "**", "$$", "$")]
            marks.append(before.replace("**", "").count("*"))
            is_closed = before.count("[") == before.count("]") and before.count("\\(") == before.count("\\)")
            if is_closed and not any(count % 2 for count in marks):
                return cut + 1
    return len(text)
