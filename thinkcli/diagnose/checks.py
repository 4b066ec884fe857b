"""A check's result. One list of these feeds the table, the JSON and the JUnit file."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from thinkcli.core.model.usage import Timing, Usage

Result = Literal["pass", "fail", "skip", "unsure"]

WORST_FIRST: tuple[Result, ...] = ("fail", "unsure", "pass", "skip")


class Check(Struct, frozen=True):
    """The result of one named check on one model, with a sentence or more of evidence in `detail`."""

    name: str
    model: str
    result: Result
    detail: str
    provider: str | None = None
    fixture: str | None = None
    origin: str | None = None
    """Whether the fixture was recorded or written."""
    timing: Timing | None = None
    usage: Usage | None = None
    """For a live check, `timing` and `usage` are those of the request that it rests on."""
    known: bool = False
    """Whether `detail` describes a quirk that the catalog expects, and that therefore does not fail."""


def any_failed(checks: Iterable[Check], strict: bool = False) -> bool:
    """Whether a check has failed. With `strict`, "unsure" counts as a failure."""
    return any(check.result == "fail" or (strict and check.result == "unsure") for check in checks)


def worst(checks: Iterable[Check]) -> Result | None:
    """Return the worst result among the checks, or None if there are none."""
    results = {check.result for check in checks}
    return next((result for result in WORST_FIRST if result in results), None)
