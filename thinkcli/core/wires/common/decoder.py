"""The base class of the response readers. A provider may send anything, so a reader checks each type it relies on."""

from collections.abc import Container
from typing import Any, ClassVar

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, without
from thinkcli.core.model.events import Cited, Detail, Extra, Refusing
from thinkcli.core.reply.assembly import Assembler


class Decoder:
    """Reads the events of one response, streamed or whole, into an assembler."""

    wire: ClassVar[str] = ""

    def __init__(self, assembler: Assembler) -> None:
        self.assembler = assembler
        self.refusing = False
        self._spanless_urls: set[str | None] = set()
        self.keeps_details = assembler.keeps_details
        self.text = assembler.text
        self.calls = assembler.calls

    def decode(self, event: Json) -> None:
        """Read one parsed event of a stream, or one whole body."""
        raise NotImplementedError

    def close(self, framed: bool) -> None:
        """Give the assembler anything that was held until the end. `framed` is true if the body was a stream."""

    def add_detail(self, detail: Detail) -> None:
        if self.keeps_details:
            self.assembler.parts.events.append(detail)

    def pass_on(self, place: str, source: Json, consumed: Container[str] = ()) -> None:
        """Hand this wire's encoder the fields of `source` that the reader has not `consumed`."""
        if self.keeps_details:
            fields = without(source, consumed)
            if fields:
                self.add_detail(Extra(self.wire, place, fields))

    def cite_without_span(self, url: Any, title: Any) -> None:
        """Record a source of the whole answer. Some providers repeat their sources in every event."""
        citation = self.assembler.cite(url, title)
        if citation.url not in self._spanless_urls:
            self._spanless_urls.add(citation.url)
            self.add_detail(Cited(citation, "", 0, "", {}))

    def set_refusing(self, active: bool) -> None:
        """Say whether the text that follows is the model's refusal, which makes the reply count as filtered."""
        if active != self.refusing:
            self.refusing = active
            self.text.end_text()
            self.add_detail(Refusing(active))
        if active:
            self.assembler.finish("content_filter", {"content_filter": "filtered"})

    def expect_object(self, value: Any) -> Json:
        """Return `value` if it is an object, and otherwise an empty one. A non-empty wrong value is reported."""
        if isinstance(value, dict):
            return value
        if value:
            self.assembler.parts.report_damage(f"Expected an object, and found {str(value)[:60]}")
        return {}

    def expect_objects(self, value: Any) -> list[Json]:
        """Return the objects in a list, and report any other item but null. A lone object counts as a list."""
        if not value:
            return []
        items = value if isinstance(value, list) else [value]
        found = [item for item in items if isinstance(item, dict)]
        if len(found) < len(items) - items.count(None):
            self.assembler.parts.report_damage(f"Expected a list of objects, and found {str(value)[:60]}")
        return found

    def report_unknown_field(self, name: str, value: Any) -> None:
        """Add a notice that text came in a field that the reader does not know."""
        if value:
            message = f"Text came in '{name[:60]}', which is no known field: {str(value)[:60]!r}"
            self.assembler.notice("unknown-field", message)


def arguments_text(arguments: Any) -> str | None:
    """Return a call's arguments as JSON text, whether they came as text or already parsed."""
    if arguments is None or isinstance(arguments, str):
        return arguments
    return jsontext.dumps(arguments)


def total(*counts: Any) -> int | None:
    """Add up the token counts that are given. Return None if none is."""
    known = [count for count in map(jsontext.as_count, counts) if count is not None]
    return sum(known) if known else None


def span_of(citation: Json) -> slice:
    """Return the span that a citation of OpenAI's wires gives. It is empty if the citation has none."""
    return slice(jsontext.as_count(citation.get("start_index")) or 0, jsontext.as_count(citation.get("end_index")) or 0)
