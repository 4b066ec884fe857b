"""Run the server: listen, start a client if one was given, and let open streams finish before stopping."""

import asyncio
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from thinkcli.core.errors import UsageError
from thinkcli.serve.clients.launch import Launch
from thinkcli.serve.endpoints import Endpoints
from thinkcli.serve.transports import Transports

GRACE = 20.0
"""Seconds that open streams get to finish."""

_CLOSING_TIME = 1.0  # seconds, for a stream that has not finished to end with an error
_BACKLOG = 1024
_OPEN_FILES = 8192


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket. Port 0 picks a free port."""
    _raise_open_file_limit()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise UsageError(f"Cannot listen on {host} port {port}: {reason}.", "--port chooses another.") from None


def serve(
    listener: socket.socket,
    endpoints: Endpoints,
    transports: Transports,
    child: Launch | None,
    ready: Callable[[], None],
) -> int:
    """Serve until a signal comes or the child ends, and return the exit status, which is the child's if there is one.

    `ready` is called once requests are accepted. Open streams then get `GRACE` seconds, or until a second signal.
    """
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        return runner.run(_serve(listener, endpoints, transports, child, ready))


async def _serve(
    listener: socket.socket,
    endpoints: Endpoints,
    transports: Transports,
    child: Launch | None,
    ready: Callable[[], None],
) -> int:
    signals = _queue_signals()
    server = web.Server(endpoints.handle, handler_cancellation=True, access_log=None, logger=endpoints.http_logger)
    runner = web.ServerRunner(server, shutdown_timeout=GRACE + _CLOSING_TIME)
    await runner.setup()
    await web.SockSite(runner, listener, backlog=_BACKLOG).start()
    keep_alive = asyncio.create_task(endpoints.streams.keep_alive())
    try:
        ready()
        if child:
            return await _run_child(child, signals)
        return 130 if await signals.get() == signal.SIGINT else 0
    finally:
        cleanup = asyncio.create_task(runner.cleanup())
        second_signal = asyncio.create_task(signals.get())
        await asyncio.wait([cleanup, second_signal], timeout=GRACE, return_when=asyncio.FIRST_COMPLETED)
        endpoints.streams.end_all()
        await asyncio.wait([cleanup], timeout=_CLOSING_TIME)
        keep_alive.cancel()
        await transports.close()


def _queue_signals() -> "asyncio.Queue[int]":
    """Put the signals that would stop the process into a queue, for as long as the event loop lives."""
    signals: asyncio.Queue[int] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def on_windows_signal(number: int, frame: object) -> None:
        if loop.is_closed():
            raise KeyboardInterrupt
        loop.call_soon_threadsafe(signals.put_nowait, number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is None or signal.getsignal(number) == signal.SIG_IGN:
            continue
        if sys.platform == "win32":  # its event loop has no add_signal_handler
            signal.signal(number, on_windows_signal)
        else:
            loop.add_signal_handler(number, signals.put_nowait, number)
    return signals


async def _run_child(child: Launch, signals: "asyncio.Queue[int]") -> int:
    """Run the client to its end, pass our signals on to it, and return its exit status."""
    try:
        process = await asyncio.create_subprocess_exec(*child.words, env=child.env)
    except OSError as error:
        raise UsageError(f"Cannot start {child.words[0]}: {error.strerror}.") from None

    # A terminal sends Ctrl+C to the child itself, and on Windows nothing else can.
    child_gets_ctrl_c = sys.platform == "win32" or sys.stderr.isatty()

    async def pass_signals_on() -> None:
        while True:
            number = await signals.get()
            if not (number == signal.SIGINT and child_gets_ctrl_c):
                with suppress(ProcessLookupError):
                    process.send_signal(number)

    passing = asyncio.create_task(pass_signals_on())
    status = await process.wait()
    passing.cancel()
    return status if status >= 0 else 128 - status  # as a shell reports death by a signal


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def _raise_open_file_limit() -> None:
    """Allow more open files, since each stream takes two and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
