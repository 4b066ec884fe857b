"""Write other wires' citations on this one, where a citation's span is the whole text block that holds it."""

from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.model.events import Cited
from thinkcli.core.wires.common.citations import locate


def web_citation(cited: Cited) -> Json:
    """Write a citation of a web page. Only Anthropic can make its `encrypted_index`, so that is empty."""
    source = {"url": cited.citation.url, "title": cited.citation.title}
    return {"type": "web_search_result_location", **source, "cited_text": cited.span, "encrypted_index": ""}


def remove_converted(block: Json) -> None:
    """Remove the citations that `web_citation` wrote from a block that a client sends back. Anthropic refuses them."""
    given = as_list(block.pop("citations"))
    kept = [citation for citation in given if as_object(citation).get("encrypted_index") != ""]
    if kept:
        block["citations"] = kept


def split_at_spans(block: Json, all_cited: list[Cited]) -> list[Json]:
    """Cut a text block into blocks, so that each citation is on its own span. Overlapping spans share a block."""
    text = block.get("text", "")
    located = [(locate(cited, text), cited) for cited in all_cited]
    if not located or not all(span for span, _ in located):
        return [block]

    blocks: list[Json] = []
    position = 0
    for span, cited in sorted(located, key=lambda pair: pair[0]["start_index"]):
        start = span["start_index"]
        if start > position:
            blocks.append({"type": "text", "text": text[position:start]})
        if start >= position:
            blocks.append({"type": "text", "text": "", "citations": []})
        blocks[-1]["text"] += text[max(start, position) : span["end_index"]]
        blocks[-1]["citations"].append(web_citation(cited))
        position = max(position, span["end_index"])
    if text[position:]:
        blocks.append({"type": "text", "text": text[position:]})
    return blocks
