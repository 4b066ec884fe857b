"""The one pipeline from a response body to events. Chat, replay, probe and the library all run it."""

from collections.abc import Iterable, Mapping
from typing import Any

from thinkcli.core import wires
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_REPLY, MIB, LimitError
from thinkcli.core.model.events import Event, Failure, Finish, Reply
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply import failures
from thinkcli.core.reply.assembly import Assembler, SplitOptions
from thinkcli.core.reply.frames import Framer


class Splitter:
    """Splits one response, on any wire. Feed it chunks from any client, then close it."""

    assembler = Assembler

    def __init__(
        self, options: SplitOptions | None = None, *, status: int | None = None, notices: Iterable[Notice] = ()
    ) -> None:
        self._framer = Framer(self._document, self._framing_notice)
        self._reply = self.assembler(options or SplitOptions(), lambda: self._framer.line)
        self._reply.parts.notices.extend(notices)
        self._decoder: wires.Decoder | None = None
        self._wire: str | None = None
        self._foreign_keys: list[str] | None = None
        self.overflowed = False
        """A limit was passed, and further input is ignored."""
        self._finished: Reply | None = None
        self._framer.status = status

    def feed(self, chunk: bytes | str | Mapping[str, Any]) -> list[Event]:
        """Take a piece of the body, cut anywhere, or one event that the client has already parsed."""
        if not (self.overflowed or self._finished):
            try:
                if isinstance(chunk, (bytes, str)):
                    self._framer.feed(chunk)
                else:
                    self._document(dict(chunk))
            except LimitError as limit:
                self._refuse(limit)
        parts = self._reply.parts
        events, parts.events = parts.events, []
        return events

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
            self._reply.fail(failure)
        elif not cancelled and (self._bad_status or not (self._wire or cut)):
            self._reply.fail(self._not_a_reply())
        self._reply.text.end()
        if self._decoder:
            self._decoder.close()
        self._reply.close(self._wire, cancelled, cut)
        events, self._reply.parts.events = self._reply.parts.events, []
        assert isinstance(events[-1], Finish)
        self._finished = events[-1].reply
        return events

    @property
    def reply(self) -> Reply:
        """The whole reply. Asking for it closes the splitter."""
        self.close()
        assert self._finished
        return self._finished

    @property
    def done(self) -> bool:
        """The body has said that nothing more will come."""
        return self._framer.done or self._reply.ended

    @property
    def has_output(self) -> bool:
        return self._reply.parts.size > 0

    @property
    def progress(self) -> tuple[int, int]:
        """Changes when content arrives, or a good part of a long event; keep-alives leave it alone."""
        return self._reply.parts.size, self._framer.unparsed >> 12

    @property
    def _bad_status(self) -> bool:
        return (self._framer.status or 0) >= 300

    def _document(self, event: Any) -> None:
        if type(event) is not dict:
            self._unwrap(event)
            return
        reply = self._reply
        reply.parts.event += 1
        if decoder := self._decoder or self._choose_wire(event):
            try:
                decoder.decode(event)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                reply.notice("bad-event", f"An event has a field of the wrong type ({error}).")
            if reply.parts.size > MAX_REPLY:
                raise LimitError(f"the reply is larger than {MAX_REPLY // MIB} MiB")
        if failure := failures.find(event, marked=self._framer.event_name == "error"):
            reply.fail(failure)
        elif not decoder:
            self._foreign_keys = self._foreign_keys or list(event)
            if self._bad_status:
                reply.fail(failures.read(event))
        if reply.failure and not reply.wordless:
            self._check_status(event)

    def _unwrap(self, value: Any) -> None:
        if isinstance(value, list):
            for item in value:
                self._document(item)
        elif self._framer.event_name == "error":
            self._document({"error": value})
        else:
            self._framing_notice("bad-event", f"An event is not a JSON object: {str(value)[:60]!r}")

    def _choose_wire(self, event: Json) -> wires.Decoder | None:
        self._wire = wires.recognise(event)
        if self._wire:
            self._decoder = wires.decoder(self._wire, self._reply)
        return self._decoder

    def _check_status(self, event: Json) -> None:
        status = self._framer.status
        implied = self._wire != "acp" and (self._framer.streamed or self._wire or "base_resp" in event)
        if status == 200 or (status is None and implied):
            self._reply.notice("error-in-200", "The host reported an error inside a successful HTTP response.")

    def _framing_notice(self, code: str, message: str) -> None:
        self._reply.notice(code, message, (self._reply.parts.event + 1, self._framer.line))

    def _refuse(self, limit: LimitError) -> None:
        self.overflowed = True
        self._reply.fail(Failure(f"Stopped reading: {limit}."))

    def _not_a_reply(self) -> Failure:
        framer = self._framer
        if self._foreign_keys is not None:
            body = f"JSON of no known wire format (its keys: {', '.join(self._foreign_keys[:8]) or 'none'})"
        elif framer.stray_text:
            body = failures.describe_text(framer.stray_text)
        else:
            body = "a stream with no events" if framer.streamed else "an empty body"
        if self._bad_status:
            return Failure(f"HTTP {framer.status}{'' if self._wire else f' with {body}'}.")
        return Failure(f"This is no model response: it is {body}.", cause="foreign")
