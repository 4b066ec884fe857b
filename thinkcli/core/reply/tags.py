"""Separate inline reasoning and tool-call markup from the answer, as text arrives.

Every decision is taken at a whole marker, from the text before it and a bounded stretch after it, so the result does
not depend on where deltas are cut. Every character that is not an obeyed marker reaches the sink exactly once.

Text is held back only while it may be part of a marker, of a later block that may never close, of an end token's
trailing space, or of markup that may become a call.
"""

from typing import Protocol

from thinkcli.core.jsontext import Json
from thinkcli.core.reply import markers
from thinkcli.core.reply.code import CodeTracker
from thinkcli.core.reply.markers import Marker
from thinkcli.core.reply.options import SplitOptions

_MAX_MARKUP_ATTEMPTS = 16  # each reads the rest of the reply again


class TagSink(Protocol):
    def put_answer(self, text: str) -> None: ...
    def put_thought(self, text: str) -> None: ...
    def open_block(self) -> None: ...
    def retract_answer(self, opener: str) -> None: ...
    def notice(self, code: str, message: str) -> None: ...


class TagSplitter:
    def __init__(self, sink: TagSink, options: SplitOptions) -> None:
        self._sink = sink
        self._mode = options.tags
        self._literal = options.literal_markers
        self._offered = options.tools

        # Held text
        self._unscanned = ""
        self._blank: list[str] = []  # space before the answer's next character
        self._end_tokens: list[str] = []  # end tokens, and the space after them
        self._unproven: list[str] | None = None  # a later block, until it closes
        self._markup: list[str] | None = None  # everything from the start of tool-call markup

        # What has been seen
        self._start = ""  # the reply's first few characters
        self._watching_start = True
        self._began_bare = False  # with what is left of gpt-oss's opener
        self._answered = False
        self._fresh = True  # no answer text since the start of the reply, or since a tool call
        self._leading = True  # nor a block
        self._had_field = False
        self._used: set[str] = set()
        self._just_closed = ""  # the pair of a block that nothing has followed yet
        self._quoted: dict[str, int] = {}  # the line of each opener that was left as text
        self._wrapper_ends: tuple[str, ...] = ()
        self._markup_attempts = _MAX_MARKUP_ATTEMPTS if options.tools else 0
        self._markup_refused = False

        # The open block
        self._pair = ""
        self._opener = ""
        self._continues = False  # it opened straight after a block of the same pair
        self._answer_code = self._code = CodeTracker()

        self.undecided = self._mode != "off"
        """A lone closer could still turn the answer so far into reasoning."""

    def field_reasoning_came(self) -> None:
        self._had_field = True
        self.undecided = False

    def feed(self, text: str) -> None:
        if self._markup is not None:
            self._markup.append(text)
            return
        if self._watching_start:
            self._watch_start(text)
        # _at_start and _bare are spelled out here, since this runs for every delta.
        at_start = self._fresh and not self._pair
        if self._unscanned or at_start or markers.LEAD.search(text) or (self._began_bare and self.undecided):
            self._scan(text, final=False)
        elif self._end_tokens:
            self._text(text)
        else:
            self._route(text)

    def end(self, finished: bool = False) -> list[tuple[str, Json]]:
        """The text has ended, for good or at a tool call. Returns the calls that end it, if it `finished` cleanly."""
        if self._unscanned:
            self._scan("", final=True)
        calls = self._settle_markup(finished)
        if self._unproven is not None:
            text = self._opener + "".join(self._unproven)
            self._leave_block()
            self._route(text)
        elif self._pair:
            self._sink.notice("tag-unclosed", f"{self._opener} is never closed.")
            self._leave_block()
        if self._end_tokens:
            self._sink.notice("token-leaked", f"Dropped {self._end_tokens[0]} from the end of the text.")
            self._end_tokens = []
        self._answer_code = self._code = CodeTracker()
        self._fresh = self._leading = True
        return calls

    # Scanning

    def _watch_start(self, text: str) -> None:
        self._start = (self._start + text).lstrip()[: len(markers.BARE_OPENER)]
        self._watching_start = len(self._start) < len(markers.BARE_OPENER)
        self._began_bare = self._start == markers.BARE_OPENER

    @property
    def _bare(self) -> bool:
        return self._began_bare and self.undecided

    @property
    def _at_start(self) -> bool:
        return self._fresh and not self._pair

    def _scan(self, new: str, final: bool) -> None:
        carried = len(self._unscanned)
        text = self._unscanned + new
        self._unscanned = ""
        position = 0
        may_hold_marker = markers.LEAD.search(text) or self._bare
        for found in markers.pattern().finditer(text) if may_hold_marker else ():
            marker = markers.classify(found[0])
            self._text(text[position : found.start()])
            position = found.end()
            if not self._counts(found[0], marker):
                self._text(found[0])
                continue
            closes_block = marker.kind == "closer" and marker.pair == self._pair
            in_code = not closes_block and self._code.inside(text, position, final)
            if in_code is None:
                self._unscanned = text[found.start() :]
                return
            if marker.kind == "markup" and not in_code and self._holds_markup(found[0]):
                self._markup = [text[found.start() :]]
                return
            if not self._obey(found[0], marker, in_code):
                self._text(found[0])
            elif found.start() < carried < position and marker.kind != "end-token":
                self._sink.notice("tags-split", f"The marker {found[0]} is cut across deltas.")
        if position == len(text):
            return
        cut = len(text) if final else self._unfinished_at(text, position)
        self._text(text[position:cut])
        self._unscanned = text[cut:]

    def _unfinished_at(self, text: str, position: int) -> int:
        rest = text[position:].lstrip() if self._at_start else ""
        if rest.startswith("t") and len(rest) < markers.LONGEST and markers.is_unfinished(rest):
            return len(text) - len(rest)
        return markers.unfinished_at(text, position, self._bare)

    def _counts(self, text: str, marker: Marker) -> bool:
        if self._mode == "off":
            return marker.kind == "markup"
        if marker.pair in self._literal and self._mode != "anywhere":
            return False
        if text == markers.BARE_CLOSER:
            return self._bare
        # A marker that begins with ordinary words is only watched for at the start.
        return self._at_start or bool(markers.LEAD.match(text))

    # Text

    def _text(self, text: str) -> None:
        if not text:
            return
        if self._end_tokens:
            if text.isspace():
                self._end_tokens.append(text)
                return
            self._release_end_tokens()
        self._route(text)

    def _release_end_tokens(self) -> None:
        """More followed, so they were not at the end."""
        text = "".join(self._end_tokens)
        self._end_tokens = []
        self._route(text)

    def _route(self, text: str) -> None:
        self._code.feed(text)
        if self._unproven is not None:
            self._unproven.append(text)
        elif self._pair:
            self._sink.put_thought(text)
        elif not self._fresh:
            self._sink.put_answer(text)
        elif text.isspace():
            self._blank.append(text)
        else:
            text = "".join(self._blank) + text
            self._sink.put_answer(text if self._answered else without_blank_start(text))
            self._blank = []
            self._answered = True
            self._fresh = self._leading = False
        self._just_closed = ""

    # Markers

    def _obey(self, text: str, marker: Marker, in_code: bool) -> bool:
        """Act on a marker. False if it is only text here."""
        if marker.kind == "end-token":
            if text == "</s>" and markers.STRIKE in self._quoted:
                return False
            self._end_tokens.append(text)
            return True
        if self._end_tokens:
            self._release_end_tokens()
        if marker.kind == "strike":
            self._quoted[text] = self._code.line
            return False
        if self._pair:
            return marker.kind == "closer" and not in_code and self._close_block(text, marker)
        if marker.kind == "opener":
            return self._open_block(text, marker, in_code)
        if in_code:
            return False
        if text in self._wrapper_ends:
            self._wrapper_ends = ()
            return True
        if marker.kind == "closer":
            return self._lone_closer(text, marker)
        if marker.kind == "box":
            self._sink.notice("token-leaked", "Dropped the box markers around the result.")
            return True
        # <answer> is a common element name: it is a wrapper only straight after an inline block.
        if marker.kind == "wrapper" and not self._answered and (self._used or text != "<answer>"):
            self._wrapper_ends = markers.WRAPPERS[text]
            self._blank = []
            return True
        return False

    def _open_block(self, text: str, marker: Marker, in_code: bool) -> bool:
        used = marker.pair in self._used
        if self._mode == "anywhere":
            opens = True
        elif self._had_field:
            opens = marker.pair == "<think>" and (self._leading or self._just_closed == marker.pair)
        elif self._fresh:
            opens = self._leading or used
        else:
            opens = used and self._code.previous == "\n" and not in_code
        if not opens:
            if not in_code:
                self._quoted[marker.pair] = self._code.line
            return False
        self._pair = marker.pair
        self._opener = text
        self._code = CodeTracker()
        if self._leading:
            self._begin_reasoning()
        else:
            self._unproven = []
        self._continues = self._just_closed == marker.pair
        return True

    def _close_block(self, text: str, marker: Marker) -> bool:
        if self._unproven is not None:
            if not self._continues:  # Bedrock wraps each delta of one thought in a pair of its own
                self._begin_reasoning()
            self._sink.put_thought("".join(self._unproven))
        if marker.pair != self._pair:
            self._sink.notice("closer-mismatched", f"{self._opener} is closed by {text}.")
        self._just_closed = self._pair
        self._blank = []
        self._leave_block()
        return True

    def _lone_closer(self, text: str, marker: Marker) -> bool:
        if not self._answered:
            self._sink.notice("closer-stray", f"Dropped {text} from the start of the answer.")
            self._blank = []
            return True
        quoted_on = self._quoted.get(marker.pair)
        quoted = quoted_on == self._code.line or (quoted_on is not None and marker.pair in markers.PLAIN_WORDS)
        bare = text == markers.BARE_CLOSER
        if not self.undecided or quoted or (self._code.previous == " " and not bare):
            return False
        self._sink.notice("opener-missing", f"{text} came with no opener, so the text before it is reasoning.")
        self._used.add(marker.pair)
        self.undecided = self._answered = self._leading = False
        self._fresh = True
        self._blank = []
        self._answer_code = self._code = CodeTracker()
        self._sink.retract_answer(markers.BARE_OPENER if bare else "")
        return True

    def _begin_reasoning(self) -> None:
        self._used.add(self._pair)
        self.undecided = self._leading = False
        self._sink.open_block()

    def _leave_block(self) -> None:
        self._pair = ""
        self._unproven = None
        self._code = self._answer_code

    # Tool-call markup

    def _holds_markup(self, text: str) -> bool:
        """Whether to hold all from here, in case it becomes a call."""
        if self._markup_attempts and not self._markup_refused:
            self._markup_attempts -= 1
            return True
        self._markup_refused = False
        if not self._pair:
            self._sink.notice("tool-markup-in-answer", "The answer holds a tool call that is written as text.")
        return False

    def _settle_markup(self, finished: bool) -> list[tuple[str, Json]]:
        while self._markup is not None:
            from thinkcli.core.reply.markup import read_calls

            text = "".join(self._markup)
            self._markup = None
            calls = read_calls(text, self._offered) if finished else None
            if calls and all(name in self._offered for name, _ in calls):
                return calls
            if calls or not finished:
                self._markup_attempts = 0
            self._markup_refused = True  # it is text, though later markup may still be a call
            self._scan(text, final=True)
        return []


def without_blank_start(text: str) -> str:
    """Drop leading blank lines and a tokenizer's single space, but keep the first line's indent."""
    rest = text.lstrip()
    indent = text[: len(text) - len(rest)].rpartition("\n")[2]
    return rest if indent == " " else indent + rest
