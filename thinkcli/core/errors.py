"""The one exception that callers are meant to catch."""

from collections.abc import Iterable


class UsageError(Exception):
    """A wrong call, setting or input file. The message names the cause."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest choice; empty if none is near."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[near[0]]}'?" if near else ""
