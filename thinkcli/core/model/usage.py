"""What a reply cost, in tokens, money and time. None means that it is not known."""

import math
from collections.abc import Iterable

from msgspec import Struct


class Usage(Struct, frozen=True, omit_defaults=True):
    """Counts have one meaning on every wire: input includes cached input, and output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    """As the provider reports it, or from a price in the settings."""


class Timing(Struct, frozen=True, omit_defaults=True):
    """Seconds."""

    first_token: float | None = None
    thinking: float | None = None
    total: float | None = None


def total_usage(usages: Iterable[Usage]) -> Usage:
    totals: dict[str, float] = {}
    for usage in usages:
        for name in Usage.__struct_fields__:
            value = getattr(usage, name)
            if value is not None:
                totals[name] = totals.get(name, 0) + value
    return Usage(**totals)  # type: ignore[arg-type]


def estimate_tokens(text: str) -> int:
    """A token is about 3.7 bytes of UTF-8, in English and in Chinese."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return math.ceil(size / 3.7)
