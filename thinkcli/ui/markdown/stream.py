"""Lay out Markdown as it arrives.

A line is laid out once, when it ends. Only the unfinished line, or the end of an unfinished table, is laid out again
for each frame, and both are bounded, so the work is linear in the reply.
"""

import re
from io import StringIO
from typing import TYPE_CHECKING

from msgspec import Struct
from rich.cells import chop_cells
from rich.text import Text

from thinkcli.core.reply import code
from thinkcli.ui.markdown import table
from thinkcli.ui.markdown.inline import inline
from thinkcli.ui.markdown.wrap import wrap

if TYPE_CHECKING:
    from thinkcli.ui.markdown.highlight import Highlighter

_STRETCH = 800  # characters of prose after which the start of a line is settled
_LONGEST_TABLE_LINE = 8000
_BATCH = 200  # lines of code, or rows of a table, that are settled together
_TABLE_PREVIEW = 6
_CODE_PREVIEW = 4000
_BLOCK = re.compile(
    r"(?P<quote>(?: {0,3}> ?){0,6})(?P<indent> *)(?:(?P<hashes>#{1,6}) +|(?P<item>[-*+]|\d{1,9}[.)]) +)?"
)
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
_MATH_OPENERS = ("$$", "\\[")
_MATH_CLOSERS = ("$$", "\\]")


class _Paragraph(Struct):
    """How the rows of one source line begin, and the part of a row that is laid out but not yet full."""

    lead: Text
    hang: Text
    style: str
    carried: Text


class _Fence(Struct):
    marker: str
    lead_in: re.Pattern[str]
    highlighter: "Highlighter"
    waiting: list[str]


class MarkdownStream:
    def __init__(self, width: int) -> None:
        self.width = width
        self._finished: list[Text] = []
        self._line = StringIO()
        self._line_end = ""  # of a line of code, for the preview
        self._paragraph: _Paragraph | None = None
        self._fence: _Fence | None = None
        self._header: str | None = None  # a line that the next may show to be a table's header
        self._table: table.Table | None = None
        self._gap = False
        self._in_math = False

    def feed(self, text: str) -> list[Text]:
        """The rows that are now final."""
        for number, piece in enumerate(text.split("\n")):
            if number:
                self._end_line()
            for start in range(0, len(piece), _STRETCH):
                self._extend(piece[start : start + _STRETCH])
        self._settle_code()
        rows, self._finished = self._finished, []
        return rows

    def close(self) -> list[Text]:
        if self._line.tell() or self._paragraph:
            self._end_line()
        self._end_table()
        return self.feed("")

    def preview(self) -> list[Text]:
        """The rows that may still change."""
        if self._fence:
            line = self._fence.lead_in.sub("", self._line_end).expandtabs()
            (row,) = self._fence.highlighter.lines([line], finished=False)
            pieces = chop_cells(line, self.width)
            return list(row.divide([len("".join(pieces[:count])) for count in range(1, len(pieces))])) if line else []
        line, rows = self._line.getvalue(), [Text()] * self._gap
        if self._table:
            body = self._table.waiting[-_TABLE_PREVIEW:]
            if "|" in line:
                body, line = [*body, table.cells(line)], ""
            rows += self._table.layout(body, self.width)
        elif self._header is not None:
            rows += self._layout(*self._begin(self._header))
        if self._paragraph:
            rows += self._layout(self._paragraph, line)
        elif line.strip():
            rows += self._layout(*self._begin(line))
        return rows

    def _extend(self, piece: str) -> None:
        self._line.write(piece)
        if self._fence:
            self._line_end = (self._line_end + piece)[-_CODE_PREVIEW:]
        elif self._line.tell() > _STRETCH:
            line = self._line.getvalue()
            if self._paragraph or len(line) > _LONGEST_TABLE_LINE or not line.lstrip().startswith("|"):
                self._settle_start(line)

    def _settle_start(self, line: str) -> None:
        if not self._paragraph:
            self._end_table()
            self._paragraph, line = self._begin(line)
        paragraph = self._paragraph
        while len(line) > _STRETCH:
            cut = _between_spans(line[:_STRETCH])
            *full, paragraph.carried = self._wrap(paragraph, line[:cut])
            self._settle(_with_margin(paragraph, full))
            paragraph.lead, line = paragraph.hang if full else paragraph.lead, line[cut:]
        self._line = StringIO()
        self._line.write(line)

    def _end_line(self) -> None:
        line, self._line, self._line_end = self._line.getvalue(), StringIO(), ""
        if self._fence:
            self._code_line(self._fence, line)
        elif self._paragraph:
            self._settle(self._layout(self._paragraph, line))
            self._paragraph = None
        elif self._table and "|" in line:
            self._table.waiting.append(table.cells(line))
            if len(self._table.waiting) >= _BATCH:
                self._settle(self._table.take(self.width))
        elif self._header is not None and table.is_delimiter(line):
            self._table, self._header = table.Table(self._header, line), None
        else:
            self._end_table()
            self._block_line(line)

    def _block_line(self, line: str) -> None:
        bare = line.strip()
        if (self._in_math and bare) or bare in _MATH_OPENERS:
            self._settle(self._layout(*self._begin(line)))
            self._in_math = not (self._in_math and bare.endswith(_MATH_CLOSERS))
        elif opening := code.opening_fence(line):
            from thinkcli.ui.markdown.highlight import Highlighter

            lead_in, marker, info = opening.groups()
            margin = re.compile(f"^[ \t{'>' * ('>' in lead_in)}]{{0,{len(lead_in)}}}")
            self._fence = _Fence(marker, margin, Highlighter(next(iter(info.split()), "")), [])
            self._settle([Text.styled(f"{lead_in.strip()} ─── {info.strip()}".strip(), "dim")])
        elif not bare:
            self._gap, self._in_math = True, False
        elif _RULE.fullmatch(line):
            self._settle([Text.styled("─" * self.width, "dim")])
        elif "|" in line:
            self._header = line
        else:
            self._settle(self._layout(*self._begin(line)))

    def _code_line(self, fence: _Fence, line: str) -> None:
        if code.closes(fence.marker, line):
            self._settle_code()
            self._settle([Text.styled("───", "dim")])
            self._fence = None
        else:
            fence.waiting.append(fence.lead_in.sub("", line))
            if len(fence.waiting) >= _BATCH:
                self._settle_code()

    def _settle_code(self) -> None:
        """Code is neither wrapped nor padded, so that it can be copied."""
        if self._fence and self._fence.waiting:
            self._settle(self._fence.highlighter.lines(self._fence.waiting))
            self._fence.waiting = []

    def _end_table(self) -> None:
        if self._table:
            self._settle(self._table.take(self.width))
        elif self._header is not None:
            self._settle(self._layout(*self._begin(self._header)))
        self._table = self._header = None

    def _settle(self, rows: list[Text]) -> None:
        if rows:
            self._finished += [Text()] * self._gap + rows
            self._gap = False

    def _begin(self, line: str) -> tuple[_Paragraph, str]:
        line = line.expandtabs(4)
        if self._in_math:
            return _Paragraph(Text(), Text(), "", Text()), line
        block = _BLOCK.match(line)
        assert block
        bar = "│ " * min(block["quote"].count(">"), self.width // 8)
        indent, item = block["indent"][: self.width // 3], block["item"] or ""
        marker = f"{'•' if item in '-*+' else item} " if item else ""
        lead = Text.assemble((bar, "dim"), indent, (marker, "cyan"))
        hang = Text.assemble((bar, "dim"), indent, " " * min(len(marker), self.width // 3))
        style = "" if not block["hashes"] else "bold magenta" if len(block["hashes"]) < 3 else "bold"
        return _Paragraph(lead, hang, style, Text()), line[block.end() :]

    def _wrap(self, paragraph: _Paragraph, source: str) -> list[Text]:
        text = (Text if self._in_math else inline)(source.replace("\t", " "))
        if paragraph.style:
            text.stylize(paragraph.style)
        return wrap(paragraph.carried + text if paragraph.carried else text, max(self.width - len(paragraph.lead), 4))

    def _layout(self, paragraph: _Paragraph, source: str) -> list[Text]:
        return _with_margin(paragraph, self._wrap(paragraph, source))


def _with_margin(paragraph: _Paragraph, rows: list[Text]) -> list[Text]:
    if paragraph.lead:
        rows = [(paragraph.hang if number else paragraph.lead) + row for number, row in enumerate(rows)]
    for row in rows:
        row.rstrip()
    return rows


def _between_spans(text: str) -> int:
    """A late place to cut that is outside code, emphasis and links, if there is one."""
    cut = len(text)
    while (cut := text.rfind(" ", len(text) // 2, cut)) > 0:
        before = text[:cut]
        closed = before.count("[") == before.count("]") and not before.replace("**", "").count("*") % 2
        if closed and not before.count("`") % 2 and not before.count("**") % 2:
            return cut + 1
    return len(text)
