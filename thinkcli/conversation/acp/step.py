"""One prompt to an agent, as a stream of events."""

import time
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty
from typing import Any

from msgspec.structs import replace

from thinkcli.client.step import Step
from thinkcli.client.stopwatch import Stopwatch
from thinkcli.conversation.acp.process import GRACE, Permission, Process
from thinkcli.conversation.tools import User, refusal
from thinkcli.core import jsontext, paths, wires
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.model.events import Event, Finish, Started
from thinkcli.core.model.messages import Origin
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.splitter import Splitter

_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class AgentStep(Step):
    """Sends an agent one prompt, answers its requests for permission, and splits what it writes."""

    def __init__(
        self,
        process: Process,
        name: str,
        params: Json,
        options: SplitOptions,
        notices: list[Notice],
        user: User,
        allowed: set[str],
    ) -> None:
        self.origin = Origin("acp", name, wires.ACP.name)
        self.notices = notices
        self._splitter = Splitter(options, notices=notices)
        self._stopwatch = Stopwatch()
        self._params = params
        self._process = process
        self._name = name
        self._user = user
        self._allowed = allowed
        self._lines: list[bytes] = []
        self._result: Future[Any] | None = None
        self._asking: Future[Json] | None = None
        self._announced: dict[str, Json] = {}  # all that the agent has said of each call

    def events(self) -> Generator[Event, None, None]:
        process = self._process
        inbox = process.inbox
        yield from self.notices
        yield Started(self._name)
        while not inbox.empty():  # the lines of earlier requests
            inbox.get()
        result = self._result = process.request("session/prompt", self._params)
        result.add_done_callback(lambda done: None if done.cancelled() else inbox.put(None))

        error: BaseException | None
        try:
            for item in iter(lambda: inbox.get(timeout=process.timeout), None):
                if isinstance(item, Permission):
                    self._asking = item.decision
                    item.decision.set_result(self._decide(item.params))
                else:
                    yield from self._read(item)
            error = result.exception()
        except Empty:
            error = TimeoutError()
            yield from self._wind_down()
        yield from self._close(failure=process.failure_for(error) if error else None)

    def cancel(self) -> list[Event]:
        return self._wind_down() + self._close(cancelled=True)

    def shown_request(self) -> Json:
        return self._params

    def transcript(self) -> bytes:
        return b"".join(self._lines)

    def _close(self, cancelled: bool = False, failure: Failure | None = None) -> list[Event]:
        events = self._splitter.close(cancelled=cancelled, failure=failure)[:-1]
        reply = self._splitter.reply
        if failure and failure.cause == "key":  # the transcript's own error came first, without how to sign in
            reply = replace(reply, failure=failure)
        return [*events, Finish(replace(reply, model=self._name, timing=self._stopwatch.timing()))]

    def _read(self, line: bytes) -> list[Event]:
        if not self._splitter.overflowed:
            self._lines.append(line)
        if b'"toolCallId"' in line:
            update = as_object(paths.get(jsontext.loads(line.decode(errors="replace")), "params.update"))
            self._announced.setdefault(str(update.get("toolCallId")), {}).update(jsontext.without_none(update))
        events = self._splitter.feed(line)
        self._stopwatch.observe(self._splitter)
        return events

    def _decide(self, params: Json) -> Json:
        """Answer a request for permission, from --allow or by asking the user."""
        asked = jsontext.without_none(as_object(params.get("toolCall")))
        call = self._announced.get(str(asked.get("toolCallId")), {}) | asked
        title = str(call.get("title") or call.get("name") or call.get("toolCallId"))
        options = [option for option in as_list(params.get("options")) if isinstance(option, dict)]
        first_of_kind = {str(option.get("kind")): option for option in reversed(options)}

        chosen = first_of_kind.get("allow_once") if {title, str(call.get("name"))} & self._allowed else None
        if not chosen:
            names = [str(option.get("name")) for option in options]
            choice = self._user.choose(f"Allow {title}?", names, call.get("rawInput"))
            if choice is None:
                self._user.show(refusal(title))
                chosen = first_of_kind.get("reject_once") or first_of_kind.get("reject_always")
            else:
                chosen = options[choice.position]
        return {"outcome": {"outcome": "selected", "optionId": chosen.get("optionId")}} if chosen else _CANCELLED

    def _wind_down(self) -> list[Event]:
        """Cancel the prompt and its open permission requests, and keep what arrives until the agent agrees."""
        events: list[Event] = []
        if self._result is None:
            return events
        self._process.notify("session/cancel", {"sessionId": self._params["sessionId"]})
        if self._asking and not self._asking.done():
            self._asking.set_result(_CANCELLED)
        deadline = time.monotonic() + GRACE
        with suppress(Empty):
            while time.monotonic() < deadline:
                item = self._process.inbox.get(timeout=max(deadline - time.monotonic(), 0))
                if item is None:
                    break
                if isinstance(item, Permission):
                    item.decision.set_result(_CANCELLED)
                else:
                    events += self._read(item)
        self._result.cancel()
        return events
