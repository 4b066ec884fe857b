"""Send requests to the provider with aiohttp, which costs a third of httpx for each delta."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp

from thinkcli import __version__
from thinkcli.client import compression
from thinkcli.client.async_driver import AsyncTransport, RawResponse
from thinkcli.client.proxies import proxy_for
from thinkcli.client.transport import (
    CONNECT_TIMEOUT,
    DRAIN_TIMEOUT,
    MAX_HEADER_SIZE,
    HttpRequest,
    TransportError,
    is_encrypted,
    timed_out,
)

_GATHER = 0.01  # seconds
_TRICKLE = 8192  # bytes
_QUICK_CHUNKS = 8
_MAX_HEADERS = 2000


class AiohttpTransport:
    """Sends each request once, over a pool of connections that is made on first use."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[RawResponse]:
        try:
            async with asyncio.timeout(request.deadline):
                response = await self._post(request)
            try:
                yield RawResponse(response.status, response.headers, _gathered(response))
            finally:
                response.release()  # it closes the connection unless the body was read to its end
        except aiohttp.ConnectionTimeoutError:
            raise TransportError("the connection timed out", "connection") from None
        except TimeoutError:
            raise timed_out(request.timeout) from None
        except aiohttp.ClientPayloadError:
            raise TransportError("the connection was cut before the end of the body", "connection") from None
        except aiohttp.ClientError as error:
            cause = (str(error) or type(error).__name__).rstrip(".")
            is_tls_error = isinstance(error, aiohttp.ClientSSLError)
            raise TransportError(cause, "permanent" if is_tls_error else "connection") from None

    async def release(self, response: RawResponse) -> None:
        with suppress(aiohttp.ClientError, TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT):
                async for _ in response.chunks:
                    pass

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _post(self, request: HttpRequest) -> aiohttp.ClientResponse:
        session = self._session = self._session or _new_session(request)
        return await session.post(request.url, data=request.body, headers=request.headers, allow_redirects=False)


async def _gathered(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Yield the body's chunks. While small ones keep coming quickly, pause so that they gather.

    Waking up for a chunk costs ten times as much as handling the delta in it.
    """
    quick = 0
    waiting_since = time.monotonic()
    async for chunk in response.content.iter_any():
        waited = time.monotonic() - waiting_since
        if len(chunk) < _TRICKLE and waited < _GATHER / 2:
            quick += 1
        else:
            quick = 0
        transport = response.connection.transport if response.connection else None
        if quick < _QUICK_CHUNKS or transport is None:
            yield chunk
        else:
            transport.pause_reading()
            try:
                yield chunk
                await asyncio.sleep(_GATHER)
            finally:
                if not transport.is_closing():
                    transport.resume_reading()
        waiting_since = time.monotonic()


class Transports:
    """Keeps one transport for each provider's address."""

    def __init__(self, fixed: AsyncTransport | None = None) -> None:
        """`fixed` takes the place of them all."""
        self._fixed = fixed
        self._by_url: dict[str, AsyncTransport] = {}

    def to(self, base_url: str) -> AsyncTransport:
        if base_url not in self._by_url:
            self._by_url[base_url] = self._fixed or transport_for(base_url)
        return self._by_url[base_url]

    async def close(self) -> None:
        for transport in self._by_url.values():
            await transport.close()


def transport_for(url: str) -> AsyncTransport:
    """Choose the transport for a provider's URL. Through a proxy it is httpx, so that proxies work as in `chat`."""
    if proxy_for(url) is None:
        return AiohttpTransport()
    from thinkcli.client.async_httpx import HttpxTransport

    return HttpxTransport()


def _new_session(request: HttpRequest) -> aiohttp.ClientSession:
    trusted: ssl.SSLContext | bool = True
    if is_encrypted(request.url):
        from thinkcli.client.http import certificates

        trusted = certificates(True)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=trusted),
        timeout=aiohttp.ClientTimeout(sock_connect=min(request.timeout, CONNECT_TIMEOUT), sock_read=request.deadline),
        headers={"user-agent": f"thinkcli/{__version__}", "accept-encoding": compression.ACCEPTED},
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        max_line_size=MAX_HEADER_SIZE,
        max_field_size=MAX_HEADER_SIZE,
        max_headers=_MAX_HEADERS,
    )
