"""Find the calls that thinkcli can read, but whose shape breaks a plain Chat Completions client."""

from collections.abc import Sequence

from thinkcli.core.jsontext import Json, as_count, as_list, as_object
from thinkcli.core.model.rules import CALL_INDEX_MISSING


def shape_faults(events: Sequence[Json], quirks: Sequence[str]) -> list[str]:
    """Return one sentence for each kind of fault in the calls of a response."""
    whole = _calls_in(events, "message")
    fragments = _calls_in(events, "delta")
    faults = []

    arguments = [as_object(call.get("function")).get("arguments") for call in whole + fragments]
    if any(not isinstance(value, str | None) for value in arguments):
        faults.append("A call's function.arguments is not a string, so a client cannot parse it as JSON text.")

    indexes = {_index_of(fragment) for fragment in fragments}
    if None in indexes and CALL_INDEX_MISSING not in quirks:
        faults.append("A streamed call has no index, which clients need to join its pieces.")

    with_type = {_index_of(fragment) for fragment in fragments if fragment.get("type")}  # one piece of each is enough
    if indexes != with_type or any(not call.get("type") for call in whole):
        faults.append("A call has no type, which clients need to tell that it calls a function.")
    return faults


def _calls_in(events: Sequence[Json], place: str) -> list[Json]:
    """Return the entries of `tool_calls` in each `message` or each `delta`, without the empty ones."""
    calls: list[Json] = []
    for event in events:
        for choice in as_list(event.get("choices")):
            message = as_object(as_object(choice).get(place))
            calls += map(as_object, as_list(message.get("tool_calls")))
    return [call for call in calls if not _is_empty(call)]


def _is_empty(call: Json) -> bool:
    return not (call.get("id") or call.get("custom") or any(as_object(call.get("function")).values()))


def _index_of(fragment: Json) -> int | None:
    return as_count(fragment.get("index"))
