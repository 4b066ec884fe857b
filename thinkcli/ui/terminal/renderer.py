"""What the terminal shows of a turn: events in, finished rows and a tail out."""

from rich.text import Text

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import AnswerDelta, Calling, Event, Finish, ReasoningDelta, Reply, Retraction, Started
from thinkcli.core.model.messages import Reasoning, ToolCall, only
from thinkcli.core.model.notices import Notice
from thinkcli.ui.markdown.stream import MarkdownStream
from thinkcli.ui.markdown.wrap import wrap
from thinkcli.ui.plain.output import inert
from thinkcli.ui.plain.views import aside
from thinkcli.ui.terminal.panel import Thought
from thinkcli.ui.terminal.screen import Screen

_FOLDED_HEIGHT = 6
_ANSWER_ROWS_BESIDE_PANEL = 5
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Scene:
    def __init__(self, screen: Screen, display: Display, timed: bool) -> None:
        self._screen = screen
        self._display = display
        self._timed = timed
        self.unfolded = display == "expanded"
        self._true_tokens: int | None = None
        self._finished: list[str] = []
        self._provisional: list[str] = []  # answer rows that may yet prove to be reasoning
        self._deferred: list[Event] = []  # notices wait for a gap in the text
        self._started: Started | None = None
        self._began = self._first_token = 0.0
        self._status = ""
        self._thinking: Thought | None = None
        self._last_thought: Thought | None = None
        self._answer: MarkdownStream | None = None

    def take(self, event: Event, now: float) -> None:
        if isinstance(event, ReasoningDelta | AnswerDelta | Calling):
            self._first_token, self._status = self._first_token or now, ""
        if isinstance(event, ReasoningDelta):
            self._think(inert(event.text), now)
        elif isinstance(event, AnswerDelta):
            self._say(inert(event.text), event.provisional, now)
        elif isinstance(event, Started):
            self._started, self._began, self._first_token, self._status = event, now, 0, event.model
        elif isinstance(event, Retraction):
            self._provisional, self._answer, self._thinking = [], None, Thought(self._first_token)
        elif isinstance(event, Notice) and (self._thinking or self._answer):
            self._deferred.append(event)
        else:
            self.end_blocks(now)
            self._aside(event)
            if isinstance(event, Calling):
                self._status = f"calling {event.name}"
            elif isinstance(event, ToolCall) and not event.delegated:
                self._status = ""
            elif isinstance(event, Finish):
                self._finish(event.reply, now)

    def frame(self, now: float) -> tuple[list[str], list[str]]:
        """The rows that are newly final, and the tail."""
        screen, tail = self._screen, []
        if self._answer:
            tail = self._provisional[-screen.height :] + list(map(screen.row, self._answer.preview()[-screen.height :]))
        elif self._status and not self._thinking:
            tail = [self._spinner(self._status, now - self._began)]
        room = screen.height - 1 - min(len(tail), _ANSWER_ROWS_BESIDE_PANEL)
        if self._thinking and self._display == "hidden" and not self.unfolded:
            tail = [self._spinner("Thinking", now - self._thinking.began)]
        elif self._thinking:
            title = f"Thinking · {now - self._thinking.began:.1f} s"
            tail = self._panel(self._thinking, room if self.unfolded else min(room, _FOLDED_HEIGHT), title)
        elif self._last_thought and self.unfolded:
            panel = self._panel(self._last_thought, room, "Reasoning")
            tail = panel + tail[len(panel) + 1 - screen.height :]
        finished, self._finished = self._finished, []
        return finished, tail

    def foresee(self, reply: Reply) -> None:
        """The reply has ended ahead of the scene, so its one thought need not be estimated."""
        if len(only(Reasoning, reply.parts)) == 1:
            self._true_tokens = reply.usage.reasoning_tokens

    def resize(self) -> None:
        if self._answer:
            self._answer.width = self._screen.width

    def end_blocks(self, now: float) -> None:
        self._settle_thought(now)
        if self._answer:
            self._finished += [*self._provisional, *map(self._screen.row, self._answer.close()), ""]
            self._provisional, self._answer = [], None
        deferred, self._deferred = self._deferred, []
        for event in deferred:
            self._aside(event)

    def _think(self, text: str, now: float) -> None:
        if not self._thinking:
            if not text.strip():
                return
            self.end_blocks(now)
            self._thinking = Thought(now)
        self._thinking.add(text)

    def _say(self, text: str, provisional: bool, now: float) -> None:
        if self._thinking and any(getattr(event, "code", "") == "answer-promoted" for event in self._deferred):
            left, self._thinking = self._thinking, Thought(self._thinking.began)
            self._thinking.add(left.text.removesuffix(text.strip()))
        if not self._answer:
            self.end_blocks(now)
            self._answer = MarkdownStream(self._screen.width)
            if self._started and self._started.json_answer:
                self._answer.feed("```json\n")
        self._provisional += map(self._screen.row, self._answer.feed(text))
        if not provisional:
            self._finished += self._provisional
            self._provisional = []

    def _settle_thought(self, now: float) -> None:
        thought, self._thinking = self._thinking, None
        if not (thought and thought.text):
            return
        thought.ended, self._last_thought = now, thought
        thought.tokens = self._true_tokens
        if self.unfolded and self._display == "expanded":
            self._print_whole(thought)
        elif self._display != "hidden":
            self._line(f"▸ {thought.summary(self._timed)}", "dim")
            self._finished.append("")

    def _print_whole(self, thought: Thought) -> None:
        self._finished += self._screen.rows(thought.whole(self._screen.width, thought.summary(self._timed)))
        self._last_thought = None

    def _finish(self, reply: Reply, now: float) -> None:
        if self._last_thought and self.unfolded:
            self._print_whole(self._last_thought)
        started, self._status = self._started, ""
        self._started = self._last_thought = self._true_tokens = None
        if not (started and reply.parts):
            return
        usage, facts = reply.usage, [started.model]
        if usage.input_tokens is not None:
            facts.append(f"{usage.input_tokens:,} in")
        if usage.output_tokens is not None:
            reasoning = f" ({usage.reasoning_tokens:,} reasoning)" if usage.reasoning_tokens else ""
            facts.append(f"{usage.output_tokens:,} out{reasoning}")
        if self._timed and self._first_token:
            facts.append(f"first token {self._first_token - self._began:.1f} s")
            # Unseen reasoning is generated before the first token shows.
            seconds = now - (self._first_token if reply.sources or not usage.reasoning_tokens else self._began)
            if usage.output_tokens and seconds > 0.01:
                facts.append(f"{usage.output_tokens / seconds:,.0f} tok/s")
        rows = [facts[0]]
        for fact in facts[1:]:
            fits = len(joined := f"{rows[-1]} · {fact}") <= self._screen.width
            rows[-1:] = [joined] if fits else [rows[-1], fact]
        self._line("\n".join(rows), "dim")

    def _aside(self, event: Event) -> None:
        if line := aside(event):
            self._line(*line)

    def _line(self, text: str, style: str) -> None:
        for line in inert(text).split("\n"):
            for row in wrap(Text.styled(line, style), self._screen.width):
                row.rstrip()
                self._finished.append(self._screen.row(row))

    def _spinner(self, label: str, seconds: float) -> str:
        glyph = _SPINNER[int(seconds * 10) % len(_SPINNER)]
        return self._screen.row(Text.styled(f"{glyph} {' '.join(inert(label).split())} · {seconds:.1f} s", "dim"))

    def _panel(self, thought: Thought, height: int, title: str) -> list[str]:
        hint = f"Ctrl+T to {'fold' if self.unfolded else 'unfold'}"
        return self._screen.rows(thought.newest(self._screen.width, height, title, hint))
