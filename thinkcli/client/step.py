"""Run one model call for the command line, and keep the partial reply if it is interrupted."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress

from thinkcli.client.exchange import Exchange
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, Finish
from thinkcli.core.model.messages import Origin
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply

Show = Callable[[Event], None]


class Step:
    """One call to a model or an agent. A subclass supplies the events, and the caller runs `play` once."""

    origin: Origin | None = None
    notices: Sequence[Notice] = ()
    """Changes to the request, which are announced before the reply."""
    reply: Reply | None = None

    def events(self) -> Generator[Event, None, None]:
        """Make the call and yield its events, the last of which is a `Finish`."""
        raise NotImplementedError

    def cancel(self) -> list[Event]:
        """End the reply early, and return its closing events."""
        raise NotImplementedError

    def shown_request(self) -> Json | None:
        """The request as it may be shown to the user, without secrets."""
        return None

    def transcript(self) -> bytes:
        """The raw response, for a step that has no exchange to keep it."""
        return b""

    def play(self, show: Show) -> Reply:
        """Pass each event to `show`, and return the reply.

        After an interrupt or a failed write, the partial reply is kept in `reply` as cancelled, and the exception is
        raised again.
        """
        events = self.events()
        try:
            for event in events:
                if type(event) is Finish:
                    self.reply = event.reply
                show(event)
        except (KeyboardInterrupt, OSError):
            events.close()
            closing = [] if self.reply else self.cancel()
            if closing and isinstance(closing[-1], Finish):
                self.reply = closing[-1].reply
            with suppress(OSError):
                for event in closing:
                    show(event)
            raise
        assert self.reply
        return self.reply


class ProviderStep(Step):
    """A step that sends one exchange to a provider over HTTP."""

    def __init__(self, exchange: Exchange, linger: float = 0.0) -> None:
        self.exchange = exchange
        self.origin = exchange.translation.origin
        self.notices = exchange.translation.notices
        self._linger = linger

    def events(self) -> Generator[Event, None, None]:
        from thinkcli.client.fast_body import FastTransport
        from thinkcli.client.sync_driver import drive

        return drive(self.exchange, FastTransport(), self._linger)

    def cancel(self) -> list[Event]:
        return self.exchange.cancel()

    def shown_request(self) -> Json:
        return self.exchange.shown_request()
