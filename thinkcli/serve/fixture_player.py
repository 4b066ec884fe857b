"""Let fixtures play the provider. Each request gets the next one, and after the last comes the first again."""

from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

from thinkcli.captures import fixtures, formats
from thinkcli.client.async_driver import RawResponse
from thinkcli.client.transport import HttpRequest
from thinkcli.core.errors import UsageError
from thinkcli.core.splitter import Splitter


class Recording(NamedTuple):
    """One saved response, ready to be sent."""

    name: str
    status: int
    body: bytes
    wire: str | None
    provider: str | None
    model: str | None


class FixturePlayer:
    """A transport that answers from fixtures, and never uses the network."""

    def __init__(self, references: Iterable[str]) -> None:
        self._queue = deque(recording for reference in references for recording in _load(reference))

    @property
    def upcoming(self) -> Recording:
        """The recording that the next request gets."""
        return self._queue[0]

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[RawResponse]:
        recording = self._take()
        yield RawResponse(recording.status, {}, _lines(recording.body))

    @asynccontextmanager
    async def play(self, stream: bool) -> AsyncIterator[RawResponse]:
        """Give the next recording as its provider would send it to a client: as a stream, or else whole."""
        from thinkcli.serve.reshaping import reshaped

        recording = self._take()
        body = reshaped(recording.body, recording.status, recording.wire, stream)
        content_type = "application/json" if body.lstrip().startswith((b"{", b"[")) else "text/event-stream"
        yield RawResponse(recording.status, {"content-type": content_type}, _lines(body))

    async def release(self, response: RawResponse) -> None:
        pass

    async def close(self) -> None:
        pass

    def _take(self) -> Recording:
        recording = self.upcoming
        self._queue.rotate(-1)
        return recording


async def _lines(body: bytes) -> AsyncIterator[bytes]:
    for line in body.splitlines(keepends=True):
        yield line


def _load(reference: str) -> Iterable[Recording]:
    for fixture in fixtures.resolve(reference):
        assert fixture.body
        for capture in formats.read(fixture.body):
            body = "".join(capture.response or []).encode(errors="surrogateescape")
            status = capture.status or (fixture.expects and fixture.expects.status) or 200
            splitter = Splitter(status=status)
            splitter.feed(body)
            capture.check_kept_whole(splitter.reply, fixture.name)
            failure = splitter.reply.failure
            if failure and failure.cause == "foreign":
                raise UsageError(f"{fixture.name}: {failure.message}")
            provider, model = capture.provider, capture.model
            if fixture.expects and fixture.expects.provider:
                provider, model = fixture.expects.provider, next(iter(fixture.expects.models), None)
            yield Recording(fixture.name, status, body, splitter.reply.wire, provider, model)
