"""The base of every response reader. A reader checks each type that it relies on, as a provider may send anything."""

from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.reply.assembly import Assembler


class Decoder:
    """Reads the events of one response, streamed or whole, into an assembler."""

    def __init__(self, assembler: Assembler) -> None:
        self.assembler = assembler
        self.text = assembler.text
        self.calls = assembler.calls

    def decode(self, event: Json) -> None:
        raise NotImplementedError

    def close(self, framed: bool) -> None:
        """Hand over anything that is only complete at the end. `framed` says that the body was a stream of events."""

    def expect_object(self, value: Any) -> Json:
        """What should be an object."""
        if isinstance(value, dict):
            return value
        if value:
            self.assembler.parts.report_damage(f"Expected an object, and found {str(value)[:60]}")
        return {}

    def expect_objects(self, value: Any) -> list[Json]:
        """The objects in what should be a list of them."""
        if not value:
            return []
        items = value if isinstance(value, list) else [value]
        found = [item for item in items if isinstance(item, dict)]
        if len(found) < len(items) - items.count(None):
            self.assembler.parts.report_damage(f"Expected a list of objects, and found {str(value)[:60]}")
        return found

    def report_unknown_field(self, name: str, value: Any) -> None:
        if value:
            message = f"Text came in '{name[:60]}', which is no known field: {str(value)[:60]!r}"
            self.assembler.notice("unknown-field", message)


def arguments_text(arguments: Any) -> str | None:
    if arguments is None or isinstance(arguments, str):
        return arguments
    return jsontext.dumps(arguments)


def total(*counts: Any) -> int | None:
    known = [count for count in map(jsontext.as_count, counts) if count is not None]
    return sum(known) if known else None
