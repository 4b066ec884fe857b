"""Compare checks with those of an earlier run."""

from collections.abc import Iterable
from pathlib import Path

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


class _Report(Struct):
    """The part of `probe --json` that a baseline needs."""

    checks: list[Check]


def read_baseline(path: Path) -> list[Check]:
    """Read the checks from a file that `probe --json` printed."""
    return convert(files.read_json(path), _Report, f"{path} is not what `probe --json` prints").checks


def regressions(baseline: list[Check], checks: list[Check]) -> list[Regression]:
    """List the checks that have got worse since the baseline. Models that were not probed this time are ignored."""
    before = _results(baseline)
    now = _results(checks)
    models = {check.model for check in checks}
    if not any(check.model in models for check in baseline):
        raise UsageError("The baseline has none of these models, so there is nothing to compare with.")
    found = []
    for model, name in before | now:
        old = before.get((model, name))
        new = now.get((model, name))
        if model in models and _BADNESS[new] > _BADNESS[old]:
            found.append(Regression(name, model, old, new))
    return found


def _results(checks: Iterable[Check]) -> dict[tuple[str, str], Result | None]:
    """Map each model and check name to the worst result that it has."""
    grouped: dict[tuple[str, str], list[Check]] = {}
    for check in checks:
        grouped.setdefault((check.model, check.name), []).append(check)
    return {key: worst(group) for key, group in grouped.items()}
