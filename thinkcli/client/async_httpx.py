"""Send requests with an async httpx client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpx

from thinkcli.client import http
from thinkcli.client.async_driver import RawResponse
from thinkcli.client.proxies import proxy_for
from thinkcli.client.transport import DRAIN_TIMEOUT, HttpRequest, is_encrypted

_Clients = dict[tuple[bool, str | None], httpx.AsyncClient]
# For each event loop: its clients, by encryption and proxy, and the generator that closes them.
_shared: dict[asyncio.AbstractEventLoop, tuple[_Clients, AsyncGenerator[None, None]]] = {}


class HttpxTransport:
    """An `AsyncTransport` that uses the caller's httpx client, or else one that is shared within the event loop."""

    def __init__(self, client: httpx.AsyncClient | None = None, keeps_timeout: bool = False) -> None:
        self._given_client = client
        self._keeps_timeout = keeps_timeout

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[RawResponse]:
        proxy = None if self._given_client else proxy_for(request.url)
        client = self._given_client or await _shared_client(is_encrypted(request.url), proxy)
        with http.explained_errors(request, proxy):
            built = http.build(client, request, {}, self._keeps_timeout)
            async with asyncio.timeout(request.deadline):
                response = await client.send(built, stream=True, follow_redirects=False)
            try:
                if response.is_stream_consumed:  # by a mock transport, or a hook of the caller's client
                    response.headers.pop("content-encoding", None)
                    yield RawResponse(response.status_code, response.headers, response.aiter_bytes())
                else:
                    yield RawResponse(response.status_code, response.headers, response.aiter_raw())
            finally:
                await response.aclose()

    async def release(self, response: RawResponse) -> None:
        with suppress(httpx.HTTPError, TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT):
                async for _ in response.chunks:
                    pass

    async def close(self) -> None:
        """Do nothing: the caller closes its own client, and a shared one closes with the event loop."""


async def _shared_client(encrypted: bool, proxy: str | None) -> httpx.AsyncClient:
    """Return the running event loop's client for these settings. Connections cannot be shared between loops."""
    loop = asyncio.get_running_loop()
    if loop not in _shared:
        closer = _close_with_loop(loop)
        _shared[loop] = ({}, closer)
        await anext(closer)
    clients, _ = _shared[loop]
    if (encrypted, proxy) not in clients:
        transport = httpx.AsyncHTTPTransport(**http.transport_options(encrypted, proxy))
        clients[encrypted, proxy] = httpx.AsyncClient(transport=transport, trust_env=False)
        clients[encrypted, proxy].cookies.jar.set_policy(http.NO_COOKIES)
    return clients[encrypted, proxy]


async def _close_with_loop(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
    """Close a loop's clients when it shuts down. Finishing open generators is the only hook that asyncio offers."""
    try:
        yield
    finally:
        clients, _ = _shared.pop(loop)
        for client in clients.values():
            await client.aclose()
