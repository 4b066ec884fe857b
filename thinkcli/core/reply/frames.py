"""Cut a body into JSON documents: server-sent events, JSON lines, or one whole document.

Framing is judged line by line, so a body reads the same live and as people save it. An event is handed on as soon as
its line parses; lines that do not parse alone wait for the end of their event. Only CR and LF end a line, since a JSON
string may hold U+2028.

An HTTP client's `iter_lines()` gives lines without their ends. With `bare_lines`, until a line end has come, a chunk
that starts like a line ends the line before it, and a line that already holds a whole JSON object is read without
waiting for its end. That is a guess, so it is never made about bytes that thinkcli itself receives.
"""

import codecs
import re
from collections.abc import Callable
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.limits import MAX_EVENT, MIB, LimitError

_STATUS_LINE = r"(?:< )?HTTP/[\d.]+ (\d{3})"
_HEADER_LINE = r"(?:< )?[\w-]+:\s"
_RAW_BYTES = re.compile("[\udc80-\udcff]")
_DOCUMENT_AT_MARGIN = r"(?m)^\{"
# The text between the documents of an array, or between events that share a line
_GAP = r"(?:[\s,\]]|data:|\[DONE|event: ?[\w.]+?(?=\s*data:))*+"
_KEEP_ALIVES = ("ping", "pong", "keepalive", "keep-alive", "heartbeat")
_MAX_RECOVERIES = 50  # each failed parse costs time in proportion to the text before it
_MAX_STRAY_TEXT = 2000
_FIELDS = ("data:", "event:", "id:", "retry:")
_MAX_PIECES_OF_BARE_LINE = 100  # httpx also cuts a line at U+2028 and the like


def is_keep_alive(data: str, event_name: str) -> bool:
    """Whether an event only keeps the connection open. Gateways send a word or the time, and never a piece of JSON."""
    if event_name in _KEEP_ALIVES or data.strip('[]" ').lower() in _KEEP_ALIVES:
        return True
    return event_name != "error" and not re.search(r'[][{}"]', data)


class Framer:
    """Takes a body in chunks, and calls `on_document` with each JSON value and `on_notice` with each problem."""

    def __init__(
        self, on_document: Callable[[Any], None], on_notice: Callable[[str, str], None], bare_lines: bool = False
    ) -> None:
        self._on_document = on_document
        self._on_notice = on_notice
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self._partial_line: list[str] = []
        self._after_cr = False
        self._may_be_bare_lines = bare_lines
        self._read_early = ""  # the JSON of the unfinished line, if it has been handed on already
        self._pending_lines: list[str] = []
        self._pending_start = 0
        self._in_headers = False
        self.lines_read = 0
        self.unparsed = 0
        """The number of characters read that belong to no document yet."""
        self.line = 0
        """The number of the line on which the current document starts."""
        self.event_name = ""
        self.streamed = False
        """Whether a `data:` line has come, which makes the body an event stream."""
        self.done = False
        """Whether [DONE] has come."""
        self.status: int | None = None
        self.status_lines = 0
        self.stray_text = ""
        """The start of whatever was neither framing nor JSON."""

    def feed(self, chunk: bytes | str) -> None:
        """Take the next chunk of the body, which may be cut anywhere. With `bare_lines`, it may be a line."""
        text = chunk if isinstance(chunk, str) else self._decode(chunk)
        if not text:
            return
        self.unparsed += len(text)
        lines = self._cut_bare_line(text) if self._may_be_bare_lines else self._cut_lines(text)
        if lines:
            self._read_lines(lines)
            if not self._pending_lines:
                self.unparsed = 0
        if self.unparsed > MAX_EVENT:
            raise LimitError(f"one event is larger than {MAX_EVENT // MIB} MiB")
        if self._may_be_bare_lines and text.rstrip().endswith("}"):
            self._read_unfinished_line()

    def close(self) -> None:
        """Read whatever is left at the end of the body."""
        self.feed(self._decode(b"", True))
        if self._partial_line:
            self._read_lines(self._cut_lines("\n"))
        self._end_event()

    def _cut_lines(self, text: str) -> list[str]:
        """Return the lines that `text` completes, and keep the unfinished rest for the next chunk."""
        if self._after_cr:
            text = text.removeprefix("\n")
            self._after_cr = False
        if "\r" in text:
            self._after_cr = text.endswith("\r")
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.split("\n")
        rest = lines.pop()
        if lines and self._partial_line:
            lines[0] = "".join([*self._partial_line, lines[0]])
            self._partial_line = []
        if rest:
            self._partial_line.append(rest)
        return lines

    def _cut_bare_line(self, text: str) -> list[str]:
        """Do as `_cut_lines` does, while the chunks may still be lines that have lost their ends."""
        if "\n" in text or "\r" in text or len(self._partial_line) > _MAX_PIECES_OF_BARE_LINE:
            self._may_be_bare_lines = False
            return self._cut_lines(text)
        if text.startswith(":") and self._partial_line and self._partial_line[0].startswith(":"):
            return []  # a comment says nothing, whether this is more of it or another
        return self._cut_lines("\n" + text if self._starts_next_line(text) else text)

    def _starts_next_line(self, text: str) -> bool:
        """Whether a chunk with no line end is a new line, rather than more of the unfinished one."""
        line = "".join(self._partial_line).lstrip("\ufeff")
        is_whole_event = bool(self._read_early) and line.rstrip().endswith(self._read_early)
        if is_whole_event or line.removeprefix("data:").strip() == "[DONE]":
            return text.startswith((*_FIELDS, ":", "{", "error:"))
        if line.startswith(":") and not line.endswith(" ") and text.startswith(("{", "error:")):
            return True  # an unframed error after a comment
        if text.startswith(":"):  # in unfinished JSON, a colon is more of it
            return bool(self.lines_read) and "{" not in line
        if not text.startswith(_FIELDS):
            return False
        if self.lines_read:  # earlier chunks were lines
            return True
        inside_string = re.sub(r"\\.", "", line).count('"') % 2 == 1
        return line.startswith((*_FIELDS, ":")) and not inside_string

    def _read_unfinished_line(self) -> None:
        """Hand on the unfinished line's JSON if it is whole. `_parse` then skips it when the line ends."""
        if self._read_early or self._pending_lines or (len(self._partial_line) > 1 and not self.lines_read):
            return
        line = "".join(self._partial_line).lstrip("\ufeff")
        is_event = line.startswith("data:")
        data = line.removeprefix("data:").strip()
        if not data.startswith("{") or _RAW_BYTES.search(data):
            return
        self.streamed = self.streamed or is_event
        self.line = self.lines_read + 1
        if self._parse(data):
            self._read_early = data

    def _read_lines(self, lines: list[str]) -> None:
        for line in lines:
            self.lines_read += 1
            if line.startswith("data:"):
                self.streamed = True
                self._read_data(line[5:])
            elif line:
                self._read_other_line(line)
            else:
                self._in_headers = False
                if self._pending_lines and self.streamed:
                    self._end_event()
                self.event_name = ""

    def _read_other_line(self, line: str) -> None:
        """Read a line that is not blank and does not start with `data:`."""
        stripped = line.lstrip("\ufeff \t\xa0")
        if stripped.startswith("event:"):
            self._end_event()
            self.event_name = stripped.removeprefix("event:").strip()
        elif stripped.startswith("data:"):
            self.streamed = True
            self._read_data(stripped.removeprefix("data:"))
        elif stripped.startswith("error:") and self._is_error_event(stripped):
            self._end_event()
            self.event_name = "error"
            self._read_data(stripped.removeprefix("error:"))
        elif stripped.startswith("```"):  # a body that was pasted from Markdown, with its fence
            self._end_event()
        elif stripped.startswith(("HTTP/", "< HTTP/")):
            self._read_status_line(stripped)
        elif not self.streamed and (self._pending_lines or stripped.startswith(("{", "["))):
            # With no SSE framing, the line starts or continues a plain JSON document.
            self._read_data(line.lstrip("\ufeff"))
        elif stripped.startswith("{"):  # a gateway that fails in mid-stream may drop the framing
            self._read_data(stripped)
        elif not stripped:
            self._end_event()
        elif stripped.startswith((":", "id:", "retry:")):
            pass  # an SSE comment, or a field that carries no data
        elif self._in_headers and re.match(_HEADER_LINE, stripped):
            pass
        elif self._pending_lines:  # Gemini's error in mid-stream is unframed, and spans lines
            self._read_data(line)
        elif self._is_piece_of_event(stripped):
            self.line = self.lines_read
            self._report_broken(stripped)
        else:
            self._keep_stray(stripped)

    def _is_error_event(self, line: str) -> bool:
        """Whether an `error:` line is an event, as older llama.cpp servers send it, rather than stray text."""
        return self.streamed or line.removeprefix("error:").lstrip().startswith("{")

    def _is_piece_of_event(self, line: str) -> bool:
        """Whether a line that has no SSE field name is the remains of a damaged event."""
        if "data: {" in line:
            return True
        if not self.streamed and re.match(_HEADER_LINE, line):
            return False
        return line.rstrip().endswith("}") and '"' in line

    def _read_status_line(self, line: str) -> None:
        """Read the HTTP status line of a response that was saved with its headers, as by `curl -i` or `-v`."""
        self._end_event()
        found = re.match(_STATUS_LINE, line)
        if found:
            self.status = int(found[1])
            self.status_lines += 1
            self._in_headers = True
        else:
            self._keep_stray(line)

    def _read_data(self, text: str) -> None:
        """Read one line of an event's data. Unless it parses alone, it waits for the end of its event."""
        if not self._pending_lines:
            self.line = self._pending_start = self.lines_read
            if self._parse(text):
                return
        word = text.strip()
        if word == "[DONE]":
            self._end_event()
            self.done = True
        elif self._pending_lines or not self._is_filler(word):
            self._pending_lines.append(text.removeprefix(" ") if self.streamed else text)

    def _is_filler(self, data: str) -> bool:
        """Whether an event's data is empty, a comment or a keep-alive."""
        return not data or data.startswith(":") or is_keep_alive(data, self.event_name)

    def _parse(self, text: str) -> bool:
        """Hand on `text` as a document, or return False if it is not valid JSON."""
        if self._read_early and text.strip() == self._read_early:
            self._read_early = ""
            return True
        if not text.isascii() and _RAW_BYTES.search(text):
            self._on_notice("invalid-utf8", "The response holds bytes that are not UTF-8.")
            text = text.encode(errors="surrogateescape").decode(errors="replace")
        try:
            document = jsontext.loads(text)
        except ValueError:
            return False
        self._on_document(document)
        return True

    def _end_event(self) -> None:
        """Read the pending lines as a run of documents, stepping over broken ones."""
        if not self._pending_lines:
            return
        text = "\n".join(self._pending_lines).strip()
        self._pending_lines = []
        self.line = self._pending_start
        start = failures = 0
        while start < len(text):
            try:
                end = jsontext.end_of_document(text, start)
            except ValueError:
                failures += 1
                resume = re.compile(_DOCUMENT_AT_MARGIN).search(text, start + 1)
                end = resume.start() if resume and failures < _MAX_RECOVERIES else len(text)
                self._report_broken(text[start:end])
            else:
                self._parse(text[start:end])
            gap = re.compile(_GAP).match(text, end)
            assert gap
            self.done = self.done or "[DONE" in gap[0]
            self.line += text.count("\n", start, gap.end())
            start = gap.end()

    def _report_broken(self, text: str) -> None:
        """Report text that is not valid JSON. In an error event, the text is the provider's message."""
        if self.event_name == "error":
            self._on_document({"error": text})
        else:
            self._keep_stray(text)
            self._on_notice("bad-event", f"The event on line {self.line} is not valid JSON.")

    def _keep_stray(self, text: str) -> None:
        if len(self.stray_text) < _MAX_STRAY_TEXT:
            self.stray_text += text[:_MAX_STRAY_TEXT] + "\n"
