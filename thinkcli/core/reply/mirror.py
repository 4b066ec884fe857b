"""Keep reasoning once when a provider sends it in several places.

Each source has a position in the merged text. A source that is behind, and repeats the text ahead of it, is a mirror,
and its text is dropped. If it then departs from the merged text, the dropped text is given back, so nothing is lost.
Mirrors often differ in white space, so the merged text and all positions leave white space out.
"""

from collections.abc import Callable
from io import StringIO

Sources = tuple[str, ...]
"""The names of the fields of one event that hold the same reasoning. The first names the group."""


class Mirror:
    """Filters the deltas of reasoning, so that text which another source has already given is dropped."""

    def __init__(self, text_so_far: Callable[[], str]) -> None:
        self._text_so_far = text_so_far
        self._leader: Sources = ()  # the sources that last added text
        self._merged: StringIO | None = None  # built when a second source appears
        self._length = 0
        self._positions: dict[str, int] = {}
        self._dropped: dict[str, list[str]] = {}  # the dropped text of each source that is still behind
        self.echoes: set[str] = set()
        """Sources that have repeated another, and not departed from it since."""

    def new_text(self, text: str, sources: Sources) -> str:
        """The part of `text` that no other source has given."""
        if self._merged is None:
            if sources == self._leader or not self._leader:
                self._leader = sources
                return text
            self._merged = StringIO()
            self._append(self._text_so_far(), self._leader)

        compact = "".join(text.split())
        position = max(self._positions.get(source, 0) for source in sources)
        if position < self._length:
            self._merged.seek(position)
            ahead = self._merged.read(len(compact))
            if compact.startswith(ahead):
                return self._follow(text, len(ahead), sources, position)
            # The source has departed, so it was no mirror after all.
            text = "".join(self._dropped.pop(sources[0], ())) + text
            self.echoes.discard(sources[0])
        elif not compact and set(sources).isdisjoint(self._leader):
            return ""  # white space only counts from the leader
        self._append(text, sources)
        return text

    def _follow(self, text: str, repeated: int, sources: Sources, position: int) -> str:
        """Advance a mirror by `repeated` characters, and return any of `text` that goes past the merged text."""
        self._positions.update(dict.fromkeys(sources, position + repeated))
        if repeated:
            self.echoes.add(sources[0])
        if position + repeated < self._length:
            self._dropped.setdefault(sources[0], []).append(text)
            return ""
        self._dropped.pop(sources[0], None)
        rest = _skip_visible(text, repeated)
        if not rest.strip():
            return ""
        self._append(rest, sources)
        return rest

    def _append(self, text: str, sources: Sources) -> None:
        assert self._merged is not None
        self._merged.seek(self._length)
        self._length += self._merged.write("".join(text.split()))
        self._leader = sources
        self._positions.update(dict.fromkeys(sources, self._length))


def _skip_visible(text: str, count: int) -> str:
    """Return the rest of `text` after `count` characters that are not white space."""
    for index, character in enumerate(text):
        if count == 0:
            return text[index:]
        if not character.isspace():
            count -= 1
    return ""
