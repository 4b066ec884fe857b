"""Views for pipes and dumb terminals: the answer on stdout, exactly, and everything else on stderr."""

import sys
from functools import cached_property

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import AnswerDelta, Event, Finish, ReasoningDelta, Retraction
from thinkcli.core.model.reply import Reply
from thinkcli.ui.plain.main_code import main_code
from thinkcli.ui.plain.output import inert, is_capable, styled, warn
from thinkcli.ui.plain.status_lines import status_lines
from thinkcli.ui.plain.view import View


class PlainView(View):
    """Streams the answer to stdout, and reasoning and status lines to stderr."""

    shows_calls = True

    def __init__(self, display: Display, final_only: bool = False) -> None:
        """With `final_only`, text is held until its reply ends, and goes to stderr if a tool call follows it."""
        self._display = display
        self._held: list[str] | None = [] if final_only else None
        self._shared_screen = sys.stdout.isatty()  # if so, stdout and stderr must not write on the same line
        self._answer_open = False  # the answer's last line has no newline yet
        self._reasoning_open = False

    def show(self, event: Event) -> None:
        if type(event) is AnswerDelta:
            if self._held is None:
                self._write_answer(event.text)
            else:
                self._held.append(event.text)
        elif type(event) is ReasoningDelta:
            if self._display != "hidden":
                self._write_reasoning(event.text)
        else:
            self._show_other(event)

    def pause(self) -> None:
        self._end_reasoning()
        if self._answer_open:
            self._write_answer("\n")

    def _show_other(self, event: Event) -> None:
        if isinstance(event, Finish):
            self._finish(event.reply)
            self.pause()
        elif isinstance(event, Retraction):
            if self._held:
                self._held.clear()
            self.pause()
        whole_calls = self._held is None or not sys.stderr.isatty()
        for line in status_lines(event, whole_calls, in_terminal=sys.stderr.isatty()):
            self._end_reasoning()
            if self._shared_screen:
                self.pause()
            warn(*line)

    def _finish(self, reply: Reply) -> None:
        text = self._take_held()
        if text and reply.finish == "tool_calls":
            warn(text)
        elif text:
            self._write_answer(text)

    def _take_held(self) -> str:
        if not self._held:
            return ""
        self._end_reasoning()
        text = "".join(self._held)
        self._held.clear()
        return text

    @cached_property
    def _dim_template(self) -> str:
        """A format string that dims its text. Styling each delta through Rich would be slow."""
        return styled("{}", "dim", sys.stderr)

    def _write_reasoning(self, text: str) -> None:
        if not self._reasoning_open:
            text = text.lstrip()
            if text and self._shared_screen:
                self.pause()
        if text:
            self._reasoning_open = True
            sys.stderr.write(self._dim_template.format(inert(text)))
            sys.stderr.flush()

    def _write_answer(self, text: str) -> None:
        if self._reasoning_open:
            self._end_reasoning()
        if text:
            self._answer_open = False  # so that a closed pipe is not written to twice
            sys.stdout.write(inert(text) if self._shared_screen else text)
            sys.stdout.flush()
            self._answer_open = text[-1] != "\n"

    def _end_reasoning(self) -> None:
        if self._reasoning_open:
            self._reasoning_open = False
            warn("")


class CodeView(PlainView):
    """Writes only the code of a finished answer to stdout. Any other answer goes to stderr."""

    def __init__(self, display: Display) -> None:
        super().__init__(display, final_only=True)

    def _finish(self, reply: Reply) -> None:
        text = self._take_held()
        found = main_code(text) if reply.finish == "stop" else None
        if found:
            self._write_answer(found.code)
            if found.left_out:
                self.pause()
                warn(f"The answer's other code ({', '.join(found.left_out)}) was left out.", "dim")
        elif text:
            warn(text)
            if reply.finish == "stop":
                warn("error: The answer holds no code block.", "red")


def for_people(display: Display, *, final_only: bool = False, timed: bool = True) -> View:
    """Choose the live terminal view if stdout can show it, and the plain view otherwise."""
    if not is_capable(sys.stdout):
        return PlainView(display, final_only)
    from thinkcli.ui.terminal.view import TerminalView

    return TerminalView(display, timed)
