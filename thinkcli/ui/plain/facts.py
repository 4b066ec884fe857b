"""Format token counts, time and cost as short phrases."""

from collections.abc import Sequence

from thinkcli.core.model.messages import Message
from thinkcli.core.model.usage import Usage, total_usage


def usage_facts(usage: Usage) -> list[str]:
    """Describe the input tokens, output tokens and cost, each only if it is known."""
    facts = []
    if usage.input_tokens is not None:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        facts.append(f"{usage.input_tokens:,} in{cached}")
    if usage.output_tokens is not None:
        reasoning = f" ({usage.reasoning_tokens:,} reasoning)" if usage.reasoning_tokens else ""
        facts.append(f"{usage.output_tokens:,} out{reasoning}")
    if usage.cost is not None:
        facts.append(money(usage.cost))
    return facts


def money(amount: float) -> str:
    """Format dollars, with enough decimals for a small amount to keep two significant digits."""
    decimals = 2
    while 0 < amount < 10 ** (1 - decimals) and decimals < 8:
        decimals += 1
    return f"${amount:,.{decimals}f}"


def totals(messages: Sequence[Message], replaced: Sequence[Message]) -> str:
    """Sum up a conversation in one line. The `replaced` messages, of retried and undone turns, were paid for too."""
    turns = sum(message.role == "user" for message in messages)
    messages = [*messages, *replaced]
    usages = [message.usage for message in messages if message.usage]
    facts = [f"{turns} turn{'' if turns == 1 else 's'}", *usage_facts(total_usage(usages))]
    priced = [usage.cost is not None for usage in usages if usage.output_tokens]
    if any(priced) and not all(priced):
        facts[-1] += " for the turns that have a price"
    seconds = sum(message.timing.total or 0 for message in messages if message.timing)
    if seconds:
        facts.append(f"{seconds:.1f} s")
    return " · ".join(facts)
