"""Find how much of a list can go, in few tests."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def needed_among(items: Sequence[T], try_to_drop: Callable[[Sequence[T]], bool]) -> list[T]:
    """Drop all the items, or else as many as possible of each half, and return those that have to stay.

    `try_to_drop` says whether some items can go on top of those that have gone before, and remembers them if so.
    """
    if not items or try_to_drop(items):
        return []
    if len(items) == 1:
        return list(items)
    middle = len(items) // 2
    return needed_among(items[:middle], try_to_drop) + needed_among(items[middle:], try_to_drop)
