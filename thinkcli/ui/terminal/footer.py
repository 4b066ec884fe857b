"""Write the line under a reply: its model, tokens, cost and speed."""

from msgspec.structs import replace

from thinkcli.core.model.usage import Usage
from thinkcli.ui.markdown.wrap import cell_len
from thinkcli.ui.plain.facts import usage_facts


def footer(model: str, usage: Usage, timings: list[str], width: int) -> str:
    """Join the facts about a reply. To fit `width`, the timings are left out first, then the details of the tokens."""
    counts = usage_facts(usage)
    without_cached = usage_facts(replace(usage, cached_tokens=None))
    totals_only = usage_facts(replace(usage, cached_tokens=None, reasoning_tokens=None))
    for facts in (counts + timings, counts + timings[:1], counts, without_cached, totals_only):
        line = " · ".join([model, *facts])
        if cell_len(line) <= width:
            return line
    return "\n".join([model, " · ".join(totals_only)]).rstrip()
