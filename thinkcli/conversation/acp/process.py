"""An agent's process, and the official SDK's JSON-RPC connection to it."""

import asyncio
import os
import signal
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from thinkcli.client.commands import split_command
from thinkcli.conversation import processes
from thinkcli.core import jsontext
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.limits import MAX_EVENT, LimitError
from thinkcli.core.model.reply import Failure
from thinkcli.core.secrets import Redactor

_AUTHENTICATION_NEEDED = -32000

GRACE = 2.0
"""Seconds that an agent gets to cancel, or to exit."""


class Permission(NamedTuple):
    """An agent's request for permission, and the future that takes the answer."""

    params: Json
    decision: "Future[Json]"


Inbox = SimpleQueue[bytes | Permission | None]
"""Each line of the transcript, each request for permission, and None when a prompt is over."""


class _Pipe:
    """The SDK's transport. It copies every line to the inbox, and notices junk, which the SDK's own would skip."""

    def __init__(self, process: asyncio.subprocess.Process, inbox: Inbox) -> None:
        assert process.stdin and process.stdout
        self._stdin = process.stdin
        self._stdout = process.stdout
        self._inbox = inbox
        self.fault = ""

    async def send(self, message: Json) -> None:
        line = jsontext.dumps(message).encode() + b"\n"
        if "error" not in message:  # our refusal of a request is no failure of the turn
            self._inbox.put(line)
        self._stdin.write(line)
        await self._stdin.drain()

    async def receive(self) -> Json | None:
        line = b"a line that is too long"
        with suppress(ValueError, LimitError):
            line = await self._stdout.readline()
            while line.isspace():
                line = await self._stdout.readline()
            message = as_object(jsontext.loads(line.decode(errors="replace")))
            if "jsonrpc" in message:
                self._inbox.put(line)
                return message
        junk = line[:100].decode(errors="replace").strip()
        self.fault = f"wrote something that is not JSON-RPC: {junk!r}" if line else "exited"
        return None

    async def close(self) -> None:
        self._stdin.close()


class Process:
    """A running agent. Its methods are called from the main thread, and run on the SDK's loop."""

    def __init__(self, command: str, timeout: float, stack: ExitStack) -> None:
        self._portal = processes.start_loop(stack, "acp", "agent-client-protocol>=1.2,<2")
        self._log = processes.open_log(stack)
        self._redactor = Redactor()
        shown = self._redactor.command(command)
        self.sign_in = ""
        """How the user signs in, if the agent has said."""
        self.timeout = timeout
        self.inbox = Inbox()
        try:
            self._portal.call(self._start, split_command(command))
        except OSError as error:
            raise UsageError(f"Cannot start the agent `{shown}`: {error.strerror}.") from None
        stack.callback(self._portal.call, self._stop)

    def request(self, method: str, params: Json) -> "Future[Any]":
        return self._portal.start_task_soon(self._connection.send_request, method, params)

    def notify(self, method: str, params: Json) -> None:
        with suppress(OSError):
            self._portal.call(self._connection.send_notification, method, params)

    def call(self, method: str, params: Json) -> Json:
        """Send a request and wait for its result. Raises UnreachableError if there is none."""
        running = self.request(method, params)
        try:
            return as_object(running.result(self.timeout))
        except Exception as error:
            raise UnreachableError(self.explain(error)) from None
        finally:
            running.cancel()

    def failure_for(self, error: BaseException) -> Failure:
        needs_sign_in = self.sign_in and getattr(error, "code", None) == _AUTHENTICATION_NEEDED
        return Failure(self.explain(error), cause="key" if needs_sign_in else "provider")

    def explain(self, error: BaseException) -> str:
        """Turn an error of the connection into a message for the user, with secrets masked."""
        if isinstance(error, TimeoutError):
            return f"The agent timed out, as nothing came for {self.timeout:g} s (--timeout sets this)."
        if self._pipe.fault or isinstance(error, OSError):
            return self._redactor.text(f"The agent {self._pipe.fault or 'exited'}.{processes.stderr_tail(self._log)}")
        needs_sign_in = getattr(error, "code", None) == _AUTHENTICATION_NEEDED
        return self._redactor.text(f"The agent refused: {error}{self.sign_in if needs_sign_in else ''}")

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
        permission = Permission(as_object(params), Future())
        self.inbox.put(permission)
        return await asyncio.wrap_future(permission.decision)

    async def _stop(self) -> None:
        await self._connection.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), GRACE)
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)  # and whatever it started
            else:
                self._process.kill()
        await self._process.wait()
