"""Print what `thinkcli lint` has found, for people or as JSON."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import to_builtins

from thinkcli.catalog import GENERIC
from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.explain import Finding
from thinkcli.diagnose.fixing import Fix
from thinkcli.ui.plain import reports
from thinkcli.ui.plain.output import say, warn

Tell = Callable[..., None]

_CHANGES_SHOWN = 30


class Linted(NamedTuple):
    """All that is reported about one request."""

    name: str
    target: Target
    notes: list[Notice]
    findings: list[Finding]
    fails: bool
    fix: Fix | None

    def as_check(self) -> Check:
        detail = "\n".join(f"{finding.path}: {finding.message} [{finding.code}]" for finding in self.findings)
        return Check(
            "lint", self.target.model, "fail" if self.fails else "pass", detail, self.target.provider, self.name
        )


def as_json(results: list[Linted], with_fix: bool) -> Json:
    findings = [to_builtins(finding) | {"request": result.name} for result in results for finding in result.findings]
    requests = []
    for name, target, notes, _, _, fix in results:
        entry: Json = {"name": name, "provider": target.provider, "model": target.model, "wire": target.wire}
        entry["notes"] = [note.summary() for note in notes]
        if with_fix:
            entry |= {"body": fix and fix.body, "changes": fix.changes if fix else []}
        requests.append(entry)
    shown: Json = {"findings": findings, "requests": requests}
    if with_fix and len(results) == 1:
        shown["body"] = requests[0]["body"]
    return shown


def show_in_full(result: Linted, tell: Tell) -> None:
    tell(f"{result.name}, for {result.target} on {result.target.wire}", "bold")
    for note in result.notes:
        tell(f"  {note.message}", "dim")
    for finding in result.findings:
        tell(f"\n  {finding.path} [{finding.code}]", "yellow")
        tell(f"    {finding.message}\n    Cure: {finding.cure}")
    tell("")


def show_in_brief(result: Linted, tell: Tell) -> None:
    """Print one line for each code that a request has."""
    first_of_code = {finding.code: finding for finding in reversed(result.findings)}
    for finding in reversed(first_of_code.values()):
        tell(f"{result.name} {finding.path} [{finding.code}] {' '.join(finding.message.split())[:300]}")


def show_fix(result: Linted, tell: Tell, indent: int | None) -> None:
    """Name each change with `tell`, and print the repaired request on stdout."""
    if result.fix is None:
        tell(f"{result.name} cannot be repaired.", "red")
        return
    changes = result.fix.changes
    for change in changes[:_CHANGES_SHOWN]:
        tell(f"  Fix: {change}")
    if len(changes) > _CHANGES_SHOWN:
        tell(f"  Fix: {len(changes) - _CHANGES_SHOWN:,} more changes, which --json lists")
    say(jsontext.dumps(result.fix.body, indent=indent))


def show_total(results: list[Linted], tell: Tell) -> None:
    unknown = sum(result.target.provider == GENERIC for result in results)
    if unknown:
        requests = reports.count_of(unknown, "request")
        warn(f"{requests} went to no known provider, so only general rules apply. --provider names one.", "yellow")
    total = sum(len(result.findings) for result in results)
    where = f" in {len(results):,} requests" if len(results) > 1 else ""
    tell(f"{reports.count_of(total, 'problem').capitalize()} found{where}.", "red" if total else "green")
