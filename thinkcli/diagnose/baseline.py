"""Compare checks with those of an earlier run."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from thinkcli.core.errors import UsageError
from thinkcli.core.validate import convert
from thinkcli.diagnose.checks import Check, Result, worst
from thinkcli.store import files

_BADNESS: dict[Result | None, int] = {"pass": 0, "skip": 1, None: 1, "unsure": 1, "fail": 2}


class Regression(Struct, frozen=True):
    """A check whose result is worse than in the baseline."""

    name: str
    model: str
    before: Result | None
    now: Result | None
    """None for a check that one of the runs lacks."""
    provider: str | None = None
    fixture: str | None = None


class _Subject(NamedTuple):
    """What a check is about: a live model, or one fixture for one provider's model."""

    model: str
    provider: str | None
    fixture: str | None


class _Report(Struct):
    """The part of `probe --json` that a baseline needs."""

    checks: list[Check]


def read_baseline(path: Path) -> list[Check]:
    """Read the checks from a file that `probe --json` printed."""
    return convert(files.read_json(path), _Report, f"{path} is not what `probe --json` prints").checks


def regressions(baseline: list[Check], checks: list[Check]) -> list[Regression]:
    """List the checks that have got worse. Models and fixtures that were not probed this time are ignored."""
    models = {check.model for check in checks}
    if not any(check.model in models for check in baseline):
        raise UsageError("The baseline has none of these models, so there is nothing to compare with.")
    before = _grouped(baseline)
    now = _grouped(checks)
    probed = {subject for subject, _ in now}
    found = []
    for subject, name in before | now:
        old = before.get((subject, name), [])
        new = now.get((subject, name), [])
        is_worse = _BADNESS[worst(new)] > _BADNESS[worst(old)] or _failures(new) > _failures(old)
        if subject in probed and is_worse:
            found.append(Regression(name, subject.model, worst(old), worst(new), subject.provider, subject.fixture))
    return found


def _grouped(checks: Iterable[Check]) -> dict[tuple[_Subject, str], list[Check]]:
    """Group checks by their subject and name. A fixture with several requests can have several checks of one name."""
    grouped: dict[tuple[_Subject, str], list[Check]] = {}
    for check in checks:
        provider = check.provider if check.fixture else None  # a live model may be compared across providers
        grouped.setdefault((_Subject(check.model, provider, check.fixture), check.name), []).append(check)
    return grouped


def _failures(checks: list[Check]) -> int:
    return sum(check.result == "fail" for check in checks)
