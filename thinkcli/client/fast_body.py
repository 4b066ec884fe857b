"""The command line's transport, which reads a body in pieces as large as the network delivers.

Providers send one HTTP chunk a token. httpx hands over one chunk at a time, and spends longer on each than the whole
splitter does. So here httpx does everything up to the end of the headers, and llhttp removes the chunk framing. That
takes a connection of its own for each request, and a copy of what httpx read past the headers. This is the only place
that reaches into httpx's streams, and a test checks that it reads the same bytes as plain httpx.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpcore
import httptools
import httpx

from thinkcli.client.sync_driver import Transport, new_client

_HEAD = re.compile(rb".*?\n\r?\n", re.DOTALL)
_INTERIM = re.compile(rb"HTTP/\S+ 1\d\d")
_CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
_READ_SIZE = 1 << 16


class FastTransport(Transport):
    """A transport that reads a chunked body straight from the socket. It handles one request at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._received = b""
        self._copying = False

    def release(self, response: httpx.Response, rest: Iterator[bytes]) -> None:
        """Do nothing, since this transport never reuses a connection."""

    @contextmanager
    def _client(self, encrypted: bool, proxy: str | None) -> Iterator[httpx.Client]:
        with new_client(encrypted, proxy) as client:
            yield client

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._copy_reads(info["return_value"])
        elif event.endswith(".receive_response_headers.started"):
            self._received = b""
            self._copying = True
        elif event.endswith(".receive_response_headers.complete"):
            self._copying = False

    def _raw_body(self, response: httpx.Response) -> Iterator[bytes]:
        if response.headers.get("transfer-encoding", "").lower() != "chunked":
            return response.iter_raw()
        return self._unframed(response.extensions["network_stream"], response.request.extensions["timeout"]["read"])

    def _copy_reads(self, stream: Any) -> None:
        """Keep a copy of what httpx reads along with the headers, which may include the start of the body."""
        read = stream.read

        def read_and_copy(max_bytes: int, timeout: float | None = None) -> bytes:
            data: bytes = read(max_bytes, timeout)
            if self._copying:
                self._received = _without_interim_responses(self._received + data)
            return data

        stream.read = read_and_copy

    def _unframed(self, stream: httpcore.NetworkStream, timeout: float) -> Iterator[bytes]:
        """Yield the body without its chunk framing, one piece for each read of the socket."""
        chunks = _Chunks()
        parser = httptools.HttpResponseParser(chunks)
        parser.set_dangerous_leniencies(lenient_spaces_after_chunk_size=True, lenient_optional_cr_before_lf=True)
        data = _CHUNKED_HEAD + _HEAD.sub(b"", self._received, count=1)
        while data:
            damaged = False
            try:
                parser.feed_data(data)
            except httptools.HttpParserError:
                damaged = True
            yield chunks.take()
            if chunks.complete:
                return
            data = b"" if damaged else stream.read(_READ_SIZE, timeout)
        raise httpx.RemoteProtocolError("the connection was cut before the end of the body")


def _without_interim_responses(data: bytes) -> bytes:
    """Drop any complete 1xx responses from the start of the data."""
    position = 0
    while _INTERIM.match(data, position):
        head = _HEAD.match(data, position)
        if not head:
            break
        position = head.end()
    return data[position:]


class _Chunks:
    """Collects the pieces of a body. httptools calls its `on_` attributes."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append
        self.complete = False

    def on_message_complete(self) -> None:
        self.complete = True

    def take(self) -> bytes:
        data = b"".join(self._pieces)
        self._pieces.clear()
        return data
