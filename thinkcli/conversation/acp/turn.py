"""One prompt to an agent, as a stream of events."""

import time
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty
from typing import Any

from thinkcli.client.turn import Turn
from thinkcli.conversation.acp.process import GRACE, Process
from thinkcli.conversation.tools import User, refusal
from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.events import Event, Failure, Started
from thinkcli.core.model.messages import Origin, ToolCall
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.splitter import Splitter

_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class AgentTurn(Turn):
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
        super().__init__(Splitter(options, notices=notices))
        self.origin = Origin("acp", name, "acp")
        self.notices = notices
        self.sent: Json = params
        self._process = process
        self._name = name
        self._user = user
        self._allowed = allowed
        self._result: Future[Any] | None = None
        self._asking: Future[Json] | None = None
        self._calls: dict[Any, ToolCall] = {}

    def __iter__(self) -> Generator[Event, None, None]:
        process, inbox, failure = self._process, self._process.inbox, None
        yield from self.notices
        yield Started(self._name)
        while not inbox.empty():  # the lines of earlier requests
            inbox.get()
        self._result = result = process.request("session/prompt", self.sent)
        result.add_done_callback(lambda done: None if done.cancelled() else inbox.put(None))
        try:
            while (item := inbox.get(timeout=process.timeout)) is not None:
                if isinstance(item, bytes):
                    yield from self._read(item)
                else:
                    self._asking = item.decision
                    item.decision.set_result(self._decide(item.params))
        except Empty:
            failure = Failure(process.explain(TimeoutError()))
            yield from self._wind_down()
        else:
            if error := result.exception():
                failure = Failure(process.explain(error))
        yield from self._end(self.splitter.close(failure=failure))

    def _read(self, line: bytes) -> list[Event]:
        self.tape.write(line)
        events = self.splitter.feed(line)
        self._calls.update((event.id, event) for event in events if isinstance(event, ToolCall))
        return events

    def _decide(self, params: Json) -> Json:
        call = as_object(params.get("toolCall"))
        announced = self._calls.get(str(call.get("toolCallId")))
        name = str(call.get("title") or (announced.name if announced else call.get("toolCallId")))
        options = [option for option in params.get("options") or [] if isinstance(option, dict)]
        first_of_kind = {option.get("kind"): option for option in reversed(options)}
        chosen = first_of_kind.get("allow_once") if name in self._allowed else None
        if not chosen:
            detail = f" {jsontext.dumps(call['rawInput'])}" if call.get("rawInput") else ""
            choice = self._user.choose(f"Allow {name}{detail}?", [str(option.get("name")) for option in options])
            if choice is None:
                self._user.show(refusal(name))
                chosen = first_of_kind.get("reject_once") or first_of_kind.get("reject_always")
            else:
                chosen = options[choice]
        return {"outcome": {"outcome": "selected", "optionId": chosen.get("optionId")}} if chosen else _CANCELLED

    def _wind_down(self) -> list[Event]:
        """Cancel the prompt and its open permission requests, and keep what arrives until the agent agrees."""
        events: list[Event] = []
        if self._result is None:
            return events
        self._process.notify("session/cancel", {"sessionId": self.sent["sessionId"]})
        if self._asking and not self._asking.done():
            self._asking.set_result(_CANCELLED)
        deadline = time.monotonic() + GRACE
        with suppress(Empty):
            while (left := deadline - time.monotonic()) > 0 and (item := self._process.inbox.get(timeout=left)):
                if isinstance(item, bytes):
                    events += self._read(item)
                else:
                    item.decision.set_result(_CANCELLED)
        self._result.cancel()
        return events
