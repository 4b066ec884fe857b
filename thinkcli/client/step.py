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
    """`play` it once."""

    origin: Origin | None = None
    notices: Sequence[Notice] = ()
    """Changes to the request, which are announced before the reply."""
    reply: Reply | None = None

    def events(self) -> Generator[Event, None, None]:
        raise NotImplementedError

    def cancel(self) -> list[Event]:
        """The closing events of a reply that ends where it stands."""
        raise NotImplementedError

    def shown_request(self) -> Json | None:
        return None

    def transcript(self) -> bytes:
        """The raw response, for a turn that has no exchange to keep it."""
        return b""

    def play(self, show: Show) -> Reply:
        """On an interrupt, or an output that cannot be written, the reply ends as cancelled and `reply` keeps it."""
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
