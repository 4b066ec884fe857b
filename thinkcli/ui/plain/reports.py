"""Show checks and explanations."""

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
    return f"{number:,} {noun}s" if number > 1 else f"{number or 'no'} {noun}"


def tally(checks: Sequence[Check]) -> str:
    counts = Counter[str](check.result for check in checks)
    said = [f"{counts['pass']} passed", f"{counts['fail']} failed"]
    said += [
        f"{counts[result]} {word}" for result, word in (("unsure", "unsure"), ("skip", "skipped")) if counts[result]
    ]
    return ", ".join(said)


def failure_text(check: Check) -> str:
    title = " ".join(dict.fromkeys(filter(None, (check.fixture, check.model, check.name))))
    return f"{check.result.upper()} {title}\n  " + check.detail.replace("\n", "\n  ")


def show_matrix(
    checks: Sequence[Check],
    columns: Mapping[str, Sequence[str]],
    lacks: Callable[[str, str], list[str]] | None = None,
    explained: Sequence[str] = ("fail",),
) -> None:
    """For each provider, its models against the kinds of check; then the details of the `explained` results."""
    by_provider: dict[str | None, dict[str, list[Check]]] = {}
    for check in checks:
        by_provider.setdefault(check.provider, {}).setdefault(check.model, []).append(check)
    for provider, by_model in by_provider.items():
        say(f"{provider or 'No provider'}{_origins([check for own in by_model.values() for check in own])}", "bold")
        rows = []
        for model, own in by_model.items():
            row = [model, *(worst(check for check in own if check.name in names) or "-" for names in columns.values())]
            if lacks:
                row.append(" ".join(lacks(provider, model) if provider else []) or "-")
            rows.append(row)
        say_table(["model", *columns, "cannot do"] if lacks else ["model", *columns], rows)
        say()
    for check in checks:
        if check.result in explained:
            say(failure_text(check), "red" if check.result == "fail" else "yellow")
    say(tally(checks))


def show_list(checks: Sequence[Check]) -> None:
    rows = []
    for check in checks:
        seconds = f"{check.timing.total:.1f} s" if check.timing else "-"
        tokens = check.usage.output_tokens if check.usage else None
        rows.append([check.name, check.result, seconds, "-" if tokens is None else f"{tokens:,}", check.detail])
    say_table(["check", "result", "time", "out", "evidence"], rows)
    say()
    say(tally(checks))


def show_regressions(worse: "Sequence[Regression]") -> None:
    if not worse:
        say("\nNothing is worse than in the baseline.", "green")
        return
    say("\nWorse than in the baseline", "red")
    say_table(
        ["model", "check", "before", "now"], [[it.model, it.name, it.before or "-", it.now or "-"] for it in worse]
    )


def show_explanation(title: str, provider: str | None, reply: Reply, explanation: "Explanation") -> None:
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
    origins = Counter({check.fixture: check.origin for check in checks if check.name == "re-cut"}.values())
    responses = " and ".join(f"{count} {origin}" for origin, count in origins.items())
    return f" (responses: {responses})" if responses else ""


def _show_timeline(steps: "Sequence[TimelineEntry]") -> None:
    say("\nTimeline", "bold")
    rows = [
        (f"{step.kind}, signed" if step.signed else step.kind, f"{step.characters:,} chars", step.excerpt)
        for step in steps[:_TIMELINE_ROWS]
    ]
    if len(steps) > len(rows):
        rows.append(("…", "", f"{len(steps) - len(rows):,} more"))
    say_table((), rows, indent="  ")


def _show_finding(finding: "Finding") -> None:
    places = {"request:": finding.path, "event": finding.event, "line": finding.line}
    heading = ", ".join([finding.level, *(f"{name} {place}" for name, place in places.items() if place)])
    say(f"\n{finding.code} ({heading})", "dim" if finding.level == "note" else "yellow")
    say_table((), [("what", finding.message), ("effect", finding.effect), ("cure", finding.cure)], indent="  ")
