"""Make one field's deltas add up, whether the provider sends increments or snapshots."""

import re

_PROOF = 4  # "a" then "and" is a legal pair of increments; four in a row is no accident
_SURROGATE = re.compile("[\ud800-\udfff]")


class Deltas:
    def __init__(self) -> None:
        self.cumulative: bool | None = None
        self.waiting = False
        self.plain = False
        """The deltas are known to be increments, and nothing is held."""
        self._first: list[str] = []
        self._snapshot = ""
        self._half_pair = ""

    def add(self, delta: str) -> str:
        """The new text that can be released. The second and third delta wait while each extends the one before."""
        if self.cumulative is None:
            delta = self._weigh(delta)
            self.waiting = len(self._first) > 1
        elif self.cumulative:
            delta, self._snapshot = delta.removeprefix(self._snapshot), delta
        if self._half_pair or (not delta.isascii() and _SURROGATE.search(delta)):
            delta = self._join_pairs(delta)
        self.plain = self.cumulative is False and not self._half_pair
        return delta

    def release(self) -> str:
        """Give up on whatever is waiting for more deltas."""
        waiting = "".join(self._first[1:])
        if waiting:
            self.cumulative, self.waiting, self._first = False, False, []
        text, self._half_pair = self._half_pair + waiting, ""
        return _whole_characters(text)

    def _weigh(self, delta: str) -> str:
        first = self._first
        if first and not (len(delta) > len(first[-1]) and delta.startswith(first[-1])):
            self.cumulative, self._first = False, []
            return "".join(first[1:]) + delta
        first.append(delta)
        if len(first) == _PROOF:
            self.cumulative, self._first, self._snapshot = True, [], delta
            return delta.removeprefix(first[0])
        return delta if len(first) == 1 else ""

    def _join_pairs(self, delta: str) -> str:
        """Providers that count in UTF-16 can cut an emoji in two."""
        text, self._half_pair = self._half_pair + delta, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_pair = text[:-1], text[-1]
        return _whole_characters(text)


def _whole_characters(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
