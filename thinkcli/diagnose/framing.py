"""Compare our lenient reading of a stream with a standard SSE client's, which httpx-sse stands for."""

import json
import re
from itertools import zip_longest
from typing import Any

from thinkcli.core.limits import LimitError
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.frames import Framer

# An event with one line of data, or a comment. Every client reads these alike, so they need no comparison.
_PLAIN_EVENT = r"(?:(?:event: [\w.]+\n)?data: (?:\{[^\n\r]*\} *|\[DONE\])\n\n|:[^\n\r]*\n\n)"
_SEVERAL_ON_A_LINE = r"\} *(?:data:|\{)"
_NO_EVENT = object()


def framing_notices(body: str, content_type: str = "text/event-stream") -> list[Notice]:
    """Return a notice if a standard SSE client would refuse the stream, or read other events from it."""
    is_event_stream = "text/event-stream" in content_type
    if is_event_stream and _has_only_plain_events(body):
        return []
    ours, streamed = our_events(body)
    if not streamed:
        return []
    if not is_event_stream:
        problem = f"The stream came as {content_type or 'no type'}, and a standard SSE client refuses that."
        return [Notice("framing-nonstandard", problem)]

    theirs = _standard_events(body)
    for number, (own, standard) in enumerate(zip_longest(ours, theirs, fillvalue=_NO_EVENT), 1):
        if repr(own) != repr(standard):  # by their text, since NaN is not equal to itself
            readable = sum(not isinstance(event, str) for event in theirs)
            problem = f"A standard SSE client reads {readable:,} of the {len(ours):,} events, and differs from here on."
            return [Notice("framing-nonstandard", problem, event=number)]
    return []


def _has_only_plain_events(body: str) -> bool:
    return bool(re.fullmatch(f"{_PLAIN_EVENT}*+", body)) and not re.search(_SEVERAL_ON_A_LINE, body)


def our_events(body: str) -> tuple[list[Any], bool]:
    """Return the events that our framer reads, and whether the body is a stream of server-sent events."""
    events: list[Any] = []
    framer = Framer(events.append, lambda code, message: None)
    try:
        framer.feed(body)
        framer.close()
    except LimitError:
        return [], False
    return events, framer.streamed


def _standard_events(body: str) -> list[Any]:
    """Return the events that httpx-sse reads: each one's JSON, or its text if that does not parse."""
    import httpx
    from httpx_sse import EventSource

    content = body.encode(errors="surrogateescape")
    response = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=content)
    events = []
    for event in EventSource(response).iter_sse():
        if event.data.strip() not in ("", "[DONE]"):
            try:
                events.append(json.loads(event.data))
            except (ValueError, RecursionError):
                events.append(event.data)
    return events
