"""Format token counts, time and cost as short phrases."""

from collections.abc import Sequence

from thinkcli.core.model.messages import Message
from thinkcli.core.model.usage import Usage, describe_cost, total_usage


def usage_facts(usage: Usage) -> list[str]:
    """Describe the input tokens, output tokens and cost, each only if it is known."""
    facts = []
    if usage.input_tokens is not None:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        facts.append(f"{usage.input_tokens:,} in{cached}")
    if usage.output_tokens is not None:
        reasoning = f" ({usage.reasoning_tokens:,} reasoning)" if usage.reasoning_tokens else ""
        facts.append(f"{usage.output_tokens:,} out{reasoning}")
    cost = describe_cost(usage)
    return [*facts, cost] if cost else facts


def totals(messages: Sequence[Message], replaced: Sequence[Message]) -> str:
    """Sum up a conversation in one line. The `replaced` messages, of retried and undone turns, were paid for too."""
    turns = sum(message.role == "user" for message in messages)
    messages = [*messages, *replaced]
    usages = [message.usage for message in messages if message.usage]
    facts = [f"{turns} turn{'' if turns == 1 else 's'}", *usage_facts(total_usage(usages))]
    priced = [bool(describe_cost(usage)) for usage in usages if usage.output_tokens]
    if any(priced) and not all(priced):
        facts[-1] += " for the turns that have a price"
    seconds = sum(message.timing.total or 0 for message in messages if message.timing)
    if seconds:
        facts.append(f"{seconds:.1f} s")
    return " · ".join(facts)
