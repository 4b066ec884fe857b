"""Cut a body into JSON documents: server-sent events, JSON lines, or one whole document.

Framing is judged line by line, so a body reads the same live and as people save it. An event is handed on as soon as
its line parses; lines that do not parse alone wait for the end of their event. Only CR and LF end a line, since a JSON
string may hold U+2028.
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
_GAP = r"(?:[\s,\]]|data:|\[DONE|event: ?[\w.]+?(?=\s*data:))*+"  # of an array, or of events on one line
_KEEP_ALIVES = ("ping", "pong", "keepalive", "keep-alive", "heartbeat")
_MAX_RECOVERIES = 50  # each failed parse costs time in proportion to the text before it
_MAX_STRAY_TEXT = 2000


def is_keep_alive(data: str, event_name: str) -> bool:
    """Whether an event only keeps the connection open. Gateways send a word or the time, and never a piece of JSON."""
    if event_name in _KEEP_ALIVES or data.strip('[]" ').lower() in _KEEP_ALIVES:
        return True
    return event_name != "error" and not re.search(r'[][{}"]', data)


class Framer:
    def __init__(self, on_document: Callable[[Any], None], on_notice: Callable[[str, str], None]) -> None:
        self._on_document = on_document
        self._on_notice = on_notice
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self._partial_line: list[str] = []
        self._after_cr = False
        self._waiting: list[str] = []
        self._waiting_since = 0
        self._in_headers = False
        self.lines_read = 0
        self.unparsed = 0
        """Characters read that belong to no document yet."""
        self.line = 0
        """Where the current document starts."""
        self.event_name = ""
        self.streamed = False
        self.done = False
        self.status: int | None = None
        self.status_lines = 0
        self.stray_text = ""
        """The start of whatever was neither framing nor JSON."""

    def feed(self, chunk: bytes | str) -> None:
        text = chunk if isinstance(chunk, str) else self._decode(chunk)
        if not text:
            return
        self.unparsed += len(text)
        lines = self._cut_lines(text)
        if lines:
            self._read(lines)
            if not self._waiting:
                self.unparsed = 0
        if self.unparsed > MAX_EVENT:
            raise LimitError(f"one event is larger than {MAX_EVENT // MIB} MiB")

    def close(self) -> None:
        self.feed(self._decode(b"", True))
        if self._partial_line:
            self._read(self._cut_lines("\n"))
        self._end_event()

    def _cut_lines(self, text: str) -> list[str]:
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

    def _read(self, lines: list[str]) -> None:
        for line in lines:
            self.lines_read += 1
            if line.startswith("data:"):
                self.streamed = True
                self._payload(line[5:])
            elif line:
                self._other(line)
            else:
                self._in_headers = False
                if self._waiting and self.streamed:
                    self._end_event()
                self.event_name = ""

    def _other(self, line: str) -> None:
        bare = line.lstrip("\ufeff \t\xa0")
        if bare.startswith("event:"):
            self._end_event()
            self.event_name = bare[6:].strip()
        elif bare.startswith("data:"):
            self.streamed = True
            self._payload(bare[5:])
        elif bare.startswith("error:") and (self.streamed or bare[6:].lstrip().startswith("{")):  # older llama.cpp
            self._end_event()
            self.event_name = "error"
            self._payload(bare[6:])
        elif bare.startswith("```"):  # pasted with the fence that it stood in
            self._end_event()
        elif bare.startswith(("HTTP/", "< HTTP/")):
            self._status_line(bare)
        elif not self.streamed and (self._waiting or bare.startswith(("{", "["))):
            self._payload(line.lstrip("\ufeff"))
        elif bare.startswith("{"):  # a gateway that fails in mid-stream may drop the framing
            self._payload(bare)
        elif not bare:
            self._end_event()
        elif bare.startswith((":", "id:", "retry:")) or (self._in_headers and re.match(_HEADER_LINE, bare)):
            pass
        elif self._waiting:  # Gemini's error in mid-stream is unframed, and spans lines
            self._payload(line)
        elif self._is_piece_of_event(bare):
            self.line = self.lines_read
            self._broken(bare)
        else:
            self._keep_stray(bare)

    def _is_piece_of_event(self, line: str) -> bool:
        """Whether a line that has no SSE field name is what is left of a damaged event."""
        if "data: {" in line:
            return True
        if not self.streamed and re.match(_HEADER_LINE, line):
            return False
        return line.rstrip().endswith("}") and '"' in line

    def _status_line(self, line: str) -> None:
        self._end_event()
        found = re.match(_STATUS_LINE, line)
        if found:
            self.status = int(found[1])
            self.status_lines += 1
            self._in_headers = True
        else:
            self._keep_stray(line)

    def _payload(self, text: str) -> None:
        if not self._waiting:
            self.line = self._waiting_since = self.lines_read
            if self._parse(text):
                return
        word = text.strip()
        if word == "[DONE]":
            self._end_event()
            self.done = True
        elif self._waiting or (word and not word.startswith(":") and not is_keep_alive(word, self.event_name)):
            self._waiting.append(text.removeprefix(" ") if self.streamed else text)

    def _parse(self, text: str) -> bool:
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
        """Read the waiting lines as a run of documents, stepping over broken ones."""
        if not self._waiting:
            return
        text = "\n".join(self._waiting).strip()
        self._waiting = []
        self.line = self._waiting_since
        start = failures = 0
        while start < len(text):
            try:
                end = jsontext.end_of_document(text, start)
            except ValueError:
                failures += 1
                resume = re.compile(_DOCUMENT_AT_MARGIN).search(text, start + 1)
                end = resume.start() if resume and failures < _MAX_RECOVERIES else len(text)
                self._broken(text[start:end])
            else:
                self._parse(text[start:end])
            gap = re.compile(_GAP).match(text, end)
            assert gap
            self.done = self.done or "[DONE" in gap[0]
            self.line += text.count("\n", start, gap.end())
            start = gap.end()

    def _broken(self, text: str) -> None:
        if self.event_name == "error":
            self._on_document({"error": text})
        else:
            self._keep_stray(text)
            self._on_notice("bad-event", f"The event on line {self.line} is not valid JSON.")

    def _keep_stray(self, text: str) -> None:
        if len(self.stray_text) < _MAX_STRAY_TEXT:
            self.stray_text += text[:_MAX_STRAY_TEXT] + "\n"
