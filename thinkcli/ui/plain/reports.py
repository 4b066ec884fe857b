"""Print the results of the diagnostic commands."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from thinkcli.core.model.messages import INLINE
from thinkcli.core.model.reply import Reply
from thinkcli.diagnose.checks import Check, worst
from thinkcli.ui.plain.facts import usage_facts
from thinkcli.ui.plain.output import say, say_table

if TYPE_CHECKING:
    from thinkcli.diagnose.baseline import Regression
    from thinkcli.diagnose.explain import Explanation, Finding, TimelineEntry

_TIMELINE_ROWS = 20


def count_of(number: int, noun: str) -> str:
    """Write a number with its noun, as in `no problem`, `1 problem` or `2 problems`."""
    return f"{number:,} {noun}s" if number > 1 else f"{number or 'no'} {noun}"


def tally(checks: Sequence[Check]) -> str:
    """Count the results, as in `3 passed, 1 failed, 2 skipped`."""
    counts = Counter[str](check.result for check in checks)
    phrases = [f"{counts['pass']} passed", f"{counts['fail']} failed"]
    if counts["unsure"]:
        phrases.append(f"{counts['unsure']} unsure")
    if counts["skip"]:
        phrases.append(f"{counts['skip']} skipped")
    return ", ".join(phrases)


def failure_text(check: Check) -> str:
    """Describe a check that did not pass: its result and name, and its detail indented below."""
    title = " ".join(dict.fromkeys(filter(None, (check.fixture, check.model, check.name))))
    return f"{check.result.upper()} {title}\n  " + check.detail.replace("\n", "\n  ")


def show_matrix(
    checks: Sequence[Check],
    columns: Mapping[str, Sequence[str]],
    lacks: Callable[[str, str], list[str]] | None = None,
    explained: Sequence[str] = ("fail",),
) -> None:
    """Print a table of models against checks for each provider, then the details of the `explained` results.

    `columns` maps each heading to the checks whose worst result it shows. `lacks` lists what a provider's model cannot
    do, for one more column.
    """
    by_provider: dict[str | None, dict[str, list[Check]]] = {}
    for check in checks:
        by_provider.setdefault(check.provider, {}).setdefault(check.model, []).append(check)
    for provider, by_model in by_provider.items():
        provider_checks = [check for model_checks in by_model.values() for check in model_checks]
        say(f"{provider or 'No provider'}{_origins(provider_checks)}", "bold")
        rows = []
        for model, model_checks in by_model.items():
            row = [model]
            for names in columns.values():
                row.append(worst(check for check in model_checks if check.name in names) or "-")
            if lacks:
                row.append(" ".join(lacks(provider, model) if provider else []) or "-")
            rows.append(row)
        say_table(["model", *columns, "cannot do"] if lacks else ["model", *columns], rows)
        say()
    for check in checks:
        if check.result in explained:
            say(failure_text(check), "red" if check.result == "fail" else "yellow")
        elif check.known:
            say(f"KNOWN {check.model} {check.name}\n  {check.detail}", "dim")
    say(tally(checks))


def show_list(checks: Sequence[Check]) -> None:
    """Print one row for each check, with its time, output tokens and evidence."""
    rows = []
    for check in checks:
        seconds = f"{check.timing.total:.1f} s" if check.timing else "-"
        tokens = check.usage.output_tokens if check.usage else None
        rows.append([check.name, check.result, seconds, "-" if tokens is None else f"{tokens:,}", check.detail])
    say_table(["check", "result", "time", "out", "evidence"], rows)
    say()
    say(tally(checks))


def show_regressions(worse: "Sequence[Regression]") -> None:
    """Print the checks whose results are worse than in the baseline."""
    if not worse:
        say("\nNothing is worse than in the baseline.", "green")
        return
    say("\nWorse than in the baseline", "red")
    rows = []
    for check in worse:
        subject = " ".join(filter(None, (check.provider, check.model, check.fixture)))
        rows.append([subject, check.name, check.before or "-", check.now or "-"])
    say_table(["subject", "check", "before", "now"], rows)


def show_explanation(title: str, provider: str | None, reply: Reply, explanation: "Explanation") -> None:
    """Print the facts, timeline and findings of one response."""
    say(title, "bold")
    sources = ["between markers in the answer" if source == INLINE else f"in `{source}`" for source in reply.sources]
    facts = [
        ("provider", provider or ""),
        ("model", reply.model or ""),
        ("wire", reply.wire or "unknown: the body is only an error"),
        ("reasoning", " and ".join(sources) or "no text"),
        ("finish", reply.finish),
        ("error", reply.error or ""),
        ("tokens", " · ".join(usage_facts(reply.usage)) or "not reported"),
    ]
    say_table((), [fact for fact in facts if fact[1]], indent="  ")
    if explanation.timeline:
        _show_timeline(explanation.timeline)
    for finding in explanation.findings:
        _show_finding(finding)
    problems = explanation.problems
    say(f"\n{count_of(problems, 'problem').capitalize()} found.", "red" if problems else "green")


def _origins(checks: Sequence[Check]) -> str:
    """Count the fixtures behind the checks by where they came from, as a suffix for a heading."""
    origin_by_fixture = {check.fixture: check.origin for check in checks if check.name == "re-cut"}
    origins = Counter(origin_by_fixture.values())
    responses = " and ".join(f"{count} {origin}" for origin, count in origins.items())
    return f" (responses: {responses})" if responses else ""


def _show_timeline(entries: "Sequence[TimelineEntry]") -> None:
    say("\nTimeline", "bold")
    rows = []
    for entry in entries[:_TIMELINE_ROWS]:
        kind = f"{entry.kind}, signed" if entry.signed else entry.kind
        rows.append((kind, f"{entry.characters:,} chars", entry.excerpt))
    if len(entries) > len(rows):
        rows.append(("…", "", f"{len(entries) - len(rows):,} more"))
    say_table((), rows, indent="  ")


def _show_finding(finding: "Finding") -> None:
    places = {"request:": finding.path, "event": finding.event, "line": finding.line}
    heading = ", ".join([finding.level, *(f"{name} {place}" for name, place in places.items() if place)])
    say(f"\n{finding.code} ({heading})", "dim" if finding.level == "note" else "yellow")
    say_table((), [("what", finding.message), ("effect", finding.effect), ("cure", finding.cure)], indent="  ")
