"""Count reasoning once when it comes in several places.

Each source has a position in the merged text. One that is behind and repeats what lies ahead of it is a mirror; one
that departs from it is saying something new, and loses nothing. Mirrors often differ in white space, so it is ignored.
"""

from collections.abc import Callable
from io import StringIO
from itertools import islice

Sources = tuple[str, ...]


class Mirror:
    def __init__(self, text_so_far: Callable[[], str]) -> None:
        self._text_so_far = text_so_far
        self._leader: Sources = ()
        self._merged: StringIO | None = None  # built when a second source appears
        self._length = 0
        self._positions: dict[str, int] = {}
        self._matched: dict[str, list[str]] = {}
        self.echoes: set[str] = set()
        """Sources that have repeated another, and not departed from it since."""

    def new_text(self, text: str, sources: Sources) -> str:
        """The part of `text` that no other source has given."""
        if self._merged is None:
            if sources == self._leader or not self._leader:
                self._leader = sources
                return text
            self._merged = StringIO()
            self._append("".join(self._text_so_far().split()), self._leader)

        solid = "".join(text.split())
        position = max(self._positions.get(source, 0) for source in sources)
        self._merged.seek(position)
        ahead = self._merged.read(len(solid))
        if position == self._length:
            if not solid and set(sources).isdisjoint(self._leader):
                return ""
        elif not solid.startswith(ahead):
            text = "".join(self._matched.pop(sources[0], ())) + text
            self.echoes.discard(sources[0])
        else:
            return self._follow(text, len(ahead), sources, position)
        self._append("".join(text.split()), sources)
        return text

    def _follow(self, text: str, repeated: int, sources: Sources, position: int) -> str:
        self._positions.update(dict.fromkeys(sources, position + repeated))
        if repeated:
            self.echoes.add(sources[0])
        if position + repeated < self._length:
            self._matched.setdefault(sources[0], []).append(text)
            return ""
        self._matched.pop(sources[0], None)
        solid_ends = (at + 1 for at, character in enumerate(text) if not character.isspace())
        rest = text[next(islice(solid_ends, repeated - 1, None)) :]
        if not rest.strip():
            return ""
        self._append("".join(rest.split()), sources)
        return rest

    def _append(self, solid: str, sources: Sources) -> None:
        assert self._merged is not None
        self._merged.seek(self._length)
        self._length += self._merged.write(solid)
        self._leader = sources
        self._positions.update(dict.fromkeys(sources, self._length))
