"""Views for pipes and scripts, and what every view shares. A view shows one exchange, of one or more steps."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from msgspec import to_builtins

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import AnswerDelta, Event, Finish, ReasoningDelta, Reply, Retraction, Usage
from thinkcli.core.model.messages import ToolCall, ToolResult
from thinkcli.core.model.notices import Notice
from thinkcli.core.wires import total
from thinkcli.ui.plain.output import inert, is_capable, styled, warn

_EXCERPT = 300
_TERMINAL = Path("CON" if sys.platform == "win32" else "/dev/tty")


class View:
    """On its own, it shows nothing."""

    retracts = False
    """It can take back an answer that turns out to be reasoning."""
    typed_ahead = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.pause()

    def show(self, event: Event) -> None:
        pass

    def pause(self) -> None:
        """Leave the terminal at the start of a clean line."""

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        menu = "  ".join(f"[{number}] {option}" for number, option in enumerate(options, 1))
        while answer := (self.type_in(f"{question}\n{menu}") or "").strip().lower():
            named = [
                at for at, option in enumerate(options) if option.lower().startswith(answer) or answer == str(at + 1)
            ]
            if len(named) == 1:
                return named[0]
        return None

    def type_in(self, question: str) -> str | None:
        """Asks on the terminal itself, so that piped input can never answer."""
        line = ""
        if sys.stderr.isatty():
            self.pause()
            with suppress(OSError), _TERMINAL.open(errors="replace") as terminal:
                print(styled(f"{question}: ", "bold", sys.stderr), end="", file=sys.stderr, flush=True)
                line = terminal.readline()
        return line.removesuffix("\n") if line else None


def aside(event: Event) -> tuple[str, str] | None:
    """The line and style for an event that is neither reasoning nor answer; None if it shows as nothing."""
    if isinstance(event, Notice) and not event.routine:
        return f"notice: {event.message} [{event.code}]", "yellow"
    if isinstance(event, ToolCall):
        return f"→ {event.name} {event.raw_arguments}".rstrip(), "bold"
    if isinstance(event, ToolResult):
        text = " ".join(event.text[: _EXCERPT * 2].split())
        return f"← {text[:_EXCERPT]}{'…' * (len(text) > _EXCERPT)}".rstrip(), "red" if event.failed else "dim"
    if isinstance(event, Finish) and (failure := event.reply.failure):
        return f"error: {'Access refused; check the key. ' * (failure.cause == 'key')}{failure.message}", "red"
    if isinstance(event, Finish) and event.reply.finish == "cancelled":
        return "Stopped.", "yellow"
    return None


class PlainView(View):
    """The answer on stdout, exactly; everything else on stderr."""

    def __init__(self, display: Display, final_only: bool = False) -> None:
        """`final_only` keeps what is said before a tool call off stdout."""
        self._display = display
        self._held: list[str] | None = [] if final_only else None
        self._shared_screen = sys.stdout.isatty()
        self._dim = styled("{}", "dim", sys.stderr).partition("{}")
        self._answer_open = False
        self._thought_open = False

    def show(self, event: Event) -> None:
        if type(event) is AnswerDelta:
            if self._held is None:
                self._answer(event.text)
            else:
                self._held.append(event.text)
        elif type(event) is ReasoningDelta:
            if self._display != "hidden" and (text := event.text if self._thought_open else event.text.lstrip()):
                if not self._thought_open and self._shared_screen:
                    self.pause()
                self._thought_open = True
                sys.stderr.write(f"{self._dim[0]}{inert(text)}{self._dim[2]}")
                sys.stderr.flush()
        else:
            if isinstance(event, Finish):
                self._finish(event.reply)
            elif isinstance(event, Retraction):
                self._held = self._held and []
                self.pause()
            if line := aside(event):
                self._end_thought()
                if self._shared_screen:
                    self.pause()
                warn(*line)

    def pause(self) -> None:
        self._end_thought()
        if self._answer_open:
            self._answer("\n")

    def _finish(self, reply: Reply) -> None:
        if self._held:
            text, self._held = "".join(self._held), []
            if reply.finish == "tool_calls":
                self._end_thought()
                warn(text)
            else:
                self._answer(text)
        self.pause()

    def _answer(self, text: str) -> None:
        if self._thought_open:
            self._end_thought()
        if text:
            self._answer_open = False  # so that a closed pipe is not written to twice
            sys.stdout.write(inert(text) if self._shared_screen else text)
            sys.stdout.flush()
            self._answer_open = text[-1] != "\n"

    def _end_thought(self) -> None:
        if self._thought_open:
            self._thought_open = False
            warn("")


class JsonView(View):
    """Gathers an exchange into the one object that `--json` prints."""

    def __init__(self) -> None:
        self._replies: list[Reply] = []
        self._notices: list[Notice] = []
        self._results: list[ToolResult] = []

    def show(self, event: Event) -> None:
        if isinstance(event, Finish):
            self._replies.append(event.reply)
            if event.reply.failure and (line := aside(event)):
                warn(*line)
        elif isinstance(event, Notice) and not event.routine:
            self._notices.append(event)
        elif isinstance(event, ToolResult):
            self._results.append(event)

    def result(self) -> Json | None:
        if not self._replies:
            return None
        steps = [reply_json(reply) for reply in self._replies]
        whole = steps[-1] | {"notices": [notice_json(notice) for notice in dict.fromkeys(self._notices)]}
        if len(steps) > 1:
            whole["reasoning"] = "\n\n".join(filter(None, (step["reasoning"] for step in steps)))
            whole["usage"] = {name: total(*(step["usage"][name] for step in steps)) for name in Usage.__struct_fields__}
            whole["steps"] = steps
        return whole | ({"tool_results": list(map(_result_json, self._results))} if self._results else {})


class EventsView(View):
    """One JSON line an event."""

    retracts = True

    def show(self, event: Event) -> None:
        if isinstance(event, AnswerDelta | ReasoningDelta):
            fields: Json = {"text": event.text}
        elif isinstance(event, Finish):
            fields = {"finish": event.reply.finish, "error": event.reply.error, "usage": event.reply.usage}
        elif isinstance(event, ToolCall):
            fields = _call_json(event)
        elif isinstance(event, ToolResult):
            fields = _result_json(event)
        elif isinstance(event, Notice):
            fields = notice_json(event)
        else:
            fields = to_builtins(event)
        print(jsontext.dumps({"type": _snake_case(type(event).__name__)} | fields), flush=True)


@cache
def _snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


def reply_json(reply: Reply) -> Json:
    return {
        "reasoning": reply.reasoning,
        "answer": reply.answer,
        "tool_calls": list(map(_call_json, reply.tool_calls)),
        "finish": reply.finish,
        "error": reply.error,
        "usage": to_builtins(reply.usage),
        "notices": list(map(notice_json, reply.notices)),
        "wire": reply.wire,
    }


def notice_json(notice: Notice) -> Json:
    return {"code": notice.code, "message": notice.message, "level": notice.level}


def _call_json(call: ToolCall) -> Json:
    arguments = call.arguments
    raw = {"raw_arguments": call.raw_arguments} if arguments is None else {}
    return {"id": call.id, "name": call.name, "arguments": arguments} | raw


def _result_json(result: ToolResult) -> Json:
    return {"id": result.call_id, "name": result.name, "text": result.text, "failed": result.failed}


def for_people(display: Display, *, final_only: bool = False, timed: bool = True) -> View:
    if not is_capable(sys.stdout):
        return PlainView(display, final_only)
    from thinkcli.ui.terminal.view import TerminalView

    return TerminalView(display, timed)
