"""Read a response body in pieces as large as the network delivers.

Hosts send one HTTP chunk a token. httpx hands over one chunk at a time and spends longer on each than the whole
splitter does, so here httpx does everything up to the end of the headers, and llhttp removes the chunk framing.
"""

import re
from collections.abc import Iterator
from typing import Any

import httpcore
import httptools
import httpx

_HEADS = re.compile(rb"(?:HTTP/\S+ 1\d\d.*?\n\r?\n)*.*?\n\r?\n", re.DOTALL)
_CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
_READ_SIZE = 1 << 16


class BodyReader:
    """Give it to a request as its `trace` extension, and then `read` the response."""

    def __init__(self) -> None:
        self._received = b""
        self._copying = False

    def __call__(self, event: str, info: dict[str, Any]) -> None:
        """httpx reads past the headers, so keep a copy of what it reads."""
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._copy_reads(info["return_value"])
        elif event.endswith(".receive_response_headers.started"):
            self._received, self._copying = b"", True
        elif event.endswith(".receive_response_headers.complete"):
            self._copying = False

    def read(self, response: httpx.Response) -> Iterator[bytes]:
        if response.headers.get("transfer-encoding", "").lower() != "chunked":
            return response.iter_bytes()
        unframed = self._unframed(response.extensions["network_stream"], response.request.extensions["timeout"]["read"])
        return httpx.Response(response.status_code, headers=response.headers, content=unframed).iter_bytes()

    def _copy_reads(self, stream: Any) -> None:
        read = stream.read

        def copied(max_bytes: int, timeout: float | None = None) -> bytes:
            data: bytes = read(max_bytes, timeout)
            if self._copying:
                self._received += data
            return data

        stream.read = copied

    def _unframed(self, stream: httpcore.NetworkStream, timeout: float) -> Iterator[bytes]:
        chunks = _Chunks()
        parser = httptools.HttpResponseParser(chunks)
        data = _CHUNKED_HEAD + _HEADS.sub(b"", self._received, count=1)
        while data:
            try:
                parser.feed_data(data)
            except httptools.HttpParserError:
                data = b""
            yield chunks.take()
            if chunks.complete:
                return
            data = data and stream.read(_READ_SIZE, timeout)
        raise httpx.RemoteProtocolError("the connection was cut before the end of the body")


class _Chunks:
    """The callbacks of httptools."""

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
