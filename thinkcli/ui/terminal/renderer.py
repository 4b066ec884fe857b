"""Turn the events of a turn into terminal rows: finished ones, and a tail that is still changing."""

from rich.spinner import Spinner

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import (
    AnswerDelta,
    ArgumentsDelta,
    Calling,
    Event,
    Finish,
    PartEnd,
    PartStart,
    ReasoningDelta,
    Retraction,
    Started,
)
from thinkcli.core.model.messages import Reasoning, ToolCall, ToolResult, only
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.ui.markdown.spans import Row
from thinkcli.ui.markdown.stream import MarkdownStream
from thinkcli.ui.plain.output import inert
from thinkcli.ui.plain.status_lines import status_lines
from thinkcli.ui.terminal.footer import footer
from thinkcli.ui.terminal.panel import Thought, panel
from thinkcli.ui.terminal.screen import Screen

_FOLDED_HEIGHT = 6
_ANSWER_ROWS_BESIDE_PANEL = 5
_SPINNER = Spinner("dots")


class ReplyRenderer:
    """Turns events into rows. `take` receives the events, and `frame` gives the rows to paint."""

    def __init__(self, screen: Screen, display: Display, timed: bool) -> None:
        self._screen = screen
        self._display = display
        self._timed = timed
        self.unfolded = display == "expanded"
        self._true_tokens: int | None = None
        self._finished: list[Row] = []
        self._provisional: list[Row] = []  # answer rows that may yet prove to be reasoning
        self._deferred: list[Notice] = []  # notices wait for a gap in the text
        self._started: Started | None = None
        self._began = 0.0
        self._first_token = 0.0
        self._status = ""
        self._status_began = 0.0
        self._thinking: Thought | None = None
        self._folded_thought: Thought | None = None
        self._answer: MarkdownStream | None = None
        self._code_blocks = 0

    def take(self, event: Event, now: float) -> None:
        """Add an event that arrived at the time `now`."""
        if isinstance(event, ReasoningDelta | AnswerDelta | Calling):
            self._first_token = self._first_token or now
            self._status = ""
        match event:
            case ReasoningDelta():
                self._think(inert(event.text), now)
            case AnswerDelta():
                self._say(inert(event.text), event.provisional, now)
            case PartStart() | PartEnd() | ArgumentsDelta():
                pass
            case Started():
                self._started = event
                self._began = now
                self._first_token = 0
                self._set_status(event.model, now)
            case Retraction():
                self._provisional = []
                self._answer = None
                self._thinking = Thought(self._first_token)
            case Notice() if self._thinking or self._answer:
                self._deferred.append(event)
            case _:
                self._between_blocks(event, now)

    def frame(self, now: float, height: int) -> tuple[list[Row], list[Row]]:
        """Return the rows that have become final, and a tail of at most `height` rows."""
        finished, self._finished = self._finished, []
        return finished, self._tail(now, height)

    def foresee(self, reply: Reply) -> None:
        """Take the reasoning token count from a finished reply whose events are still waiting to be shown."""
        if len(only(Reasoning, reply.parts)) == 1:
            self._true_tokens = reply.usage.reasoning_tokens

    def start_tool(self, name: str, now: float) -> None:
        """Show a spinner for a tool, until its result comes."""
        self._set_status(f"Running {name}", now)

    def resize(self) -> None:
        if self._answer:
            self._answer.width = self._screen.width

    def end_blocks(self, now: float) -> None:
        """Finish the open reasoning and answer, and add the notices that were waiting for that."""
        self._settle_thought(now)
        if self._answer:
            self._finished += [*self._provisional, *self._answer.close(), []]
            self._code_blocks = self._answer.code_blocks
            self._provisional = []
            self._answer = None
        deferred, self._deferred = self._deferred, []
        for notice in deferred:
            self._status_line(notice)

    # Taking events

    def _think(self, text: str, now: float) -> None:
        if not self._thinking:
            if not text.strip():
                return
            self.end_blocks(now)
            self._thinking = Thought(now)
        self._thinking.add(text)

    def _say(self, text: str, provisional: bool, now: float) -> None:
        if self._thinking and any(notice.code == "answer-promoted" for notice in self._deferred):
            whole = self._thinking
            self._thinking = Thought(whole.began)
            self._thinking.add(whole.text.removesuffix(text.strip()))
        if not self._answer:
            self.end_blocks(now)
            self._answer = MarkdownStream(self._screen.width, self._code_blocks)
            if self._started and self._started.json_answer:
                self._answer.feed("```json\n")
        self._provisional += self._answer.feed(text)
        if not provisional:
            self._finished += self._provisional
            self._provisional = []

    def _settle_thought(self, now: float) -> None:
        thought, self._thinking = self._thinking, None
        if not (thought and thought.text):
            return
        thought.seconds = now - thought.began if self._timed else None
        thought.tokens = self._true_tokens
        # This is the last chance to print it above the answer. Later it can only be looked at in the tail.
        self._folded_thought = None if self.unfolded else thought
        if self.unfolded:
            self._finished += panel(thought.text, self._screen.width, thought.summary())
        elif self._display != "hidden":
            self._finished += [*self._screen.wrapped(f"▸ {thought.summary()}", "dim"), []]

    def _between_blocks(self, event: Event, now: float) -> None:
        self.end_blocks(now)
        self._status_line(event)
        if isinstance(event, Calling):
            self._set_status(f"Calling {event.name}", now)
        elif isinstance(event, ToolCall) and event.delegated:
            self.start_tool(event.name, now)
        elif isinstance(event, ToolCall | ToolResult):
            self._set_status(self._started.model if self._started else "", now)
        elif isinstance(event, Finish):
            self._footer(event.reply, now)
            self._code_blocks = 0
            self._status = ""
            self._started = self._folded_thought = self._true_tokens = None

    def _set_status(self, label: str, now: float) -> None:
        self._status = label
        self._status_began = now

    def _status_line(self, event: Event) -> None:
        """Add an event's status lines."""
        for line in status_lines(event, in_terminal=True):
            self._finished += self._screen.wrapped(*line)

    def _timings(self, reply: Reply, now: float) -> list[str]:
        usage = reply.usage
        facts = []
        if self._timed and self._first_token:
            facts.append(f"first token {self._first_token - self._began:.1f} s")
            # Unseen reasoning is generated before the first token shows.
            seconds = now - (self._first_token if reply.sources or not usage.reasoning_tokens else self._began)
            if usage.output_tokens and seconds > 0.01:
                facts.append(f"{usage.output_tokens / seconds:,.0f} tok/s")
        return facts

    def _footer(self, reply: Reply, now: float) -> None:
        """Add the footer, unless the reply is empty or is only a step towards the answer."""
        if not self._started or not reply.parts or reply.finish == "tool_calls":
            return
        model = reply.model or self._started.model
        line = footer(model, reply.usage, self._timings(reply, now), self._screen.width)
        self._finished += self._screen.wrapped(line, "dim")

    # The tail

    def _tail(self, now: float, height: int) -> list[Row]:
        if self._thinking:
            seconds = now - self._thinking.began
            if self._display == "hidden" and not self.unfolded:
                return [spinner("Thinking", seconds)]
            room = height if self.unfolded else min(height, _FOLDED_HEIGHT)
            return self._panel(self._thinking, room, f"Thinking · {seconds:.1f} s")
        tail = []
        if self._answer:
            tail = self._provisional[-height:] + self._answer.preview()[-height:]
        elif self._status:
            tail = [spinner(self._status, now - self._status_began)]
        if self._folded_thought and self.unfolded:
            tail = tail[-_ANSWER_ROWS_BESIDE_PANEL:]
            return self._panel(self._folded_thought, height - len(tail), "Reasoning") + tail
        return tail

    def _panel(self, thought: Thought, height: int, title: str) -> list[Row]:
        hint = f"Ctrl+T to {'fold' if self.unfolded else 'unfold'}"
        return thought.newest(self._screen.width, height, title, hint)


def spinner(label: str, seconds: float) -> Row:
    """Draw one row with a spinner, a label and the elapsed time."""
    glyph = _SPINNER.render(seconds)
    return [(f"{glyph} {' '.join(inert(label).split())} · {seconds:.1f} s", "dim")]
