"""Streams to clients, with keep-alives for those that have to wait."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from typing import Protocol

from aiohttp import web

KEEP_ALIVE_EVERY = 1.0
"""Seconds."""

_TICKS_BEFORE_HEADERS = 2  # so two to three seconds
_HEADERS = {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache", "x-accel-buffering": "no"}

Deadline = AbstractAsyncContextManager[None]


class Source(Protocol):
    """What a stream needs from the reply that it carries."""

    def headers(self) -> dict[str, str]: ...

    def keep_alive(self) -> bytes: ...


class ClientStream:
    """An event stream to one client. Its headers wait for the first write, so that a refusal can keep its status."""

    def __init__(self, request: web.BaseRequest, source: Source) -> None:
        self._request = request
        self._source = source
        self._response = web.StreamResponse(headers=_HEADERS)
        self._quiet_ticks = 0
        self._ended = False
        self.started = False

    async def write(self, data: bytes) -> None:
        """Write to the client. This waits while the client is slow, which holds the provider's stream back too."""
        if not self.started:
            await self._send_headers()
        if data:
            self._quiet_ticks = 0
            await self._response.write(data)

    async def end(self, data: bytes) -> web.StreamResponse:
        self._ended = True
        if not self.started:
            await self._send_headers()
        await self._response.write_eof(data)
        return self._response

    async def tick(self) -> None:
        """Send a keep-alive if the stream has been quiet for long enough. That starts it, if nothing else has."""
        self._quiet_ticks += 1
        transport = self._request.transport
        can_take_it = transport and not transport.is_closing() and not transport.get_write_buffer_size()
        is_due = self._quiet_ticks > (1 if self.started else _TICKS_BEFORE_HEADERS)
        if is_due and can_take_it and not self._ended:
            with suppress(ConnectionError, RuntimeError):  # the stream's own task finds out that it has closed
                await self.write(self._source.keep_alive())

    async def _send_headers(self) -> None:
        self.started = True
        self._response.headers.update(self._source.headers())
        await self._response.prepare(self._request)


class OpenStreams:
    """The replies in progress, so that they can be kept alive, and ended when the server stops."""

    def __init__(self) -> None:
        self._streams: set[ClientStream] = set()
        self._deadlines: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """A block that `end_all` ends with a TimeoutError."""
        async with asyncio.timeout(None) as timeout:
            self._deadlines.add(timeout)
            try:
                yield
            finally:
                self._deadlines.discard(timeout)

    def end_all(self) -> None:
        for timeout in self._deadlines:
            timeout.reschedule(asyncio.get_running_loop().time())

    @contextmanager
    def open(self, request: web.BaseRequest, source: Source) -> Iterator[ClientStream]:
        stream = ClientStream(request, source)
        self._streams.add(stream)
        try:
            yield stream
        finally:
            self._streams.discard(stream)

    async def keep_alive(self) -> None:
        """Send keep-alives on all quiet streams from one timer, until cancelled."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_EVERY)
            for stream in list(self._streams):
                await stream.tick()
