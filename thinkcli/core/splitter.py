"""The one pipeline from a response body to events. Chat, serve, replay, probe and the library all run it.

No response can make it raise: whatever is wrong with one becomes a notice, or the reply's failure. An exception from
here is therefore a wrong call, or a bug of ours.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UsageError, WrongTypeError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.limits import MAX_IDLE_LINES, MAX_IDLE_SIZE, MAX_REPLY, MIB, LimitError
from thinkcli.core.model.events import Event, Finish
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.reply import failures
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.frames import Framer, is_keep_alive
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.wires.common.decoder import Decoder
from thinkcli.core.wires.common.formats import ResponseFormat

_ENVELOPES = ("data", "result", "response", "chunk")
"""Keys under which gateways and SDK helpers wrap an event."""


class SdkObject(Protocol):
    """An event or a response of an official SDK."""

    def model_dump(self) -> Any: ...


Chunk = bytes | bytearray | memoryview | str | Mapping[str, Any] | SdkObject


class Splitter:
    """Splits one response, on any wire. Feed it chunks from any client, then close it."""

    assembler = Assembler

    def __init__(
        self, options: SplitOptions | None = None, *, status: int | None = None, notices: Iterable[Notice] = ()
    ) -> None:
        self._options = options or SplitOptions()
        self._framer = Framer(self._document, self._framing_notice)
        self._framer.status = status
        self._idle_size = 0
        self._idle_since_line = 0
        self.overflowed = False
        """A limit was passed, and further input is ignored."""
        self._finished: Reply | None = None
        self._begin_reply()
        self._assembler.parts.notices.extend(notices)

    def feed(self, chunk: Chunk) -> list[Event]:
        """Take a piece of the body, cut anywhere, or one event that the client has already parsed."""
        if self._finished:
            raise UsageError("This splitter is closed, by close() or by reading its reply, so it takes no more input.")
        if not self.overflowed:
            try:
                if isinstance(chunk, (bytes, str)):
                    self._feed_text(chunk)
                else:
                    self._feed_object(chunk)
            except LimitError as limit:
                self._refuse(limit)
        return self._take_events()

    def close(self, *, cancelled: bool = False, cut: str = "", failure: Failure | None = None) -> list[Event]:
        """The remaining events, `Finish` last. `cut` says why the body ended early; `failure` overrides the rest."""
        if self._finished:
            return []
        try:
            if not (self.overflowed or cancelled):
                self._framer.close()
        except LimitError as limit:
            self._refuse(limit)
        if failure:
            self._assembler.fail(failure)
        self._end_reply(cancelled, cut)
        events = self._take_events()
        assert isinstance(events[-1], Finish)
        self._finished = events[-1].reply
        return events

    @property
    def reply(self) -> Reply:
        """The whole reply. Asking for it closes the splitter, and `feed` then raises."""
        self.close()
        assert self._finished
        return self._finished

    @property
    def done(self) -> bool:
        """The body has said that nothing more will come."""
        return self._framer.done or self._assembler.ended

    @property
    def has_output(self) -> bool:
        return self._assembler.parts.size > 0

    @property
    def progress(self) -> tuple[int, int]:
        """Changes when content arrives, or a good part of a long event; keep-alives leave it alone."""
        return self._assembler.parts.size, self._framer.unparsed >> 12

    @property
    def thoughts(self) -> int:
        """Changes when reasoning arrives."""
        return self._assembler.parts.thoughts

    # Input

    def _feed_text(self, chunk: bytes | str) -> None:
        size = self._assembler.parts.size
        self._framer.feed(chunk)
        if self._assembler.parts.size != size:
            self._idle_size = 0
            self._idle_since_line = self._framer.lines_read
            return
        self._idle_size += len(chunk)
        if self._framer.lines_read - self._idle_since_line > MAX_IDLE_LINES:
            raise LimitError(f"more than {MAX_IDLE_LINES:,} lines came with no content")
        if self._idle_size > MAX_IDLE_SIZE:
            raise LimitError(f"more than {MAX_IDLE_SIZE // MIB} MiB came with no content")

    def _feed_object(self, chunk: Any) -> None:
        if isinstance(chunk, (bytearray, memoryview)):
            self._feed_text(bytes(chunk))
        elif isinstance(chunk, Mapping) or hasattr(chunk, "model_dump"):
            self._document(jsontext.from_python(chunk))
        else:
            raise WrongTypeError(f"Expected bytes, text, a dict or an SDK's event, and got {type(chunk).__name__}.")

    def _take_events(self) -> list[Event]:
        parts = self._assembler.parts
        events = parts.events
        parts.events = []
        return events

    # One reply

    def _begin_reply(self) -> None:
        self._assembler = self.assembler(self._options, lambda: self._framer.line)
        self._decoder: Decoder | None = None
        self._wire: ResponseFormat | None = None
        self._envelope = ""
        self._foreign_keys: list[str] | None = None
        self._finished = None

    def _end_reply(self, cancelled: bool = False, cut: str = "") -> None:
        assembler = self._assembler
        if not cancelled and (self._bad_status or not (self._wire or cut)):
            assembler.fail(self._not_a_reply())
        try:
            if self._decoder:
                self._decoder.close(framed=self._framer.streamed or not self._framer.lines_read)
        except LimitError as limit:
            self._refuse(limit)
        assembler.close(
            self._wire.name if self._wire else None,
            cancelled=cancelled,
            cut=cut,
            said_done=self._framer.done,
            status=self._framer.status,
        )

    @property
    def _bad_status(self) -> bool:
        return (self._framer.status or 0) >= 300

    def _document(self, event: Any) -> None:
        if type(event) is not dict:
            self._not_an_object(event)
            return
        assembler = self._assembler
        assembler.parts.event += 1
        if self._decoder is None:
            self._choose_wire(event)
        if self._envelope:
            event = as_object(event.get(self._envelope)) or event
        if self._decoder:
            self._decoder.decode(event)
            if assembler.parts.size > MAX_REPLY:
                raise LimitError(f"the reply is larger than {MAX_REPLY // MIB} MiB")

        failure = failures.find(event, marked=self._framer.event_name == "error")
        if failure:
            assembler.fail(failure)
        elif not self._decoder:
            self._foreign_keys = self._foreign_keys or list(event)
            if self._bad_status:
                assembler.fail(failures.read(event))
        if assembler.failure and not assembler.wordless:
            self._check_status(event)

    def _not_an_object(self, value: Any) -> None:
        if isinstance(value, list):
            for item in value:
                self._document(item)
        elif self._framer.event_name == "error":
            self._document({"error": value})
        elif not is_keep_alive(jsontext.dumps(value), self._framer.event_name):
            self._framing_notice("bad-event", "An event is not a JSON object.")

    def _choose_wire(self, event: Json) -> None:
        self._wire = wires.of_response(event)
        for key in _ENVELOPES:
            if self._wire is None and isinstance(event.get(key), dict):
                self._wire = wires.of_response(event[key])
                self._envelope = key if self._wire else ""
        if self._wire:
            self._decoder = self._wire.decoder(self._assembler)

    def _check_status(self, event: Json) -> None:
        status = self._framer.status
        uses_http = self._wire is None or self._wire.path_pattern is not None
        implied = uses_http and (self._framer.streamed or self._wire or "base_resp" in event)
        if status == 200 or (status is None and implied):
            self._assembler.notice("error-in-200", "The provider reported an error inside a successful HTTP response.")

    def _framing_notice(self, code: str, message: str) -> None:
        parts = self._assembler.parts
        place = (parts.event + 1, self._framer.line)
        if code == "bad-event":
            parts.report_damage(message, place)
        else:
            parts.notice(code, message, place)

    def _refuse(self, limit: LimitError) -> None:
        self.overflowed = True
        self._assembler.fail(Failure(f"Stopped reading: {limit}.", cause="reply"))

    def _not_a_reply(self) -> Failure:
        framer = self._framer
        if self._foreign_keys is not None:
            body = f"JSON of no known wire format (its keys: {', '.join(self._foreign_keys[:8]) or 'none'})"
        elif framer.stray_text:
            # Text with no HTTP status may be any file at all, with keys in it.
            body = failures.describe_text(framer.stray_text, may_quote=framer.status is not None)
        elif framer.streamed:
            body = "a stream with no events"
        else:
            body = "an empty body"
        if not self._bad_status:
            kind = "request-body" if "messages" in (self._foreign_keys or ()) else ""
            return Failure(f"This is no model response: it is {body}.", cause="foreign", kind=kind)
        if self._wire:
            return Failure(f"HTTP {framer.status}.")
        return Failure(f"HTTP {framer.status} with {body}.")
