"""Drive an exchange with a blocking httpx client."""

import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import httpx

from thinkcli.client import http
from thinkcli.client.compression import Decompressor
from thinkcli.client.exchange import Exchange
from thinkcli.client.proxies import proxy_for
from thinkcli.client.transport import DRAIN_TIMEOUT, HttpRequest, TransportError, is_encrypted, timed_out
from thinkcli.core.model.events import Event

_SMALL_CHUNK = 32_768  # bytes


class Transport:
    """Sends requests through httpx's public interface, and keeps connections for the next request."""

    def __init__(self, client: httpx.Client | None = None, keeps_timeout: bool = False) -> None:
        self._given_client = client
        self._keeps_timeout = keeps_timeout

    @contextmanager
    def send(self, request: HttpRequest) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
        """Send a request, and give the response and its decompressed body. A failure raises TransportError."""
        proxy = None if self._given_client else proxy_for(request.url)
        with http.explained_errors(request, proxy), self._client(is_encrypted(request.url), proxy) as client:
            response = self._head(client, request)
            try:
                yield response, self._decompressed(response)
            finally:
                response.close()

    def release(self, response: httpx.Response, rest: Iterator[bytes]) -> None:
        """Read to the end of a body whose last event has come, unless the server holds it open."""
        stream = response.extensions.get("network_stream")
        if stream and response.http_version == "HTTP/1.1":
            with suppress(httpx.HTTPError, TransportError), _Watchdog(DRAIN_TIMEOUT) as watchdog:
                watchdog.watch(stream)
                for _ in rest:
                    pass

    @contextmanager
    def _client(self, encrypted: bool, proxy: str | None) -> Iterator[httpx.Client]:
        yield self._given_client or _shared_client(encrypted, proxy)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        """Receive httpcore's trace events. This is a hook for subclasses."""

    def _raw_body(self, response: httpx.Response) -> Iterator[bytes]:
        return response.iter_raw()

    def _decompressed(self, response: httpx.Response) -> Iterator[bytes]:
        if response.is_stream_consumed:  # by a mock transport, or a hook of the caller's client
            yield response.content
            return
        decompressor = Decompressor(response.headers)
        for chunk in self._raw_body(response):
            yield from decompressor.pieces(chunk)

    def _head(self, client: httpx.Client, request: HttpRequest) -> httpx.Response:
        """Send the request and wait for the headers, with a deadline, since httpx times only single reads."""
        watchdog = _Watchdog(request.deadline)

        def trace(event: str, info: dict[str, Any]) -> None:
            if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
                watchdog.watch(info["return_value"])
            self._trace(event, info)

        built = http.build(client, request, {"trace": trace}, self._keeps_timeout)
        try:
            with watchdog:
                return client.send(built, stream=True, follow_redirects=False)
        except httpx.TransportError:
            if watchdog.fired:
                raise timed_out(request.timeout) from None
            raise


def drive(exchange: Exchange, transport: Transport, linger: float = 0.0) -> Generator[Event, None, None]:
    """Run an exchange to its end, and yield its events.

    `linger` is the seconds to sleep after a small chunk, so that deltas gather. A view that paints in frames gains
    nothing from waking for each one.
    """
    yield from exchange.start()
    while not exchange.reply:
        if exchange.wait:
            time.sleep(exchange.wait)
        error = None
        try:
            with transport.send(exchange.request()) as (response, chunks):
                exchange.respond(response.status_code, response.headers)
                if exchange.redirected:
                    continue
                for chunk in chunks:
                    yield from exchange.feed(chunk)
                    if exchange.body_done:
                        transport.release(response, chunks)
                        break
                    if linger and len(chunk) < _SMALL_CHUNK:
                        time.sleep(linger)
        except TransportError as failure:
            error = failure
        yield from exchange.end(error)
        if exchange.key_expired:
            yield from exchange.retry_with_key(exchange.new_key())


def new_client(encrypted: bool, proxy: str | None) -> httpx.Client:
    return httpx.Client(transport=httpx.HTTPTransport(**http.transport_options(encrypted, proxy)), trust_env=False)


@cache
def _shared_client(encrypted: bool, proxy: str | None) -> httpx.Client:
    client = new_client(encrypted, proxy)
    client.cookies.jar.set_policy(http.NO_COOKIES)
    return client


class _Watchdog:
    """Shuts a socket down after some seconds, which ends a read that is blocked on it."""

    def __init__(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._fire)
        self._timer.daemon = True
        self._socket: socket.socket | None = None
        self.fired = False

    def __enter__(self) -> "_Watchdog":
        self._timer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._timer.cancel()

    def watch(self, stream: Any) -> None:
        self._socket = stream.get_extra_info("socket")

    def _fire(self) -> None:
        self.fired = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
