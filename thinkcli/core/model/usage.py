"""The cost of a reply in tokens, money and time. None means that a figure is not known."""

import math
from collections.abc import Iterable

from msgspec import Struct


class Usage(Struct, frozen=True, omit_defaults=True):
    """A reply's token counts and cost. On every wire, input includes the cache's, and output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    """The cost that the provider reports, or one worked out from a price in the settings."""
    cache_write_tokens: int | None = None


class Timing(Struct, frozen=True, omit_defaults=True):
    """The seconds until a reply's first token, spent on thinking, and in total."""

    first_token: float | None = None
    thinking: float | None = None
    total: float | None = None


def total_usage(usages: Iterable[Usage]) -> Usage:
    """Add up usages. A figure stays None only if every usage lacks it."""
    totals: dict[str, float] = {}
    for usage in usages:
        for name in Usage.__struct_fields__:
            value = getattr(usage, name)
            if value is not None:
                totals[name] = totals.get(name, 0) + value
    return Usage(**totals)  # type: ignore[arg-type]


def estimate_tokens(text: str) -> int:
    """Estimate the tokens in `text`. A token is about 3.7 bytes of UTF-8, in English and in Chinese."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return math.ceil(size / 3.7)
