"""The status line under the prompt."""

from typing import NamedTuple

from thinkcli.conversation import history
from thinkcli.conversation.conversation import Conversation
from thinkcli.core.model.usage import describe_cost, total_usage
from thinkcli.core.request.size import tokens_in_message
from thinkcli.store.attachments import Attachment
from thinkcli.ui.markdown.wrap import cell_len, hard_breaks
from thinkcli.ui.plain.output import inert
from thinkcli.ui.plain.reports import count_of

_SHORTEST_MODEL = 10  # columns


class Fact(NamedTuple):
    """One item of the status line, with a shorter form for a narrow terminal. An empty form is not shown."""

    full: str
    short: str


def facts_of(conversation: Conversation, pending: list[Attachment]) -> list[Fact]:
    """Collect the items of the status line. The model comes first."""
    setup = conversation.setup
    speaker = conversation.speaker
    facts = [Fact(speaker, speaker if conversation.agent else conversation.target.model)]
    facts.append(
        Fact(
            str(setup.intent),
            str(setup.intent).replace("thinking", "think").replace("effort ", "") if setup.intent else "",
        )
    )
    if setup.request.sampling.temperature is not None:
        facts.append(Fact(f"temperature {setup.request.sampling.temperature:g}", ""))
    if setup.preset:
        facts.append(Fact(f"preset {setup.preset.name}", setup.preset.name))
    elif setup.system:
        facts.append(Fact("system prompt", "sys"))
    if pending:
        count = count_of(len(pending), "file")
        facts.append(Fact(pending[0].path.name if len(pending) == 1 else count, count))
    if conversation.messages and not conversation.agent:
        facts.append(_context_used(conversation))
    paid_for = [*conversation.messages, *conversation.session.replaced_messages]
    cost = describe_cost(total_usage(message.usage for message in paid_for if message.usage))
    return [*facts, Fact(cost, cost)]


def fitted(facts: list[Fact], width: int) -> str:
    """Join the facts in one line. Until it fits, shorten each fact, then cut the model's name, then drop the last."""
    items = [fact.full for fact in facts]
    for position, fact in enumerate(facts):
        if cell_len(_joined(items)) > width:
            items[position] = fact.short
    model, *others = items
    while others and cell_len(_joined([model[:_SHORTEST_MODEL], *others])) > width:
        others.pop()
    excess = cell_len(_joined([model, *others])) - width
    return _joined([one_line(model, cell_len(model) - max(excess, 0)), *others])


def one_line(text: str, width: int) -> str:
    """Put text on one line of at most `width` columns, with an ellipsis if it is cut."""
    line = " ".join(inert(text[: width * 4]).split())
    if cell_len(line) <= width:
        return line
    end = hard_breaks(line, max(width - 1, 2))[0]
    return f"{line[:end]}…"


def estimated_tokens(conversation: Conversation) -> int:
    """Estimate the size of the history that the model is sent."""
    return sum(map(tokens_in_message, history.context(conversation.messages, conversation.setup.system)))


def _context_used(conversation: Conversation) -> Fact:
    """Describe the history's size, from the provider's count if the last message is a reply that has one."""
    last = conversation.messages[-1]
    if last.role == "assistant" and last.usage and last.usage.input_tokens:
        tokens = last.usage.input_tokens + (last.usage.output_tokens or 0)
    else:
        tokens = estimated_tokens(conversation)
    window = conversation.target.rules.context_window
    if not window:
        return Fact(count_of(tokens, "token"), "")
    share = "<1%" if tokens * 100 < window else f"{tokens / window:.0%}"
    return Fact(f"context {share}", share)


def _joined(items: list[str]) -> str:
    return inert(" · ".join(filter(None, items)))
