"""Make one field's deltas add up, whether the provider sends increments or snapshots."""

import re

_DELTAS_TO_PROVE_SNAPSHOTS = 4  # "a" then "and" is a legal pair of increments; four in a row is no accident
_SURROGATE = re.compile("[\ud800-\udfff]")


class Deltas:
    """Turns the deltas of one field into increments of whole characters.

    A field is cumulative if each of its first four deltas extends the one before. The second and third are held until
    that is known.
    """

    def __init__(self) -> None:
        self.cumulative: bool | None = None
        """Whether each delta is a snapshot of all the text so far; None until that is known."""
        self.waiting = False
        """Whether deltas are held until `cumulative` is known."""
        self.passes_through = False
        """Whether the deltas are known to be increments and nothing is held, so that ASCII text may skip `add`."""
        self._first_deltas: list[str] = []
        self._snapshot = ""
        self._half_pair = ""

    def add(self, delta: str) -> str:
        """Take one delta, and return the new text that can be released."""
        if self.cumulative is None:
            text = self._add_while_undecided(delta)
            self.waiting = len(self._first_deltas) > 1
        elif self.cumulative:
            text = delta.removeprefix(self._snapshot)
            self._snapshot = delta
        else:
            text = delta
        if self._half_pair or (not text.isascii() and _SURROGATE.search(text)):
            text = self._join_surrogates(text)
        self.passes_through = self.cumulative is False and not self._half_pair
        return text

    def release(self) -> str:
        """Stop waiting for more deltas, and return the held text. Held deltas are taken as increments."""
        held = "".join(self._first_deltas[1:])
        if held:
            self._decide(cumulative=False)
        text = self._half_pair + held
        self._half_pair = ""
        return _whole_characters(text)

    def _add_while_undecided(self, delta: str) -> str:
        seen = self._first_deltas
        if not seen:
            seen.append(delta)
            return delta
        extends_last = len(delta) > len(seen[-1]) and delta.startswith(seen[-1])
        if not extends_last:
            self._decide(cumulative=False)
            return "".join(seen[1:]) + delta
        seen.append(delta)
        if len(seen) < _DELTAS_TO_PROVE_SNAPSHOTS:
            return ""
        self._decide(cumulative=True)
        self._snapshot = delta
        return delta.removeprefix(seen[0])

    def _decide(self, cumulative: bool) -> None:
        self.cumulative = cumulative
        self.waiting = False
        self._first_deltas = []

    def _join_surrogates(self, text: str) -> str:
        """Join the halves of an emoji that a provider, counting in UTF-16, has cut in two."""
        text = self._half_pair + text
        self._half_pair = ""
        ends_in_first_half = "\ud800" <= text[-1:] <= "\udbff"
        if ends_in_first_half:
            self._half_pair = text[-1]
            text = text[:-1]
        return _whole_characters(text)


def _whole_characters(text: str) -> str:
    """Combine surrogate pairs, and replace each lone half with U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
