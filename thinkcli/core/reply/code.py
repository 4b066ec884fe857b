"""Find code in Markdown text: its fenced blocks, and whether a given point is inside code.

A code span never goes past the end of its line.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thinkcli.core import jsontext

_FENCE = re.compile(r"([ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LOOKAHEAD = 1000  # characters in which an open code span has to close


def opening_fence(line: str) -> re.Match[str] | None:
    """Match a line that opens a fenced block. The groups are the lead-in, the fence and the info string."""
    return _FENCE.match(line)


def language_of(opening: re.Match[str]) -> str:
    """The language that an opening fence names; empty if it names none."""
    return "".join(re.findall(r"^[\w+#.-]+", opening[3].strip()))


def closes(fence: str, line: str) -> bool:
    """Whether `line` closes the block that `fence` opened."""
    bare = line.strip(" \t>\r")
    return bare.startswith(fence) and not bare.strip(fence[0])


class CodeBlock(NamedTuple):
    """The language and content of a fenced block."""

    language: str
    """In lower case; empty if the fence names none."""
    code: str


def code_blocks(text: str) -> list[str]:
    """The content of each fenced block in `text`."""
    return [block.code for block in labelled_blocks(text)]


def labelled_blocks(text: str) -> Iterator[CodeBlock]:
    """Yield each fenced block, without the indent of its fence. The last may be unclosed."""
    opening = None
    lines: list[str] = []
    for line in text.split("\n"):
        if opening is None:
            opening = opening_fence(line)
            lines = []
        elif closes(opening[2], line):
            yield CodeBlock(language_of(opening).lower(), "\n".join(lines))
            opening = None
        else:
            lines.append(without_margin(line, opening[1]))
    if opening:
        yield CodeBlock(language_of(opening).lower(), "\n".join(lines))


def fenced_json(text: str) -> str | None:
    """The JSON in a text that has exactly one fenced block. A bracket in prose, such as a citation, never counts."""
    blocks = [block.strip() for block in code_blocks(text)]
    if len(blocks) == 1 and jsontext.is_valid(blocks[0]):
        return blocks[0]
    return None


def without_margin(line: str, lead_in: str) -> str:
    """A line of code, without the indent or quote marks that stood before its fence."""
    width = len(lead_in)
    margin_characters = " \t>" if ">" in lead_in else " \t"
    return line[:width].lstrip(margin_characters) + line[width:]


class CodeTracker:
    """Follows the fences and code spans of streamed text.

    `feed` only stores text, which is not parsed until `inside` is called, so a reply without markers is cheap to track.
    """

    def __init__(self) -> None:
        self._unread: list[str] = []
        self.feed = self._unread.append
        self._fence = ""
        self._span = 0  # the length of the run of backticks that is open
        self.previous = "\n"
        """The last character fed, as of the last call of `inside`."""
        self.line = 0
        """The number of line breaks fed, as of the same call."""

    def inside(self, text: str, position: int, final: bool) -> bool | None:
        """Whether the end of the text fed so far is in code. `text[position:]` is the text that follows it.

        The result is None if more text must come first, since a backtick that is never matched opens no code.
        """
        self._read_stored_text()
        if self._fence:
            return True
        if not self._span:
            return False
        ahead, newline, _ = text[position : position + _LOOKAHEAD].partition("\n")
        complete = final or bool(newline) or len(ahead) == _LOOKAHEAD
        if not complete:
            ahead = ahead.rstrip("`")  # that run may still grow
        if "`" * self._span in re.findall("`+", ahead):
            return True
        if not complete:
            return None
        self._span = 0
        return False

    def _read_stored_text(self) -> None:
        text = "".join(self._unread)
        self._unread.clear()
        for number, line in enumerate(text.split("\n")):
            if number:
                self.previous = "\n"
                self._span = 0
                self.line += 1
            if line:
                self._read(line)
                self.previous = line[-1]

    def _read(self, line: str) -> None:
        from_line_start = self.previous == "\n"
        if self._fence:
            if from_line_start and closes(self._fence, line):
                self._fence = ""
            return
        opening = opening_fence(line) if from_line_start else None
        if opening:
            self._fence = opening[2]
            return
        for run in re.findall("`+", line):
            if not self._span:
                self._span = len(run)
            elif self._span == len(run):
                self._span = 0
