"""One reply as a stream of events, from a host or from a saved body."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from thinkcli.client import retries
from thinkcli.client.retries import Patience
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, Failure, Finish, Reply, Started, coalesce
from thinkcli.core.model.messages import Origin
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.request.translate import Translation
from thinkcli.core.secrets import mask_url
from thinkcli.core.splitter import Splitter

Show = Callable[[Event], None]
_TRICKLE = 8192  # bytes


class Tape:
    """Where a turn copies its raw body. This one keeps nothing."""

    def rewind(self) -> None:
        pass

    def write(self, chunk: bytes) -> None:
        pass


class Turn:
    """Iterate over it, or `play` it, once."""

    origin: Origin | None = None
    status: int | None = None
    notices: Sequence[Notice] = ()
    """Changes to the request, to announce before the reply."""
    sent: Json | None = None

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.tape = Tape()
        self.reply: Reply | None = None

    def __iter__(self) -> Generator[Event, None, None]:
        raise NotImplementedError

    def play(self, show: Show) -> Reply:
        """On an interrupt, or an output that cannot be written, the reply ends as cancelled and `reply` keeps it."""
        events = iter(self)
        try:
            for event in events:
                show(event)
        except (KeyboardInterrupt, OSError):
            events.close()
            last = self._end(self._wind_down() + self.splitter.close(cancelled=True))
            with suppress(OSError):
                for event in last:
                    show(event)
            raise
        assert self.reply
        return self.reply

    def _wind_down(self) -> list[Event]:
        return []

    def _end(self, events: list[Event]) -> list[Event]:
        if events and isinstance(events[-1], Finish):
            self.reply = events[-1].reply
        return events


class SavedTurn(Turn):
    def __init__(
        self, chunks: Iterable[bytes | str], name: str, options: SplitOptions, status: int | None, pace: float = 0
    ) -> None:
        """`pace` is the seconds to wait after each line that adds to the reply."""
        super().__init__(Splitter(options, status=status))
        self._chunks = chunks
        self._name = name
        self._pace = pace

    def __iter__(self) -> Generator[Event, None, None]:
        started = False
        for events in self._batches():
            if not started and (self.splitter.has_output or self.reply):
                started = True
                yield Started(self._name)
            yield from events
            if self._pace and events and not self.reply:
                time.sleep(self._pace)

    def _batches(self) -> Iterator[list[Event]]:
        early: list[Event] = []  # nothing is shown of a file until it has proved to be a response
        for chunk in self._chunks:
            for piece in chunk.splitlines(True) if self._pace else (chunk,):
                early += self.splitter.feed(piece)
                if self.splitter.has_output:
                    yield early
                    early = []
            if self.splitter.overflowed:
                break
        last = early + self._end(self.splitter.close())
        if self.reply and self.reply.failure and self.reply.failure.cause == "foreign":
            raise UsageError(f"{self._name}: {self.reply.error}")
        yield last


class HostTurn(Turn):
    def __init__(self, translation: Translation, key: str | None, patience: Patience) -> None:
        super().__init__(Splitter(translation.split, notices=translation.notices))
        self.translation = translation
        self.origin, self.notices, self.sent = translation.origin, translation.notices, translation.shown(bool(key))
        self._key = key
        self._patience = patience
        self._notices = list(translation.notices)
        self._headers: Mapping[str, str] = {}

    def __iter__(self) -> Generator[Event, None, None]:
        yield from self.notices
        yield Started(self.translation.target.model)
        for attempt in range(self._patience.retries + 1):
            last, passing = yield from self._attempt()
            assert isinstance(last[-1], Finish)
            reply = last[-1].reply
            if not passing or self.splitter.has_output or attempt == self._patience.retries:
                break
            failure = reply.failure or Failure("The connection was cut.")
            wait = retries.wait_before(attempt, failure, self._headers)
            if wait > retries.LONGEST_WAIT:
                advice = Notice("retrying", f"Not retrying: the host's Retry-After asks for a wait of {wait:,.0f} s.")
                last[-1:] = [advice, Finish(replace(reply, findings=(*reply.findings, advice)))]
                break
            self._notices.append(Notice("retrying", f"Retry {attempt + 1} in {wait:.1f} s, after: {failure.message}"))
            self.splitter = Splitter(self.translation.split, notices=self._notices)
            yield self._notices[-1]
            time.sleep(wait)
        yield from self._end(last)

    def _attempt(self) -> Generator[Event, None, tuple[list[Event], bool]]:
        """Returns the closing events, and whether a failure may pass. Yields nothing unless output has begun."""
        from thinkcli.client import transport

        sent, timeout = self.translation, self._patience.timeout
        body = jsontext.dumps(sent.body).encode()
        self.status, self._headers, early = None, {}, []
        self.tape.rewind()
        try:
            with transport.post(sent.url, sent.headers(self._key), body, self._key, timeout) as response:
                self.status, self._headers = response.status, response.headers
                self.splitter = splitter = Splitter(sent.split, status=response.status, notices=self._notices)
                progress, heard = splitter.progress, time.monotonic()
                for chunk in response.chunks:
                    self.tape.write(chunk)
                    early += coalesce(splitter.feed(chunk))
                    if splitter.has_output:
                        yield from early
                        early = []
                    if splitter.done:
                        break
                    if progress != (progress := splitter.progress):
                        heard = time.monotonic()
                    elif time.monotonic() - heard > timeout:
                        raise transport.stalled(timeout)
                    if self._patience.linger and len(chunk) < _TRICKLE:
                        time.sleep(self._patience.linger)
        except transport.BrokenError as broken:
            if self.status is None:
                failure = Failure(f"Cannot reach {mask_url(sent.url)}: {broken}.", cause="unreachable")
                return self.splitter.close(failure=failure), broken.passing
            last, passing = self._judge(early + self.splitter.close(cut=str(broken)))
            return last, passing or (broken.passing and self.splitter.reply.finish == "truncated")
        return self._judge(early + self.splitter.close())

    def _judge(self, last: list[Event]) -> tuple[list[Event], bool]:
        reply, status, rules = self.splitter.reply, self.status or 0, self.translation.target.rules.errors
        if not reply.failure:
            return last, False
        if retries.refused_key(reply.failure, status, rules):
            return [*last[:-1], Finish(replace(reply, failure=replace(reply.failure, cause="key")))], False
        return last, retries.may_pass(reply.failure, status, self._headers, rules)
