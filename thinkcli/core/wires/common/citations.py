"""Find the span of a citation in the text that a client is given."""

from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Cited
from thinkcli.core.model.reply import Citation


def locate(cited: Cited, text: str) -> Json:
    """Return `start_index` and `end_index` of the span, at its nearest occurrence. Empty if it is not in the text."""
    before = text.rfind(cited.span, 0, cited.start + len(cited.span))
    after = text.find(cited.span, cited.start)
    found = [start for start in (before, after) if start >= 0]
    if not cited.span or not found:
        return {}
    start = min(found, key=lambda position: abs(position - cited.start))
    return {"start_index": start, "end_index": start + len(cited.span)}


def url_citation(citation: Citation, span: Json) -> Json:
    """Write a web citation's fields as both of OpenAI's wires name them. Both require a span, even an empty one."""
    return {"url": citation.url, "title": citation.title or citation.url, "start_index": 0, "end_index": 0} | span
