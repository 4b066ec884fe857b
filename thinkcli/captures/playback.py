"""Play a saved body through the splitter. A file may hold several replies, one after the other."""

import time
from collections.abc import Generator, Iterator

from msgspec.structs import replace

from thinkcli.captures.boundaries import BoundaryFinder
from thinkcli.captures.capture import Capture, OtherContentError, may_be_damaged_traffic
from thinkcli.client.step import Step
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import Event, Finish, Started
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.splitter import Splitter

_PIECE_SIZE = 1 << 16


class Playback(Step):
    """Plays a capture as a live reply would come, with the request's secrets removed from errors and notices.

    Each reply's events run from a `Started` to a `Finish`. `pace` is the seconds to wait after each line that adds to
    the reply.
    """

    def __init__(self, capture: Capture, name: str, options: SplitOptions, pace: float = 0) -> None:
        self._splitter = Splitter(options, status=capture.status, begins_another=BoundaryFinder().begins_another)
        self._capture = capture
        self._name = name
        self._redactor = capture.redactor()
        self._pace = pace
        self._start = ""
        self.replies: list[Reply] = []
        """The replies that have finished so far."""

    def events(self) -> Generator[Event, None, None]:
        in_reply = False
        for batch in self._batches():
            for event in batch:
                if not in_reply:
                    in_reply = True
                    yield Started(self._name)
                if type(event) is Notice:
                    event = self._redact_notice(event)
                elif type(event) is Finish:
                    event = Finish(self._redact_reply(event.reply))
                    self.replies.append(event.reply)
                    in_reply = False
                yield event
            if self._pace and batch and in_reply:
                time.sleep(self._pace)

    def cancel(self) -> list[Event]:
        return self._splitter.close(cancelled=True)

    def _batches(self) -> Iterator[list[Event]]:
        """Yield the events of each piece of the body. They are held back until the file proves to be a response."""
        pending: list[Event] = []
        for piece in self._pieces():
            self._start = self._start or piece.lstrip()
            pending += self._splitter.feed(piece)
            if self._splitter.has_output:
                yield pending
                pending = []
            if self._splitter.overflowed:
                break
        pending += self._splitter.close()
        self._capture.check_kept_whole(self._splitter.reply, self._name)
        self._check_is_response(self._splitter.reply)
        yield pending

    def _pieces(self) -> Iterator[str]:
        """Cut the body into lines if it is paced, and otherwise into pieces of a bounded size."""
        for text in self._capture.response or []:
            if self._pace:
                yield from text.splitlines(keepends=True)
            else:
                for start in range(0, len(text), _PIECE_SIZE):
                    yield text[start : start + _PIECE_SIZE]

    def _check_is_response(self, reply: Reply) -> None:
        """Raise UsageError if the file held something other than a model's response."""
        failure = reply.failure
        if failure is None or failure.cause != "foreign":
            return
        message = self._redactor.command(self._redactor.text(failure.message))
        hint = "It looks like a request, which `thinkcli lint` reads." if failure.kind == "request-body" else ""
        if self._capture.url or (may_be_damaged_traffic(self._start) and not failure.kind):
            raise UsageError(f"{self._name}: {message}", hint)
        raise OtherContentError(f"{self._name}: {message}", "no response", hint)

    def _redact_reply(self, reply: Reply) -> Reply:
        failure = reply.failure
        if failure:
            failure = replace(failure, message=self._redactor.text(failure.message))
        notices = tuple(self._redact_notice(notice) for notice in reply.all_notices)
        return replace(reply, failure=failure, all_notices=notices)

    def _redact_notice(self, notice: Notice) -> Notice:
        return replace(notice, message=self._redactor.text(notice.message))
