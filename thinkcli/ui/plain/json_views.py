"""Views that write JSON, for scripts."""

import sys

from msgspec.structs import asdict, replace

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, Finish
from thinkcli.core.model.messages import ToolResult
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.model.usage import Timing, total_usage
from thinkcli.ui.plain.output import warn
from thinkcli.ui.plain.status_lines import ending
from thinkcli.ui.plain.view import View


class JsonView(View):
    """Gathers the steps of a turn into the one object that `--json` prints."""

    def __init__(self) -> None:
        self._replies: list[Reply] = []
        self._notices: list[Notice] = []
        self._results: list[ToolResult] = []
        self._failure: Failure | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, Finish):
            self._replies.append(event.reply)
            if event.reply.failure:
                for line in ending(event.reply, in_terminal=sys.stderr.isatty()):
                    warn(*line)
        elif isinstance(event, Notice) and not event.routine:
            self._notices.append(event)
        elif isinstance(event, ToolResult):
            self._results.append(event)

    def show_failure(self, failure: Failure) -> None:
        super().show_failure(failure)
        self._failure = failure

    def result(self) -> Json | None:
        """Return the last reply as JSON, with totals if there were several steps, or None if there was no reply."""
        replies = self._replies
        if not replies:
            return None
        last = replace(replies[-1], parts=(), finish="error", failure=self._failure) if self._failure else replies[-1]
        whole = last.to_dict() | {"notices": [notice.summary() for notice in dict.fromkeys(self._notices)]}
        if len(replies) > 1 or self._failure:
            whole["reasoning"] = "\n\n".join(reply.reasoning for reply in replies if reply.reasoning)
            whole["usage"] = asdict(total_usage(reply.usage for reply in replies))
            whole["timing"] = asdict(_total_timing(replies))
            whole["steps"] = [reply.to_dict() for reply in replies]
        if self._results:
            whole["tool_results"] = [result.summary() for result in self._results]
        return whole


class EventsView(View):
    """Prints each event as one line of JSON."""

    retracts = True

    def show(self, event: Event) -> None:
        print(jsontext.dumps(event.to_dict()), flush=True)


def _total_timing(replies: list[Reply]) -> Timing:
    """Add up the times of several steps. The time to the first token is the first step's."""
    thinking = [reply.timing.thinking for reply in replies if reply.timing.thinking is not None]
    total = sum(reply.timing.total or 0 for reply in replies)
    return replace(replies[0].timing, thinking=sum(thinking) if thinking else None, total=total)
