"""The cost of a reply in tokens, money and time. None means that a figure is not known."""

import math
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict


class Usage(Struct, frozen=True, omit_defaults=True):
    """A reply's token counts and cost. On every wire, input includes the cache's, and output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    """The cost that the provider reports, or one worked out from a price in the settings."""
    cache_write_tokens: int | None = None
    estimated_cost: dict[str, float] | None = None
    """The cost at list prices, by currency, where `cost` is not known."""


class Timing(Struct, frozen=True, omit_defaults=True):
    """The seconds until a reply's first token, spent on thinking, and in total."""

    first_token: float | None = None
    thinking: float | None = None
    total: float | None = None


def total_usage(usages: Iterable[Usage]) -> Usage:
    """Add up usages. A figure stays None only if every usage lacks it."""
    totals: dict[str, Any] = {}
    estimates: dict[str, float] = {}
    for usage in usages:
        for currency, amount in (usage.estimated_cost or {}).items():
            estimates[currency] = estimates.get(currency, 0) + amount
        for name, value in asdict(usage).items():
            if isinstance(value, int | float):
                totals[name] = totals.get(name, 0) + value
    return Usage(**totals, estimated_cost=estimates or None)


def describe_cost(usage: Usage) -> str:
    """Write a usage's cost, with a tilde before each estimate. It is empty if no cost is known."""
    amounts = [] if usage.cost is None else [money(usage.cost)]
    amounts += [f"~{money(amount, currency)}" for currency, amount in (usage.estimated_cost or {}).items()]
    return " + ".join(amounts)


def money(amount: float, currency: str = "USD") -> str:
    """Format an amount, with enough decimals for a small one to keep two significant digits."""
    decimals = 2
    while 0 < amount < 10 ** (1 - decimals) and decimals < 8:
        decimals += 1
    number = f"{amount:,.{decimals}f}"
    return f"${number}" if currency == "USD" else f"{number} {currency}"


def estimate_tokens(text: str) -> int:
    """Estimate the tokens in `text`. A token is about 3.7 bytes of UTF-8, in English and in Chinese."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return math.ceil(size / 3.7)
