"""The one pipeline from a response body to events. Chat, serve, replay, probe and the library all run it.

No response can make it raise: whatever is wrong with one becomes a notice, or the reply's failure. An exception from
here is therefore a wrong call, or a bug of ours.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from msgspec import Struct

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

_WRAPPER_KEYS = ("data", "result", "response", "chunk")
"""Keys under which gateways and SDK helpers wrap an event."""


class SdkObject(Protocol):
    """An event or a response of an official SDK."""

    def model_dump(self) -> Any: ...


Chunk = bytes | bytearray | memoryview | str | Mapping[str, Any] | SdkObject


class ReplyState(Struct, frozen=True):
    """A snapshot of how far a splitter has come with its current reply."""

    wire: ResponseFormat | None
    has_output: bool
    finished: bool
    """The reply has a finish reason, or its body has said that nothing more will come."""
    whole: bool
    """The reply came as one whole document."""
    saw_done: bool
    """The stream's closing `[DONE]` has been read."""
    server_sent_events: bool
    status_lines: int
    """How many HTTP status lines the input has had so far."""


class Splitter:
    """Splits one response, on any wire. Feed it chunks from any client, then close it.

    `status` is the response's HTTP status, and `notices` are earlier ones that the reply should carry.

    `begins_another` is for input that may hold several replies. It is called before each event is read. If it returns
    true, the current reply ends with its `Finish`, and the event starts a new one.
    """

    assembler = Assembler
    """The class that builds each reply. A subclass may name another."""
    takes_bare_lines = False
    """Whether to guess that a chunk is a line without its end. Only the library's subclass does."""

    def __init__(
        self,
        options: SplitOptions | None = None,
        *,
        status: int | None = None,
        notices: Iterable[Notice] = (),
        begins_another: Callable[[Json, ReplyState], bool] | None = None,
    ) -> None:
        self._options = options or SplitOptions()
        self._framer = Framer(self._read_document, self._framing_notice, self.takes_bare_lines)
        self._framer.status = status
        self._begins_another = begins_another
        self._status_at_last_event = status
        self._idle_size = 0
        self._idle_since_line = 0
        self.overflowed = False
        """A limit was passed, and further input is ignored."""
        self._finished: Reply | None = None
        self._begin_reply()
        self._assembler.parts.notices.extend(notices)

    def feed(self, chunk: Chunk) -> list[Event]:
        """Take a piece of the body, cut anywhere, or a parsed event, or with `takes_bare_lines` a line."""
        if self._finished:
            raise UsageError("This splitter is closed, by close() or by reading its reply, so it takes no more input.")
        if not self.overflowed:
            try:
                if isinstance(chunk, (bytes, str)):
                    self._feed_text(chunk)
                else:
                    self._feed_object(chunk)
            except LimitError as limit:
                self._stop_at_limit(limit)
        return self._take_events()

    def close(self, *, cancelled: bool = False, cut: str = "", failure: Failure | None = None) -> list[Event]:
        """End the reply, and return the remaining events, with `Finish` last.

        `cut` says why the body ended early. `failure` makes the reply fail, whatever its finish reason.
        """
        if self._finished:
            return []
        try:
            if not (self.overflowed or cancelled):
                self._framer.close()
        except LimitError as limit:
            self._stop_at_limit(limit)
        if failure:
            self._assembler.fail(failure)
        self._end_reply(self._framer.status, cancelled, cut)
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
        """Whether the body has said that nothing more will come."""
        return self._framer.done or self._assembler.ended

    @property
    def has_output(self) -> bool:
        """Whether any content of the reply has arrived."""
        return self._assembler.parts.size > 0

    @property
    def progress(self) -> tuple[int, int]:
        """A value that changes when content arrives, or another 4 KiB of a long event. Keep-alives do not count."""
        return self._assembler.parts.size, self._framer.unparsed >> 12

    @property
    def thoughts(self) -> int:
        """A count that changes when reasoning arrives."""
        return self._assembler.parts.thoughts

    # Input

    def _feed_text(self, chunk: bytes | str) -> None:
        """Pass text to the framer. Raise LimitError if too much has come without adding to the reply."""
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
            self._read_document(jsontext.from_python(chunk))
        else:
            raise WrongTypeError(f"Expected bytes, text, a dict or an SDK's event, and got {type(chunk).__name__}.")

    def _take_events(self) -> list[Event]:
        parts = self._assembler.parts
        events = parts.events
        parts.events = []
        return events

    # The start and end of a reply

    def _begin_reply(self) -> None:
        self._assembler = self.assembler(self._options, lambda: self._framer.line)
        self._decoder: Decoder | None = None
        self._wire: ResponseFormat | None = None
        self._wrapper_key = ""
        self._foreign_keys: list[str] | None = None  # of the first JSON object that belongs to no wire

    def _end_reply(self, status: int | None, cancelled: bool = False, cut: str = "") -> None:
        assembler = self._assembler
        framer = self._framer
        unrecognised = self._wire is None and not cut
        if not cancelled and (unrecognised or _is_error_status(status)):
            assembler.fail(self._not_a_reply(status))
        if self._decoder:
            fed_parsed_events = framer.lines_read == 0
            try:
                self._decoder.close(framed=framer.streamed or fed_parsed_events)
            except LimitError as limit:
                self._stop_at_limit(limit)
        wire_name = self._wire.name if self._wire else None
        assembler.close(wire_name, cancelled=cancelled, cut=cut, saw_done=framer.done, status=status)

    def _begin_next_reply(self) -> None:
        """End the current reply and start another. Events that have not been taken yet are kept."""
        # The framer may already have read the next response's status line.
        self._end_reply(self._status_at_last_event)
        events = self._take_events()
        self._framer.done = False
        self._begin_reply()
        self._assembler.parts.events = events

    def _state(self) -> ReplyState:
        assembler = self._assembler
        framer = self._framer
        return ReplyState(
            wire=self._wire,
            has_output=self.has_output,
            finished=self.done or assembler.finish_reason is not None,
            whole=assembler.whole,
            saw_done=framer.done,
            server_sent_events=framer.streamed,
            status_lines=framer.status_lines,
        )

    # Events

    def _read_document(self, event: Any) -> None:
        """Read one JSON document of the body: decode it on the reply's wire, and look for an error in it."""
        if type(event) is not dict:
            self._read_non_object(event)
            return
        if self._begins_another is not None:
            if self._begins_another(event, self._state()):
                self._begin_next_reply()
            self._status_at_last_event = self._framer.status

        assembler = self._assembler
        assembler.parts.event += 1
        if self._decoder is None:
            self._choose_wire(event)
        if self._wrapper_key:
            event = as_object(event.get(self._wrapper_key)) or event
        if self._decoder:
            self._decoder.decode(event)
            if assembler.parts.size > MAX_REPLY:
                raise LimitError(f"the reply is larger than {MAX_REPLY // MIB} MiB")

        failure = failures.find(event, marked=self._framer.event_name == "error")
        if failure:
            assembler.fail(failure)
        elif not self._decoder:
            self._foreign_keys = self._foreign_keys or list(event)
            if _is_error_status(self._framer.status):
                assembler.fail(failures.read(event))
        if assembler.failure and not assembler.has_only_finish_reason and self._came_as_success(event):
            assembler.notice("error-in-200", "The provider reported an error inside a successful HTTP response.")

    def _read_non_object(self, value: Any) -> None:
        if isinstance(value, list):
            for item in value:
                self._read_document(item)
        elif self._framer.event_name == "error":
            self._read_document({"error": value})
        elif not is_keep_alive(jsontext.dumps(value), self._framer.event_name):
            self._framing_notice("bad-event", "An event is not a JSON object.")

    def _choose_wire(self, event: Json) -> None:
        """Recognise the wire from an event, or from the event that it wraps, and make the wire's decoder."""
        self._wire = wires.of_response(event)
        for key in _WRAPPER_KEYS:
            if self._wire is None and isinstance(event.get(key), dict):
                self._wire = wires.of_response(event[key])
                self._wrapper_key = key if self._wire else ""
        if self._wire:
            self._decoder = self._wire.decoder(self._assembler)

    def _framing_notice(self, code: str, message: str) -> None:
        parts = self._assembler.parts
        place = (parts.event + 1, self._framer.line)
        if code == "bad-event":
            parts.report_damage(message, place)
        else:
            parts.notice(code, message, place)

    # Failures

    def _came_as_success(self, event: Json) -> bool:
        """Whether the response had HTTP status 200. If the status is unknown, the shape of the body decides."""
        if self._framer.status is not None:
            return self._framer.status == 200
        if self._wire:
            return self._wire.path_pattern is not None  # a wire with no path does not use HTTP
        return self._framer.streamed or "base_resp" in event  # MiniMax reports errors there, with status 200

    def _stop_at_limit(self, limit: LimitError) -> None:
        self.overflowed = True
        self._assembler.fail(Failure(f"Stopped reading: {limit}.", cause="reply"))

    def _not_a_reply(self, status: int | None) -> Failure:
        """Make the failure for a response that has an error status, or whose body is on no known wire."""
        body = self._describe_body(status)
        if not _is_error_status(status):
            kind = "other-json" if self._foreign_keys is not None else ""
            if "messages" in (self._foreign_keys or ()):
                kind = "request-body"
            return Failure(f"This is no model response: it is {body}.", cause="foreign", kind=kind)
        if self._wire:
            return Failure(f"HTTP {status}.")
        return Failure(f"HTTP {status} with {body}.")

    def _describe_body(self, status: int | None) -> str:
        if self._foreign_keys is not None:
            keys = ", ".join(self._foreign_keys[:8]) or "none"
            return f"JSON of no known wire format (its keys: {keys})"
        if self._framer.stray_text:
            # Text with no HTTP status may be any file at all, with API keys in it.
            return failures.describe_text(self._framer.stray_text, may_quote=status is not None)
        if self._framer.streamed:
            return "a stream with no events"
        return "an empty body"


def _is_error_status(status: int | None) -> bool:
    return status is not None and status >= 300
