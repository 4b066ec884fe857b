"""Talk to an agent over the Agent Client Protocol, through the official SDK's connection."""

import asyncio
import os
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from thinkcli import __version__, children, keys
from thinkcli.core import jsontext, paths
from thinkcli.core.assemble import SplitOptions
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.events import Event, Failure, Started
from thinkcli.core.intent import LEVELS, Intent
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.limits import MAX_EVENT, LimitError
from thinkcli.core.messages import Image, Message, Origin, Text, ToolCall
from thinkcli.core.notices import Notice
from thinkcli.core.request import Request
from thinkcli.core.rules import EffortRules, Rules, Switch, Target, ThinkingRules
from thinkcli.core.splitter import Splitter
from thinkcli.core.switch import Spelling
from thinkcli.tools import User, refusal
from thinkcli.turn import Turn

_PROTOCOL_VERSION = 1
_GRACE = 2.0  # seconds that an agent gets to cancel, or to exit
_CANCELLED = {"outcome": {"outcome": "cancelled"}}

Permission = tuple[Json, "Future[Json]"]


class _Pipe:
    """The SDK's transport. It copies every line to the inbox, and notices junk, which the SDK's own would skip."""

    def __init__(self, process: asyncio.subprocess.Process, inbox: "SimpleQueue[bytes | Permission | None]") -> None:
        assert process.stdin and process.stdout
        self._stdin, self._stdout, self._inbox = process.stdin, process.stdout, inbox
        self.fault = ""

    async def send(self, message: Json) -> None:
        line = jsontext.dumps(message).encode() + b"\n"
        if "error" not in message:
            self._inbox.put(line)
        self._stdin.write(line)
        await self._stdin.drain()

    async def receive(self) -> Json | None:
        line = b"a line that is too long"
        with suppress(ValueError, LimitError):
            while (line := await self._stdout.readline()).isspace():
                pass
            if "jsonrpc" in (message := as_object(jsontext.loads(line.decode(errors="replace")))):
                self._inbox.put(line)
                return message
        junk = line[:100].decode(errors="replace").strip()
        self.fault = f"wrote something that is not JSON-RPC: {junk!r}" if line else "exited"
        return None

    async def close(self) -> None:
        self._stdin.close()


class Agent:
    def __init__(self, command: str, timeout: float, allowed: set[str], stack: ExitStack) -> None:
        self._portal = children.start_loop(stack, "acp", "agent-client-protocol>=1.2,<2")
        self._log = children.open_log(stack)
        self.timeout = timeout
        self.allowed = allowed
        self.inbox: SimpleQueue[bytes | Permission | None] = SimpleQueue()
        self.session_id = ""
        self._options: list[Json] = []
        self._initial: Any = None
        self._seen: Sequence[Message] = ()
        words = keys.split_command(command)
        try:
            self._portal.call(self._start, words)
        except OSError as error:
            raise UsageError(f"Cannot start the agent `{command}`: {error.strerror}.") from None
        stack.callback(self._portal.call, self._stop)
        client = {"name": "thinkcli", "version": __version__}
        hello = self._call("initialize", {"protocolVersion": _PROTOCOL_VERSION, "clientInfo": client})
        if (version := hello.get("protocolVersion")) != _PROTOCOL_VERSION:
            raise UnreachableError(
                f"The agent speaks protocol version {version}, and thinkcli speaks {_PROTOCOL_VERSION}."
            )
        self.name = str(paths.get(hello, "agentInfo.name") or Path(words[0]).name)
        self._takes_images = bool(paths.get(hello, "agentCapabilities.promptCapabilities.image"))

    def turn(self, request: Request, options: SplitOptions, user: User) -> "AgentTurn":
        seen = len(self._seen)
        known = len(request.messages) > seen + 1 and tuple(request.messages[:seen]) == tuple(self._seen)
        if not (self.session_id and known):
            session = self._call("session/new", {"cwd": str(Path.cwd()), "mcpServers": []})
            self.session_id, self._options = str(session.get("sessionId")), session.get("configOptions") or []
            self._initial = self._effort_option().get("currentValue")
        # The agent remembers what it was sent, and its own reply to that.
        unseen = request.messages[seen + 1 :] if self.session_id and known and seen else request.messages
        prompt = list(self._blocks(unseen))
        notices, stopped = self._set_effort(request.intent)
        notices += [Notice("field-removed", f"An agent takes no {name}; it was removed.") for name in request.fields]
        self._seen = request.messages
        split = SplitOptions(tags=options.tags, hold=options.hold, opener_in_prompt=True, thinking_off=stopped)
        return AgentTurn(self, prompt, Splitter(split, notices=notices), notices, user)

    def request(self, method: str, params: Json) -> "Future[Any]":
        return self._portal.start_task_soon(self._connection.send_request, method, params)

    def cancel(self) -> None:
        with suppress(OSError):
            self._portal.call(self._connection.send_notification, "session/cancel", {"sessionId": self.session_id})

    def explain(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            return f"The agent timed out, as nothing came for {self.timeout:g} s (--timeout sets this)."
        if self._pipe.fault or isinstance(error, OSError):
            return f"The agent {self._pipe.fault or 'exited'}.{children.last_words(self._log)}"
        return f"The agent refused: {error}"

    def _call(self, method: str, params: Json) -> Json:
        running = self.request(method, params)
        try:
            return as_object(running.result(self.timeout))
        except Exception as error:
            raise UnreachableError(self.explain(error)) from None
        finally:
            running.cancel()

    def _blocks(self, messages: Sequence[Message]) -> Iterator[Json]:
        for message in messages:
            earlier = message is not messages[-1]
            for part in message.parts:
                if isinstance(part, Text):
                    yield {"type": "text", "text": f"[{message.role}]\n{part.text}\n\n" if earlier else part.text}
                elif isinstance(part, Image):
                    if not (self._takes_images and (inline := part.inline)):
                        raise UsageError(f"{self.name} takes no images.")
                    yield {"type": "image", "mimeType": inline[0], "data": inline[1]}

    def _effort_option(self) -> Json:
        options = (option for option in self._options if isinstance(option, dict))
        named = ("reasoning_effort", "effort")
        return next((o for o in options if o.get("category") == "thought_level" or o.get("id") in named), {})

    def _set_effort(self, intent: Intent) -> tuple[list[Notice], bool]:
        """The agent's option is written as a catalog rule, so the same switch applies."""
        option = self._effort_option()
        places = (*paths.find(option, "options.*.value"), *paths.find(option, "options.*.options.*.value"))
        values = [holder[key] for holder, key in places]
        off = next((value for value in values if value in ("none", "off")), "")
        resting = bool(off) and self._initial == off
        on = Switch(set={"value": "on"} if "on" in values else {})
        levels = tuple(level for level in LEVELS if level in values)
        rules = Rules(
            thinking=ThinkingRules(default="on" if option and not resting else "unknown", on=on),
            effort=EffortRules(field="value", levels=levels, on="medium" if resting else None, off=off),
        )
        spelling = Spelling(
            intent, Target(provider="acp", model=self.name, wire="openai-chat", rules=rules), None, None
        )
        if (value := spelling.fields.get("value", self._initial)) != option.get("currentValue"):
            params = {"sessionId": self.session_id, "configId": option["id"], "value": value}
            self._options = self._call("session/set_config_option", params).get("configOptions") or self._options
        return spelling.notices, spelling.stopped

    async def _start(self, words: list[str]) -> None:
        from acp.connection import Connection

        # In a session of its own, Ctrl+C reaches the agent as session/cancel and not as a signal.
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            *words, stdin=pipe, stdout=pipe, stderr=self._log, limit=MAX_EVENT, start_new_session=True
        )
        self._pipe = _Pipe(self._process, self.inbox)
        self._connection = Connection(self._serve, self._pipe)

    async def _serve(self, method: str, params: Any, is_notification: bool) -> Any:
        from acp import RequestError

        if is_notification:
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        decision: Future[Json] = Future()
        self.inbox.put((as_object(params), decision))
        return await asyncio.wrap_future(decision)

    async def _stop(self) -> None:
        await self._connection.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), _GRACE)
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)  # and whatever it started
            else:
                self._process.kill()
        await self._process.wait()


class AgentTurn(Turn):
    def __init__(self, agent: Agent, prompt: list[Json], splitter: Splitter, notices: list[Notice], user: User) -> None:
        super().__init__(splitter)
        self.origin = Origin("acp", agent.name, "acp")
        self.notices = notices
        self.sent: Json = {"sessionId": agent.session_id, "prompt": prompt}
        self._agent = agent
        self._user = user
        self._result: Future[Any] | None = None
        self._asking: Future[Json] | None = None
        self._calls: dict[Any, ToolCall] = {}

    def __iter__(self) -> Generator[Event, None, None]:
        agent, failure = self._agent, None
        yield from self.notices
        yield Started(agent.name)
        while not agent.inbox.empty():
            agent.inbox.get()
        self._result = result = agent.request("session/prompt", self.sent)
        result.add_done_callback(lambda done: None if done.cancelled() else agent.inbox.put(None))
        try:
            while (item := agent.inbox.get(timeout=agent.timeout)) is not None:
                if isinstance(item, bytes):
                    yield from self._read(item)
                else:
                    self._asking = item[1]
                    self._asking.set_result(self._decide(item[0]))
        except Empty:
            failure = Failure(agent.explain(TimeoutError()))
            yield from self._wind_down()
        else:
            if error := result.exception():
                failure = Failure(agent.explain(error))
        yield from self._end(self.splitter.close(failure=failure))

    def _read(self, line: bytes) -> list[Event]:
        self.tape.write(line)
        events = self.splitter.feed(line)
        self._calls.update((event.id, event) for event in events if isinstance(event, ToolCall))
        return events

    def _decide(self, params: Json) -> Json:
        call = as_object(params.get("toolCall"))
        announced = self._calls.get(call.get("toolCallId"))
        name = str(call.get("title") or (announced.name if announced else call.get("toolCallId")))
        options = [option for option in params.get("options") or [] if isinstance(option, dict)]
        first_of_kind = {option.get("kind"): option for option in reversed(options)}
        chosen = first_of_kind.get("allow_once") if name in self._agent.allowed else None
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
        self._agent.cancel()
        if self._asking and not self._asking.done():
            self._asking.set_result(_CANCELLED)
        for _ in range(int(_GRACE / 0.05)):
            done = wait([self._result], 0.05).done
            while not self._agent.inbox.empty():
                if isinstance(item := self._agent.inbox.get(), bytes):
                    events += self._read(item)
                elif item:
                    item[1].set_result(_CANCELLED)
            if done:
                break
        self._result.cancel()
        return events
