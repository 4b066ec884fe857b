"""What `lint` or `replay` has met in several files: counts of each finding, and the files that were skipped."""

from collections import Counter
from collections.abc import Iterable, Sequence

from thinkcli.captures import fixtures
from thinkcli.core.jsontext import Json

MANY_FILES = 6
"""From this many files on, only their problems are printed."""


class Survey:
    """Collects the counts of one run. `sources` are its arguments, whose folders may hold files of other kinds."""

    def __init__(self, sources: Sequence[str]) -> None:
        self.counts: dict[str, Counter[str]] = {}
        """For each code, the number of exchanges that have it, by provider."""
        self.skipped: dict[str, list[str]] = {}
        """For each reason, the names of the files."""
        for source in sources:
            for name in fixtures.passed_over(source):
                self.skip(name, "not named like a capture")

    def count(self, codes: Iterable[str], provider: str | None) -> None:
        for code in dict.fromkeys(codes):
            self.counts.setdefault(code, Counter())[provider or "unknown host"] += 1

    def skip(self, name: str, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(name)

    def to_dict(self) -> Json:
        skipped = [{"file": name, "reason": reason} for reason, names in self.skipped.items() for name in names]
        return {"counts": {code: dict(counts) for code, counts in self.counts.items()}, "skipped": skipped}
