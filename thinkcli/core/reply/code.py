"""Know whether a point in Markdown text is inside code."""

import re
from io import StringIO

_FENCE = re.compile(r"([ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})(.*)")


def opening_fence(line: str) -> re.Match[str] | None:
    """A match whose groups are the lead-in, the fence and the info string."""
    return _FENCE.match(line)


def closes(fence: str, line: str) -> bool:
    bare = line.strip(" \t>\r")
    return bare.startswith(fence) and not bare.strip(fence[0])


class CodeTracker:
    """Text is only stored until a question is asked, so a reply without markers costs nothing to track."""

    def __init__(self) -> None:
        self._unread = StringIO()
        self.feed = self._unread.write
        self._fence = ""
        self._span = 0
        self.previous = "\n"
        """The last character, as of the last question."""
        self.line = 0

    def inside(self) -> bool:
        text = self._unread.getvalue()
        self._unread.seek(0)
        self._unread.truncate()
        for number, line in enumerate(text.split("\n")):
            if number:
                self.previous, self._span = "\n", 0
                self.line += 1
            if line:
                self._read(line)
                self.previous = line[-1]
        return bool(self._fence or self._span)

    def _read(self, line: str) -> None:
        whole = self.previous == "\n"
        if self._fence:
            if whole and closes(self._fence, line):
                self._fence = ""
        elif whole and (opening := opening_fence(line)):
            self._fence = opening[2]
        else:
            for run in re.findall("`+", line):
                if self._span in (0, len(run)):
                    self._span = len(run) - self._span
