"""Let fixtures play the provider. Each request gets the next one, and after the last comes the first again."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import cycle
from typing import NamedTuple

from thinkcli.captures import fixtures, formats
from thinkcli.captures.expectations import Expectations
from thinkcli.client.async_driver import RawResponse
from thinkcli.client.transport import HttpRequest
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.splitter import Splitter


class Recording(NamedTuple):
    """One saved response, ready to be sent."""

    name: str
    status: int
    body: bytes
    wire: str | None
    expects: Expectations | None

    @property
    def content_type(self) -> str:
        wire = wires.find(self.wire)
        if wire and wire.streams_json_lines:
            return "application/x-ndjson"
        return "application/json" if self.body.lstrip().startswith((b"{", b"[")) else "text/event-stream"


class FixturePlayer:
    """A transport that answers from fixtures, and never uses the network."""

    def __init__(self, references: Iterable[str]) -> None:
        self.recordings = [recording for reference in references for recording in _load(reference)]
        self._next = cycle(self.recordings)

    def next(self) -> Recording:
        return next(self._next)

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[RawResponse]:
        recording = self.next()
        yield RawResponse(recording.status, {}, _lines(recording.body))

    async def release(self, response: RawResponse) -> None:
        pass

    async def close(self) -> None:
        pass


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
            yield Recording(fixture.name, status, body, splitter.reply.wire, fixture.expects)
