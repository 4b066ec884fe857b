"""Read the token counts and the cost of a Chat Completions response, under each provider's names for them."""

from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.wires.common.decoder import total

_CACHE_READS = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens", "num_cached_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens")


def read_usage(usage: Json, assembler: Assembler) -> None:
    prompt = usage.get("prompt_tokens")
    output = usage.get("completion_tokens")
    reasoning = as_object(usage.get("completion_tokens_details")).get("reasoning_tokens")
    if reasoning is None:
        reasoning = usage.get("reasoning_tokens")
    if reasoning and usage.get("total_tokens") == total(prompt, output, reasoning):
        output = total(output, reasoning)  # xAI leaves reasoning out of completion_tokens
    assembler.usage(input_tokens=prompt, output_tokens=output, reasoning_tokens=reasoning)

    for counts in (as_object(usage.get("prompt_tokens_details")), usage):
        for name in _CACHE_READS:
            assembler.usage(cached_tokens=counts.get(name))
        for name in _CACHE_WRITES:
            assembler.usage(cache_write_tokens=counts.get(name))

    cost = usage.get("cost")
    if isinstance(cost, dict):
        cost = cost.get("total_cost")
    assembler.cost(cost)
    ticks = usage.get("cost_in_usd_ticks")  # xAI's unit: 10**10 ticks are one dollar
    if type(ticks) is int and ticks < 1e18:
        assembler.cost(ticks / 1e10)
