"""Read request bodies, within limits on the size of each and on the memory that all take together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import web

from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MIB, LimitError
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.parsing import BodyParser

MAX_BODY = 32 * MIB

_SMALL_BODY = 2 * MIB
_ROOM_FOR_LARGE_BODIES = 2 * MAX_BODY  # a request takes several times its size while it is served
_TIMEOUT = 60.0


class Body(NamedTuple):
    """A request's body, parsed."""

    fields: Json
    data: bytes | None
    """Its bytes, if the reader keeps them."""


class BodyReader:
    """Reads bodies. A large one waits its turn while other large requests are being served."""

    def __init__(self, keeps_bytes: bool) -> None:
        self._keeps_bytes = keeps_bytes
        self._room = _ROOM_FOR_LARGE_BODIES
        self._room_freed = asyncio.Event()
        self._parser = BodyParser()

    @asynccontextmanager
    async def read(self, request: web.BaseRequest) -> AsyncIterator[Body]:
        """Give the request's body, whose memory counts as taken until the block ends. Raises RefusalError."""
        _check_size(request.content_length or 0)
        if request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        data = bytearray()
        await _read_into(data, request, _SMALL_BODY)
        if len(data) <= _SMALL_BODY:
            yield self._parse(data)
            return

        is_compressed = "content-encoding" in request.headers
        reserved = MAX_BODY if is_compressed else request.content_length or MAX_BODY
        await self._reserve(reserved)
        try:
            await _read_into(data, request, MAX_BODY)
            _check_size(len(data))
            self._release(reserved - len(data))
            reserved = len(data)
            yield self._parse(data)
        finally:
            self._release(reserved)

    def _parse(self, data: bytearray) -> Body:
        kept = bytes(data) if self._keeps_bytes else None
        try:
            body = self._parser.parse(data)
        except (ValueError, LimitError) as error:
            raise RefusalError(400, f"The request is not valid JSON: {error}.") from None
        if not isinstance(body, dict):
            raise RefusalError(400, "A request is a JSON object.")
        return Body(body, kept)

    async def _reserve(self, size: int) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT):
                while self._room < size:
                    self._room_freed.clear()
                    await self._room_freed.wait()
        except TimeoutError:
            raise RefusalError(503, "Other large requests are still being served. Send this one again.") from None
        self._room -= size

    def _release(self, size: int) -> None:
        self._room += size
        self._room_freed.set()


def _check_size(size: int) -> None:
    if size > MAX_BODY:
        raise RefusalError(413, f"The request is larger than {MAX_BODY // MIB} MiB.")


async def _read_into(data: bytearray, request: web.BaseRequest, limit: int) -> None:
    """Read until the body ends, or `data` is longer than `limit`."""
    try:
        async with asyncio.timeout(_TIMEOUT):
            async for chunk in request.content.iter_any():
                data += chunk
                if len(data) > limit:
                    return
    except TimeoutError:
        raise RefusalError(408, f"The request's body did not arrive within {_TIMEOUT:g} s.") from None
    except web.RequestPayloadError:
        raise RefusalError(400, "The request's body is cut, or its compression is damaged.") from None
