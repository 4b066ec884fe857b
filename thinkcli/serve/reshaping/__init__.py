"""Turn a saved stream into a whole body, or a whole body into a stream, on the same wire and with no repair."""

from collections.abc import Callable
from typing import Any, NamedTuple

from thinkcli.core import jsontext, wires
from thinkcli.core.jsontext import Json
from thinkcli.core.reply.frames import Framer
from thinkcli.serve.reshaping import anthropic, chat, responses


class _Shapes(NamedTuple):
    """How one wire's replies change their shape, and how its streams are framed."""

    whole_of: Callable[[list[Json]], Json]
    events_of: Callable[[Json], list[Json]]
    names_events: bool
    ending: bytes = b""


_SHAPES: dict[str | None, _Shapes] = {
    wires.CHAT.name: _Shapes(chat.whole_of, chat.events_of, names_events=False, ending=b"data: [DONE]\n\n"),
    wires.ANTHROPIC.name: _Shapes(anthropic.whole_of, anthropic.events_of, names_events=True),
    wires.RESPONSES.name: _Shapes(responses.whole_of, responses.events_of, names_events=True),
}
_ONLY_AN_ERROR = _Shapes(lambda events: events[-1], lambda whole: [whole], names_events=False)


def reshaped(body: bytes, status: int, wire: str | None, stream: bool) -> bytes:
    """Return a response's body in the shape that was asked for. One that has that shape already is not touched."""
    documents: list[Any] = []
    framer = Framer(documents.append, lambda code, message: None)
    framer.feed(body)
    framer.close()
    events = [document for document in documents if isinstance(document, dict)]
    if not events:
        return body
    shapes = _SHAPES.get(wire, _ONLY_AN_ERROR)
    is_stream = framer.streamed or len(events) > 1
    if is_stream and not stream:
        return jsontext.encode(shapes.whole_of(events))
    if stream and not is_stream and status < 300:  # providers refuse a streamed request with a whole body too
        return b"".join(_framed(event, shapes.names_events) for event in shapes.events_of(events[0])) + shapes.ending
    return body


def _framed(event: Json, named: bool) -> bytes:
    name = f"event: {event['type']}\n" if named else ""
    return name.encode() + b"data: " + jsontext.encode(event) + b"\n\n"
