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
    name: str
    model: str
    before: Result | None
    now: Result | None
    """None for a check that one of the runs lacks."""


class _Report(Struct):
    checks: list[Check]


def read_baseline(path: Path) -> list[Check]:
    return convert(files.read_json(path), _Report, f"{path} is not what `probe --json` prints").checks


def regressions(baseline: list[Check], checks: list[Check]) -> list[Regression]:
    """A model that was not probed this time has not got worse."""
    before = _results(baseline)
    now = _results(checks)
    models = {check.model for check in checks}
    if not any(check.model in models for check in baseline):
        raise UsageError("The baseline has none of these models, so there is nothing to compare with.")
    return [
        Regression(name, model, before.get((model, name)), now.get((model, name)))
        for model, name in before | now
        if model in models and _BADNESS[now.get((model, name))] > _BADNESS[before.get((model, name))]
    ]


def _results(checks: Iterable[Check]) -> dict[tuple[str, str], Result | None]:
    grouped: dict[tuple[str, str], list[Check]] = {}
    for check in checks:
        grouped.setdefault((check.model, check.name), []).append(check)
    return {key: worst(group) for key, group in grouped.items()}
