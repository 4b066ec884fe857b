"""Separate inline reasoning from the answer, as text arrives.

Every decision is taken at a whole marker and from the text before it, so the result does not depend on where deltas
are cut. Text is held only while it may be part of a marker, or of a later block that may never close.
"""

from io import StringIO
from typing import Protocol

from thinkcli.core.model.choices import TagMode
from thinkcli.core.reply import markers
from thinkcli.core.reply.code import CodeTracker
from thinkcli.core.reply.markers import Marker


class TagSink(Protocol):
    def put_answer(self, text: str) -> None: ...
    def put_thought(self, text: str) -> None: ...
    def open_block(self) -> None: ...
    def retract_answer(self) -> None: ...
    def notice(self, code: str, message: str) -> None: ...


class TagSplitter:
    def __init__(self, sink: TagSink, mode: TagMode) -> None:
        self._sink = sink
        self._mode = mode
        self._unfinished = ""
        self._blank = StringIO()  # space before the answer's first character
        self._answered = False
        self._had_block = False
        self._had_field = False
        self._pair = ""  # of the open block
        self._unproven: StringIO | None = None  # a later block, until it closes
        self._opener = ""
        self._wrapper_ends: tuple[str, ...] = ()
        self._quoted: dict[str, int] = {}  # the line of each opener that was left as text
        self._answer_code = self._code = CodeTracker()
        self.undecided = mode != "off"
        """A lone closer could still turn the answer so far into reasoning."""

    def field_reasoning_came(self) -> None:
        self._had_field, self.undecided = True, False

    def feed(self, text: str) -> None:
        if self._mode == "off" or not (self._unfinished or markers.LEAD.search(text) or self._at_start):
            self._text(text)
            return
        carried, text, position = len(self._unfinished), self._unfinished + text, 0
        for found in markers.ANY.finditer(text):
            self._text(text[position : found.start()])
            position = found.end()
            if not self._obey(found[0], markers.classify(found[0])):
                self._text(found[0])
                continue
            self._blank = StringIO()
            if found.start() < carried:
                self._sink.notice("tags-split", f"The marker {found[0].strip()} is cut across deltas.")
        cut = markers.unfinished_at(text, position)
        if self._at_start and markers.is_unfinished(rest := text[position:].lstrip()):
            cut = len(text) - len(rest)
        self._text(text[position:cut])
        self._unfinished = text[cut:]

    def end(self) -> None:
        """The text has ended, for good or at a tool call."""
        unfinished, self._unfinished = self._unfinished, ""
        self._text(unfinished)
        if self._unproven:
            text = self._opener + self._unproven.getvalue()
            self._leave_block()
            self._text(text)
        elif self._pair:
            self._sink.notice("tag-unclosed", f"{self._opener.strip()} is never closed.")
            self._leave_block()
        self._answer_code = self._code = CodeTracker()

    @property
    def _at_start(self) -> bool:
        return not (self._answered or self._pair)

    def _text(self, text: str) -> None:
        if not text:
            return
        self._code.feed(text)
        if self._unproven:
            self._unproven.write(text)
        elif self._pair:
            self._sink.put_thought(text)
        elif self._answered:
            self._sink.put_answer(text)
        elif text.isspace():
            self._blank.write(text)
        else:
            self._answered = True
            self._sink.put_answer(_without_blank_start(self._blank.getvalue() + text))

    def _obey(self, text: str, marker: Marker) -> bool:
        """Act on a marker. False if it is only text here."""
        if not (self._at_start or markers.LEAD.match(text)):
            return False  # it begins with ordinary words, which are only watched for at the start
        in_code = self._code.inside()
        if self._pair:
            closes = marker.kind == "closer" and (marker.pair == self._pair or not in_code)
            return closes and self._close_block(text, marker)
        if text in self._wrapper_ends and not in_code:
            self._wrapper_ends = ()
            return True
        if marker.kind == "opener":
            return self._open_block(text, marker, in_code)
        if marker.kind == "closer":
            return self._lone_closer(text, marker, in_code)
        # <answer> is a common element name: it is a wrapper only straight after an inline block.
        if marker.kind == "wrapper" and not self._answered and (self._had_block or text != "<answer>"):
            self._wrapper_ends = markers.WRAPPERS[text]
            return True
        return False

    def _open_block(self, text: str, marker: Marker, in_code: bool) -> bool:
        leading = not (self._answered or self._had_block)
        if self._mode == "anywhere":
            opens = True
        elif self._had_field:
            opens = leading and marker.pair == "<think>"
        else:
            opens = not self._answered or (self._code.previous == "\n" and not in_code)
        if not opens:
            if not in_code:
                self._quoted[marker.pair] = self._code.line
            return False
        self._pair, self._opener, self._code = marker.pair, text, CodeTracker()
        if leading:
            self._begin_reasoning()
        else:
            self._unproven = StringIO()
        return True

    def _close_block(self, text: str, marker: Marker) -> bool:
        if self._unproven:
            self._begin_reasoning()
            self._sink.put_thought(self._unproven.getvalue())
        if marker.pair != self._pair:
            self._sink.notice("closer-mismatched", f"{self._opener.strip()} is closed by {text}.")
        self._leave_block()
        return True

    def _lone_closer(self, text: str, marker: Marker, in_code: bool) -> bool:
        if not self._answered:
            self._sink.notice("closer-stray", f"Dropped {text} from the start of the answer.")
            return True
        quoted_on = self._quoted.get(marker.pair)
        quoted = quoted_on == self._code.line or (quoted_on is not None and marker.pair in markers.PLAIN_WORDS)
        if not self.undecided or in_code or quoted or self._code.previous == " ":
            return False
        self._sink.notice("opener-missing", f"{text} came with no opener, so the text before it is reasoning.")
        self._had_block, self.undecided, self._answered = True, False, False
        self._answer_code = self._code = CodeTracker()
        self._sink.retract_answer()
        return True

    def _begin_reasoning(self) -> None:
        self._had_block, self.undecided = True, False
        self._sink.open_block()

    def _leave_block(self) -> None:
        self._pair, self._unproven, self._code = "", None, self._answer_code


def _without_blank_start(text: str) -> str:
    """Drop leading blank lines and a tokenizer's single space, but keep the first line's indent."""
    rest = text.lstrip()
    indent = text[: len(text) - len(rest)].rpartition("\n")[2]
    return rest if indent == " " else indent + rest


def split_at_closer(reasoning: str, inline: bool) -> tuple[str, str]:
    """The thoughts and the answer in a block that has to serve as both."""
    code, position = CodeTracker(), 0
    for found in markers.ANY.finditer(reasoning):
        code.feed(reasoning[position : found.start()])
        position = found.start()
        if markers.classify(found[0]).kind == "closer" and not code.inside() and reasoning[found.end() :].strip():
            return reasoning[:position], _without_blank_start(reasoning[found.end() :])
    # Some models end an inline block by starting a tool call.
    call = min((at for markup in markers.TOOL_MARKUP if inline and (at := reasoning.find(markup)) >= 0), default=0)
    return reasoning[:call], _without_blank_start(reasoning[call:])
