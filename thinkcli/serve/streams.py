"""Streams to clients, with keep-alives for those that have to wait."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager

from aiohttp import web

KEEP_ALIVE_EVERY = 1.0
"""Seconds."""

_HEADERS = {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache", "x-accel-buffering": "no"}

Deadline = AbstractAsyncContextManager[None]
HeaderSource = Callable[[], dict[str, str]]


class ClientStream:
    """An event stream to one client. Its headers, with those of `more_headers`, are sent with the first write."""

    def __init__(self, request: web.BaseRequest, keep_alive: bytes, more_headers: HeaderSource) -> None:
        self._request = request
        self._keep_alive = keep_alive
        self._more_headers = more_headers
        self._response = web.StreamResponse(headers=_HEADERS)
        self._quiet = False
        self.started = False

    async def write(self, data: bytes) -> None:
        """Write to the client. This waits while the client is slow, which holds the provider's stream back too."""
        if not self.started:
            await self._send_headers()
            self.started = True
        if data:
            self._quiet = False
            await self._response.write(data)

    async def end(self, data: bytes) -> web.StreamResponse:
        if not self.started:
            await self._send_headers()
        self.started = False  # no keep-alive may follow the end
        await self._response.write_eof(data)
        return self._response

    async def tick(self) -> None:
        """Send a keep-alive if nothing has been sent since the last tick."""
        transport = self._request.transport
        can_take_it = transport and not transport.is_closing() and not transport.get_write_buffer_size()
        if self.started and self._quiet and can_take_it:
            await self._response.write(self._keep_alive)
        self._quiet = True

    async def _send_headers(self) -> None:
        self._response.headers.update(self._more_headers())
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
    def open(self, request: web.BaseRequest, keep_alive: bytes, more_headers: HeaderSource) -> Iterator[ClientStream]:
        stream = ClientStream(request, keep_alive, more_headers)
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
