"""Lay out Markdown as it arrives.

A line is laid out once, when it ends. Only the unfinished line, or the end of an unfinished table, is laid out again
for each frame, and both are bounded, so the work is linear in the reply.
"""

import re
from io import StringIO
from typing import TYPE_CHECKING

from msgspec import Struct

from thinkcli.core.reply import code
from thinkcli.ui.markdown import table
from thinkcli.ui.markdown.display_formula import DisplayFormula
from thinkcli.ui.markdown.paragraph import STRETCH, Paragraph
from thinkcli.ui.markdown.spans import Row, divide
from thinkcli.ui.markdown.wrap import hard_breaks

if TYPE_CHECKING:
    from thinkcli.ui.markdown.highlight import Highlighter

_LONGEST_TABLE_LINE = 8000
_BATCH = 200  # lines of code, or rows of a table, that are settled together
_TABLE_PREVIEW = 6
_CODE_PREVIEW = 4000
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")


class _Fence(Struct):
    """An open code block, with the lines that are waiting to be highlighted."""

    marker: str
    lead_in: str
    highlighter: "Highlighter"
    waiting: list[str]


class MarkdownStream:
    """Turns pieces of Markdown into terminal rows. A row that is final never changes."""

    def __init__(self, width: int, code_blocks: int = 0) -> None:
        self.width = width
        self.code_blocks = code_blocks
        """How many code blocks the reply has had so far. `/copy` takes their numbers."""
        self._finished: list[Row] = []
        self._line = StringIO()
        self._line_end = ""  # of a line of code, for the preview
        self._paragraph: Paragraph | None = None  # a long line whose start is settled
        self._fence: _Fence | None = None
        self._header: str | None = None  # a line that the next may show to be a table's header
        self._table: table.Table | None = None
        self._gap = False
        self._formula: DisplayFormula | None = None

    def feed(self, text: str) -> list[Row]:
        """Add text, and return the rows that have become final."""
        for number, piece in enumerate(text.split("\n")):
            if number:
                self._end_line()
            for start in range(0, len(piece), STRETCH):
                self._extend(piece[start : start + STRETCH])
        self._settle_code()
        rows, self._finished = self._finished, []
        return rows

    def close(self) -> list[Row]:
        """End the text, and return the remaining rows."""
        if self._line.tell() or self._paragraph:
            self._end_line()
        self._end_table()
        self._end_formula()
        return self.feed("")

    def preview(self) -> list[Row]:
        """Lay out the unfinished text, as rows that may still change."""
        if self._fence:
            line = code.without_margin(self._line_end, self._fence.lead_in).expandtabs()
            (row,) = self._fence.highlighter.lines([line], finished=False)
            return divide(row, hard_breaks(line, self.width)) if line else []
        line = self._line.getvalue()
        if line.endswith("*") and not line.endswith("**"):
            line = line[:-1]  # it may be half of a closer, and bold text would flicker as italic
        rows: list[Row] = [[]] if self._gap else []
        if self._formula:
            return rows + self._as_written(self._formula) + self._verbatim([line])
        if self._table:
            unfinished, line = (line, "") if "|" in line else ("", line)
            rows += self._table.layout(_TABLE_PREVIEW, unfinished, self.width)
        elif self._header is not None:
            rows += self._prose(self._header)
        if self._paragraph:
            rows += self._paragraph.layout(line, self.width)
        elif line.strip():
            rows += self._prose(line)
        return rows

    def _extend(self, piece: str) -> None:
        self._line.write(piece)
        if self._fence:
            self._line_end = (self._line_end + piece)[-_CODE_PREVIEW:]
        elif self._line.tell() > STRETCH:
            line = self._line.getvalue()
            if self._paragraph or len(line) > _LONGEST_TABLE_LINE or not line.lstrip().startswith("|"):
                self._settle_start(line)

    def _settle_start(self, line: str) -> None:
        if not self._paragraph:
            self._end_table()
            verbatim = self._formula is not None
            self._end_formula()
            self._paragraph, line = Paragraph.begin(line, self.width, verbatim)
        rows, rest = self._paragraph.take_start(line, self.width)
        self._settle(rows)
        self._line = StringIO()
        self._line.write(rest)

    def _end_line(self) -> None:
        line = self._line.getvalue()
        self._line = StringIO()
        self._line_end = ""
        if self._fence:
            self._code_line(self._fence, line)
        elif self._paragraph:
            self._settle(self._paragraph.layout(line, self.width))
            self._paragraph = None
        elif self._formula and not code.opening_fence(line):
            self._formula.lines.append(line)
        elif self._table and "|" in line:
            self._table.add(line)
            if self._table.waiting >= _BATCH:
                self._settle(self._table.take(self.width))
        elif self._header is not None and table.is_delimiter(line):
            self._table = table.Table(self._header, line)
            self._header = None
        else:
            self._end_table()
            self._end_formula()
            self._block_line(line)
        if self._formula and self._formula.has_ended:
            self._end_formula()

    def _block_line(self, line: str) -> None:
        if not line.strip():
            self._gap = True
        elif opening := code.opening_fence(line):
            self._open_fence(*opening.groups())
        elif formula := DisplayFormula.opened_by(line):
            self._formula = formula
        elif _RULE.fullmatch(line):
            self._settle([[("─" * self.width, "dim")]])
        elif "|" in line:
            self._header = line
        else:
            self._settle(self._prose(line))

    def _open_fence(self, lead_in: str, marker: str, info: str) -> None:
        from thinkcli.ui.markdown.highlight import Highlighter

        language = next(iter(info.split()), "")
        self._fence = _Fence(marker, lead_in, Highlighter(language), [])
        self.code_blocks += 1
        self._settle([[(f"{lead_in.strip()} ─── [{self.code_blocks}] {info.strip()}".strip(), "dim")]])

    def _code_line(self, fence: _Fence, line: str) -> None:
        if code.closes(fence.marker, line):
            self._settle_code()
            self._settle([[("───", "dim")]])
            self._fence = None
        else:
            fence.waiting.append(code.without_margin(line, fence.lead_in))
            if len(fence.waiting) >= _BATCH:
                self._settle_code()

    def _settle_code(self) -> None:
        """Finish the waiting lines of code. They are neither wrapped nor padded, so that they can be copied."""
        if self._fence and self._fence.waiting:
            self._settle(self._fence.highlighter.lines(self._fence.waiting))
            self._fence.waiting = []

    def _end_table(self) -> None:
        if self._table:
            self._settle(self._table.take(self.width))
        elif self._header is not None:
            self._settle(self._prose(self._header))
        self._table = self._header = None

    def _end_formula(self) -> None:
        formula, self._formula = self._formula, None
        if formula is None:
            return
        shown = formula.shown(self.width)
        if shown is None:
            self._settle(self._as_written(formula))
        else:
            self._settle((self._prose(formula.lead_in) if formula.lead_in else []) + self._verbatim(shown))
        self._gap = not formula.lines[-1].strip()

    def _as_written(self, formula: DisplayFormula) -> list[Row]:
        first, *later = formula.lines
        return (self._prose(first) if formula.lead_in else self._verbatim([first])) + self._verbatim(later)

    def _verbatim(self, lines: list[str]) -> list[Row]:
        return [row for line in lines if line.strip() for row in Paragraph(verbatim=True).layout(line, self.width)]

    def _settle(self, rows: list[Row]) -> None:
        if rows and self._gap:
            self._finished.append([])
            self._gap = False
        self._finished += rows

    def _prose(self, line: str) -> list[Row]:
        paragraph, content = Paragraph.begin(line, self.width, verbatim=False)
        return paragraph.layout(content, self.width)
