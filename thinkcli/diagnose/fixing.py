"""Repair a request with the smallest change.

A translation also rewrites much that was fine, such as a list of one text into a string. An edit is kept only if the
request would have a finding without it, or would be translated into something else.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.diagnose import edits
from thinkcli.diagnose.bisecting import needed_among
from thinkcli.diagnose.edits import Edit
from thinkcli.diagnose.lint import Report, lint_request

_MOST_TESTS = 200  # each translates the whole request, so this keeps the time linear


class Fix(NamedTuple):
    """A repaired request, and a phrase for each change."""

    body: Json
    changes: list[str]


def smallest_fix(body: Json, report: Report) -> Fix | None:
    """Repair the request that `report` is about. None means that it cannot be repaired."""
    if not report.findings:
        return Fix(body, [])
    if report.request is None or report.translated is None:
        return None
    if report.request.wire != report.target.wire:
        return Fix(report.translated, [f"rewrote it for the {report.target.wire} wire"])

    every_edit = list(edits.between(body, report.translated))
    faulted = {finding.path for finding in report.findings}
    alike: dict[edits.Path, list[int]] = {}
    for number, edit in enumerate(every_edit):
        if edits.shown_path(edit.path) not in faulted:
            alike.setdefault(tuple(step for step in edit.path if isinstance(step, str)), []).append(number)
    search = _Search(body, every_edit, report)
    search.drop_groups(list(alike.values()))
    kept = list(search.kept.values())
    return Fix(edits.applied(body, kept), list(map(str, kept)))


class _Search:
    """Tests whether the repair does as well without some of its edits, which are given by number."""

    def __init__(self, body: Json, every_edit: list[Edit], report: Report) -> None:
        self._body = body
        self._target = report.target
        self.kept = dict(enumerate(every_edit))
        self._tests = 0
        self._goal = self._outcome(every_edit)

    def drop_groups(self, groups: list[list[int]]) -> None:
        """Drop whole groups of like edits first, and then single edits of the groups that are needed."""
        needed = needed_among(groups, lambda some: self._drop(list(chain.from_iterable(some))))
        needed_among(sorted(chain.from_iterable(needed)), self._drop)

    def _drop(self, numbers: Sequence[int]) -> bool:
        self._tests += 1
        if self._tests > _MOST_TESTS:
            return False
        dropped = set(numbers)
        rest = {number: edit for number, edit in self.kept.items() if number not in dropped}
        if self._outcome(list(rest.values())) != self._goal:
            return False
        self.kept = rest
        return True

    def _outcome(self, chosen: list[Edit]) -> tuple[Json | None, list[str]]:
        report = lint_request(edits.applied(self._body, chosen), self._target.wire, self._target)
        return report.translated, [finding.code for finding in report.findings]
