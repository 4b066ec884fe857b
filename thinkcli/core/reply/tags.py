"""Separate inline reasoning and tool-call markup from the answer, as text arrives.

The splitter is a state machine, which is always in one `Phase`:

              opener               closer                   opener
      START ─────────► REASONING ─────────► AFTER_BLOCK ◄───────────► LATER_BLOCK
        │                                     │     ▲       closer
        │                                text │     │ closer with no opener
        │                                     ▼     │       opener
        └───────────────────────────────────► ANSWER  ◄─────────────► LATER_BLOCK
                         text                               closer

A later block goes back to the phase that it opened in. Tool-call markup leads from any phase to MARKUP, which lasts
until `end`. `end` is called at each tool call and at the end of the reply, and leads from any phase to START. In a
format with several messages to a reply, the end of a message leads from ANSWER to AFTER_BLOCK.

Invariants:

- Each decision is taken at a whole marker, from the text before it and a bounded stretch after it. The result
  therefore does not depend on where the deltas are cut.
- Each character reaches the sink exactly once, except obeyed markers, and white space before the answer or after a
  final end token.
- Text is held back only while its meaning is open: a possible start of a marker, white space before the answer, an end
  token that may be the last text, a later block that may never close, and markup that may become a call.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from thinkcli.core.reply import markers
from thinkcli.core.reply.code import CodeTracker
from thinkcli.core.reply.markers import Call, Marker
from thinkcli.core.reply.markup_buffer import MarkupBuffer
from thinkcli.core.reply.options import SplitOptions


class Phase(Enum):
    """The splitter's position in the text, which decides where text goes and which markers are obeyed."""

    START = auto()
    """Only white space has come since the start of the reply, or since a tool call."""
    REASONING = auto()
    """Inside a block that opened in START. Its text streams out as reasoning."""
    AFTER_BLOCK = auto()
    """Reasoning or a message has ended, and no answer text has come since."""
    ANSWER = auto()
    """Text streams out as the answer."""
    LATER_BLOCK = auto()
    """Inside any other block. Its text is held, because it is only reasoning if the block closes."""
    MARKUP = auto()
    """All text is held unscanned, because it may be a tool call."""


_BEFORE_ANSWER = (Phase.START, Phase.AFTER_BLOCK)
_MID_TEXT = (Phase.ANSWER, Phase.REASONING, Phase.LATER_BLOCK)
_find_lead = markers.LEAD.search  # bound once, because it runs for every delta


class _Block(NamedTuple):
    """A block of inline reasoning that is open."""

    pair: str
    opener: str
    """The opener as the model wrote it."""
    returns_to: Phase
    continues_previous: bool
    """True straight after a block of the same pair. Bedrock wraps each delta of one thought in a pair of its own."""


class TagSink(Protocol):
    """The receiver of the text that a `TagSplitter` has sorted."""

    def put_answer(self, text: str) -> None: ...
    def put_thought(self, text: str) -> None: ...
    def open_block(self) -> None: ...
    def retract_answer(self, opener: str) -> None: ...
    def notice(self, code: str, message: str) -> None: ...


class TagSplitter:
    """Sorts the text of the answer's field into reasoning, answer and tool calls, and passes it to a sink."""

    def __init__(self, sink: TagSink, options: SplitOptions) -> None:
        self._sink = sink
        self._mode = options.tags
        self._literal_pairs = options.literal_markers

        # Text that is held back
        self._unscanned = ""
        self._leading_space: list[str] = []
        self._end_tokens: list[str] = []  # with the white space after them
        self._later_block_text: list[str] = []
        self._markup = MarkupBuffer(options.tools)

        # The current position
        self._writers: dict[Phase, Callable[[str], None]] = {
            Phase.START: self._write_before_answer,
            Phase.REASONING: sink.put_thought,
            Phase.AFTER_BLOCK: self._write_before_answer,
            Phase.ANSWER: sink.put_answer,
            Phase.LATER_BLOCK: self._later_block_text.append,
            Phase.MARKUP: self._markup.append,
        }
        self._enter(Phase.START)
        self._phase_before_markup = Phase.START
        self._block: _Block | None = None
        self._answer_code = CodeTracker()
        self._code = self._answer_code  # each block has a tracker of its own
        self._just_closed_pair = ""  # until more text comes
        self._wrapper_ends: tuple[str, ...] = ()
        self._is_between_messages = False

        # Facts about the whole reply, which outlast a tool call
        self._first_characters = ""
        self._has_bare_opener: bool | None = None  # None until there are enough characters to tell
        self._has_answer = False
        self._has_field_reasoning = False
        self._used_pairs: set[str] = set()
        self._quoted_on_line: dict[str, int] = {}  # for each opener that was left as text
        self.may_retract = self._mode != "off"
        """Whether a closer with no opener could still turn the answer so far into reasoning."""

    def feed(self, text: str) -> None:
        """Take the next delta of text."""
        if self._has_bare_opener is None:
            self._look_for_bare_opener(text)
        # Most deltas need no scan. This test runs for each one, so it calls none of the helpers below.
        may_hold_marker = self._unscanned or _find_lead(text) or (self._has_bare_opener and self.may_retract)
        if not may_hold_marker and self._phase in _MID_TEXT:
            self._take_text(text)
        elif self._phase is Phase.MARKUP:
            self._write(text)
        else:
            self._scan(text, final=False)

    def end(self, finished: bool = False) -> list[Call]:
        """Flush all held text. If the reply `finished` cleanly and ends in markup, return the calls in that markup."""
        if self._unscanned:
            self._scan("", final=True)
        calls = self._resolve_markup(finished)
        leaked_tokens = self._end_tokens
        self._end_tokens = []
        if self._block:
            self._abandon_block(self._block)
        if leaked_tokens:
            self._sink.notice("token-leaked", f"Dropped {leaked_tokens[0]} from the end of the text.")
        self._restart_in(Phase.START)
        return calls

    def confirm_answer(self) -> None:
        """Rule out that a later closer turns the answer so far into reasoning."""
        self.may_retract = False

    def note_field_reasoning(self) -> None:
        """Record that reasoning came in a field of its own. From now on, most markers in the answer are text."""
        self._has_field_reasoning = True
        self.confirm_answer()

    # Phases

    def _enter(self, phase: Phase) -> None:
        self._phase = phase
        self._write = self._writers[phase]

    def _restart_in(self, phase: Phase) -> None:
        """Enter `phase` with a new answer, so that no code fence or span is open."""
        self._answer_code = self._code = CodeTracker()
        self._enter(phase)

    # Finding markers

    def _look_for_bare_opener(self, text: str) -> None:
        length = len(markers.BARE_OPENER)
        self._first_characters = (self._first_characters + text).lstrip()[:length]
        if len(self._first_characters) == length:
            self._has_bare_opener = self._first_characters == markers.BARE_OPENER

    @property
    def _expects_bare_closer(self) -> bool:
        return self._has_bare_opener is True and self.may_retract

    def _scan(self, delta: str, final: bool) -> None:
        """Cut the unscanned text and `delta` into text and markers. `final` means that no more text will come."""
        delta_start = len(self._unscanned)
        text = self._unscanned + delta
        self._unscanned = ""
        position = 0
        may_hold_marker = _find_lead(text) or self._expects_bare_closer or markers.RECIPIENT in text
        matches = markers.pattern().finditer(text) if may_hold_marker else ()
        for found in matches:
            start, written = found.start(), found[0]
            self._take_text(text[position:start])
            if not final and len(text) - start < markers.LONGEST and markers.is_unfinished(text[start:]):
                self._unscanned = text[start:]  # it may be the start of a longer marker
                return
            position = found.end()
            marker = markers.classify(written)
            if not self._is_watched(written, marker):
                self._take_text(written)
                continue
            in_code = self._is_in_code(marker, text, position, final)
            if in_code is None:  # only more text can tell
                self._unscanned = text[start:]
                return
            if marker.kind == "markup" and not in_code and self._start_markup(text[start:]):
                return
            if not self._obey(written, marker, in_code):
                self._take_text(written)
            elif start < delta_start < position and marker.kind != "end-token":
                self._sink.notice("tags-split", f"The marker {written} is cut across deltas.")
        if position < len(text):
            held_from = len(text) if final else self._partial_marker_start(text, position)
            self._take_text(text[position:held_from])
            self._unscanned = text[held_from:]

    def _is_watched(self, written: str, marker: Marker) -> bool:
        """Whether the options and the phase allow this marker to mean anything."""
        if self._mode == "off" and marker.kind != "markup":
            return False
        if marker.pair in self._literal_pairs and self._mode != "anywhere":
            return False
        if written == markers.BARE_CLOSER:
            return self._expects_bare_closer
        # A marker that begins with ordinary letters, such as `to=self<|message|>`, only counts before the answer.
        return self._phase in _BEFORE_ANSWER or bool(markers.LEAD.match(written))

    def _is_in_code(self, marker: Marker, text: str, position: int, final: bool) -> bool | None:
        """Whether a marker stands in Markdown code. A block's own closer ends it even inside an open fence."""
        if self._block and marker.kind == "closer" and marker.pair == self._block.pair:
            return False
        return self._code.inside(text, position, final)

    def _partial_marker_start(self, text: str, position: int) -> int:
        """The index from which the end of `text` may grow into a marker, or the length of `text`."""
        if self._phase in _BEFORE_ANSWER:
            rest = text[position:].lstrip()
            # The markers that begin with `to=` do not begin with a character of `markers.LEAD`.
            if rest.startswith("t") and len(rest) < markers.LONGEST and markers.is_unfinished(rest):
                return len(text) - len(rest)
        return markers.unfinished_at(text, position, self._expects_bare_closer)

    # Text

    def _take_text(self, text: str) -> None:
        """Pass text that is no marker to the current phase's writer."""
        if not text:
            return
        if self._end_tokens:
            if text.isspace():
                self._end_tokens.append(text)
                return
            self._release_end_tokens()
        self._code.feed(text)
        self._write(text)
        self._just_closed_pair = ""

    def _release_end_tokens(self) -> None:
        """Treat the held end tokens as text, because something has followed them."""
        text = "".join(self._end_tokens)
        self._end_tokens = []
        self._take_text(text)

    def _write_before_answer(self, text: str) -> None:
        """Hold white space, and begin the answer at the first other character."""
        if text.isspace():
            self._leading_space.append(text)
            return
        text = "".join(self._leading_space) + text
        if not self._has_answer:
            text = without_blank_start(text)
        self._sink.put_answer(text)
        self._leading_space = []
        self._has_answer = True
        self._is_between_messages = False
        self._enter(Phase.ANSWER)

    # Obeying markers. Each method that returns a bool returns False if the marker is only text where it stands.

    def _obey(self, written: str, marker: Marker, in_code: bool) -> bool:
        if marker.kind == "end-token":
            return self._hold_end_token(written)
        if self._end_tokens:
            self._release_end_tokens()
        if marker.kind == "strike":
            self._quoted_on_line[written] = self._code.line
            return False
        if self._block:
            return self._obey_in_block(self._block, written, marker, in_code)
        return self._obey_outside_block(written, marker, in_code)

    def _hold_end_token(self, written: str) -> bool:
        ends_strikethrough = written == "</s>" and markers.STRIKE in self._quoted_on_line
        if ends_strikethrough:
            return False
        self._end_tokens.append(written)
        return True

    def _obey_in_block(self, block: _Block, written: str, marker: Marker, in_code: bool) -> bool:
        if marker.kind != "closer" or in_code:
            return False
        self._close_block(block, written, marker)
        return True

    def _obey_outside_block(self, written: str, marker: Marker, in_code: bool) -> bool:
        if marker.kind == "opener":
            return self._obey_opener(written, marker, in_code)
        if in_code:
            return False
        if written in self._wrapper_ends:
            self._end_wrapper(written, marker)
            return True
        if written == markers.RESPONSE_END:
            return self._hold_end_token(written)
        if marker.kind == "closer":
            return self._obey_lone_closer(written, marker)
        if marker.kind == "wrapper":
            return self._obey_wrapper(marker.pair)
        if marker.kind == "box":
            self._sink.notice("token-leaked", "Dropped the box markers around the result.")
            return True
        return False

    def _obey_opener(self, written: str, marker: Marker, in_code: bool) -> bool:
        if self._may_open(marker.pair, in_code):
            self._open_block(written, marker.pair)
            return True
        if not in_code:
            self._quoted_on_line[marker.pair] = self._code.line
        return False

    def _may_open(self, pair: str, in_code: bool) -> bool:
        """Whether an opener begins a block here. The further the answer has come, the more evidence it takes."""
        if self._mode == "anywhere":
            return True
        if self._has_field_reasoning:
            return pair == "<think>" and (self._phase is Phase.START or self._just_closed_pair == pair)
        if self._phase is Phase.START:
            return True
        if pair not in self._used_pairs:
            return False
        if self._phase is Phase.AFTER_BLOCK:
            return True
        return self._code.previous == "\n" and not in_code

    def _obey_wrapper(self, wrapper: str) -> bool:
        if self._has_answer and not self._is_between_messages:
            return False
        if wrapper in markers.PLAIN_WRAPPERS and not self._used_pairs:
            return False
        self._wrapper_ends = markers.WRAPPERS[wrapper]
        self._leading_space = ["\n\n"] if self._has_answer else []
        return True

    def _end_wrapper(self, written: str, marker: Marker) -> None:
        self._wrapper_ends = ()
        if written in markers.MESSAGE_ENDS:
            self._used_pairs.add(marker.pair)  # the next message may be reasoning
            self._is_between_messages = True
            self._enter(Phase.AFTER_BLOCK)

    def _obey_lone_closer(self, written: str, marker: Marker) -> bool:
        """Handle a closer outside any block. Some chat templates put its opener in the prompt."""
        if not self._has_answer:
            self._sink.notice("closer-stray", f"Dropped {written} from the start of the answer.")
            self._leading_space = []
            return True
        if not self.may_retract or self._is_quoted(written, marker.pair):
            return False
        self._sink.notice("opener-missing", f"{written} came with no opener, so the text before it is reasoning.")
        self._used_pairs.add(marker.pair)
        self.may_retract = False
        self._has_answer = False
        self._leading_space = []
        self._restart_in(Phase.AFTER_BLOCK)
        self._sink.retract_answer(markers.BARE_OPENER if written == markers.BARE_CLOSER else "")
        return True

    def _is_quoted(self, closer: str, pair: str) -> bool:
        """Whether the answer only mentions a closer: after a space, or to match an opener that was left as text."""
        if self._code.previous == " " and closer != markers.BARE_CLOSER:
            return True
        if pair not in self._quoted_on_line:
            return False
        return pair in markers.PLAIN_WORDS or self._quoted_on_line[pair] == self._code.line

    # Blocks

    def _open_block(self, opener: str, pair: str) -> None:
        self._code = CodeTracker()
        if self._phase is Phase.START:
            self._block = _Block(pair, opener, returns_to=Phase.AFTER_BLOCK, continues_previous=False)
            self._enter(Phase.REASONING)
            self._begin_reasoning(pair)
        else:
            continues = self._just_closed_pair == pair
            self._block = _Block(pair, opener, returns_to=self._phase, continues_previous=continues)
            self._later_block_text.clear()
            self._enter(Phase.LATER_BLOCK)

    def _begin_reasoning(self, pair: str) -> None:
        self._used_pairs.add(pair)
        self.may_retract = False
        self._sink.open_block()

    def _close_block(self, block: _Block, closer: str, marker: Marker) -> None:
        if self._phase is Phase.LATER_BLOCK:
            if not block.continues_previous:
                self._begin_reasoning(block.pair)
            self._sink.put_thought("".join(self._later_block_text))
        if marker.pair != block.pair:
            self._sink.notice("closer-mismatched", f"{block.opener} is closed by {closer}.")
        self._just_closed_pair = block.pair
        self._leading_space = []
        self._leave_block(block)

    def _abandon_block(self, block: _Block) -> None:
        """End a block that never closed. A later block turns out to be answer text, with its opener."""
        if self._phase is Phase.LATER_BLOCK:
            self._leave_block(block)
            self._take_text(block.opener + "".join(self._later_block_text))
        else:
            self._sink.notice("tag-unclosed", f"{block.opener} is never closed.")
            self._leave_block(block)

    def _leave_block(self, block: _Block) -> None:
        self._block = None
        self._code = self._answer_code
        self._enter(block.returns_to)

    # Tool-call markup

    def _start_markup(self, text: str) -> bool:
        """Hold `text`, and all that follows it, if it may become a call."""
        if not self._markup.try_to_start():
            if not self._block:
                self._sink.notice("tool-markup-in-answer", "The answer holds a tool call that is written as text.")
            return False
        self._phase_before_markup = self._phase
        self._enter(Phase.MARKUP)
        self._write(text)
        return True

    def _resolve_markup(self, finished: bool) -> list[Call]:
        """Read the held markup as calls. Failing that, scan it as text, which may lead to MARKUP again."""
        while self._phase is Phase.MARKUP:
            self._enter(self._phase_before_markup)
            calls, text = self._markup.resolve(finished)
            if calls:
                return calls
            self._scan(text, final=True)
        return []


def without_blank_start(text: str) -> str:
    """Drop leading blank lines and a tokenizer's single space, but keep the first line's indent."""
    rest = text.lstrip()
    leading_space = text[: len(text) - len(rest)]
    indent = leading_space.rpartition("\n")[2]
    return rest if indent == " " else indent + rest
