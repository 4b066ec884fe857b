"""Drive an exchange with an async HTTP client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing
from typing import NamedTuple, Protocol

from thinkcli.client.compression import Decompressor
from thinkcli.client.exchange import Exchange
from thinkcli.client.transport import HttpRequest, TransportError
from thinkcli.core.model.events import Event


class RawResponse(NamedTuple):
    """A response whose headers have arrived, and whose body is still to be read."""

    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]
    """The body's bytes as they arrive, still compressed."""


class AsyncTransport(Protocol):
    """The interface that `drive` needs from an async HTTP client."""

    def send(self, request: HttpRequest) -> AbstractAsyncContextManager[RawResponse]:
        """Send a request once. A failure raises TransportError, here or while the chunks are read."""

    async def release(self, response: RawResponse) -> None:
        """Drain a body whose last event has come, if that is quick, so that its connection can be reused."""

    async def close(self) -> None: ...


async def drive(exchange: Exchange, transport: AsyncTransport) -> AsyncGenerator[list[Event], None]:
    """Run an exchange to its end, and yield the events of each chunk as one list, which may be empty."""
    yield exchange.start()
    while not exchange.reply:
        if exchange.wait:
            await asyncio.sleep(exchange.wait)
        error = None
        try:
            async with transport.send(exchange.request()) as response:
                exchange.respond(response.status, response.headers)
                if exchange.redirected:
                    continue
                decompressor = Decompressor(response.headers)
                async for chunk in response.chunks:
                    for piece in decompressor.pieces(chunk):
                        yield exchange.feed(piece)
                        if exchange.body_done:
                            break
                    if exchange.body_done:
                        await transport.release(response)
                        break
        except TransportError as failure:
            error = failure
        yield exchange.end(error)
        if exchange.key_expired:
            yield exchange.retry_with_key(await asyncio.to_thread(exchange.new_key))


async def drive_in_task(exchange: Exchange, transport: AsyncTransport) -> AsyncGenerator[Event, None]:
    """Yield an exchange's events one by one, to a caller that may stop reading without closing the generator.

    A task holds the connection, because asyncio unwinds a task in order when it shuts down, and generators at random.
    """
    batches: asyncio.Queue[list[Event] | Exception | None] = asyncio.Queue(maxsize=1)

    async def produce() -> None:
        try:
            async with aclosing(drive(exchange, transport)) as source:
                async for events in source:
                    await batches.put(events)
        except Exception as error:
            await batches.put(error)
        else:
            await batches.put(None)

    producer = asyncio.create_task(produce())
    try:
        while True:
            batch = await batches.get()
            if batch is None:
                return
            if isinstance(batch, Exception):
                raise batch
            for event in batch:
                yield event
    finally:
        if producer.cancel():
            await asyncio.wait([producer])
