"""Stream the first call of a reply while it is written. Other calls, and all that follows it, wait for the end."""

from msgspec.structs import replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import ArgumentsDelta, CallBegun, Event, Extra
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.wires.common import places
from thinkcli.serve.arguments import ArgumentStream


class StreamedCall:
    """A call that is open at the client. Another block or item would close it, so later events are held."""

    def __init__(self, begun: CallBegun, schema: Json) -> None:
        self._index = begun.index
        self._arguments = ArgumentStream(schema)
        self.held: list[Event] = []

    def take(self, event: Event) -> list[Event]:
        """Return what the client can be given now of one more event of the reply."""
        if isinstance(event, ArgumentsDelta):
            text = self._arguments.feed(event.text) if event.index == self._index else ""
            return [ArgumentsDelta(self._index, text)] if text else []
        if isinstance(event, Extra) and event.place != places.WHOLE_EVENT:
            return [event]
        self.held.append(event)
        return []

    def finished(self, call: ToolCall) -> ToolCall:
        """Return the call in a form that continues what was sent. A cut call gets no more than that."""
        return replace(call, raw_arguments=self._arguments.sent if call.cut else self._arguments.completed(call))
