"""Keep the work that was done for recent histories, since an agent's next request begins with its last."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from thinkcli.core.limits import MIB
from thinkcli.core.model.messages import Message

T = TypeVar("T")

_MOST_HISTORIES = 16
_MOST_SIZE = 32 * MIB
_SHORTEST_HISTORY = 4
_SHARE_OF_A_CONTINUATION = 0.75  # clients change their last few messages, as by moving a cache marker


class _Entry(NamedTuple, Generic[T]):
    key: Hashable
    messages: Sequence[Message]
    results: list[T]
    size: int


class RecentHistories(Generic[T]):
    """Holds one result for each message of a few histories. A result may depend on all the messages before it."""

    def __init__(self) -> None:
        self._entries: list[_Entry[T]] = []

    def results_for(self, key: Hashable, messages: Sequence[Message]) -> list[T]:
        """Return the results for as long a start of `messages` as is known under `key`."""
        best: list[T] = []
        for entry in self._entries:
            if entry.key == key and len(entry.results) > len(best):
                shared = shared_length(entry.messages, messages)
                if shared > len(best):
                    best = entry.results[:shared]
        return best

    def ending_with(self, key: Hashable, matches: Callable[[T], bool]) -> Sequence[Message] | None:
        """Return a history whose last result matches, if there is one."""
        for entry in self._entries:
            if entry.key == key and matches(entry.results[-1]):
                return entry.messages
        return None

    def keep(self, key: Hashable, messages: Sequence[Message], results: list[T], size: int) -> None:
        """Keep a history of about `size` bytes, in place of any that it continues."""
        if len(messages) < _SHORTEST_HISTORY:
            return
        self._entries = [entry for entry in self._entries if not _is_continued(entry, results)]
        self._entries.append(_Entry(key, messages, results, size))
        while len(self._entries) > _MOST_HISTORIES or sum(entry.size for entry in self._entries) > _MOST_SIZE:
            del self._entries[0]

    def clear(self) -> None:
        self._entries.clear()


def shared_length(first: Sequence[Message], second: Sequence[Message]) -> int:
    """Count the messages that two histories begin with."""
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one is not other and one != other:
            return position
    return min(len(first), len(second))


def _is_continued(entry: _Entry[T], results: list[T]) -> bool:
    """Whether `results` took over most of an entry's own, which shows in their being the same objects."""
    position = int(len(entry.results) * _SHARE_OF_A_CONTINUATION)
    return position < len(results) and results[position] is entry.results[position]
