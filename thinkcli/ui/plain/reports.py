"""Show checks and explanations."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from thinkcli.core.model.events import Reply
from thinkcli.core.model.messages import INLINE
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.explain import Explanation
from thinkcli.store import files
from thinkcli.ui.plain.output import inert, say, say_table

_WORST_FIRST = ("fail", "unsure", "pass", "skip")
_TIMELINE_ROWS = 20


def tally(checks: Sequence[Check]) -> str:
    counts = Counter[str](check.result for check in checks)
    others = "".join(
        f", {counts[key]} {word}" for key, word in (("unsure", "unsure"), ("skip", "skipped")) if counts[key]
    )
    return f"{counts['pass']} passed, {counts['fail']} failed{others}"


def failure_text(check: Check) -> str:
    title = " ".join(dict.fromkeys(filter(None, (check.fixture, check.model, check.name))))
    return f"FAIL {title}\n  " + check.detail.replace("\n", "\n  ")


def show_matrix(
    checks: Sequence[Check], columns: Mapping[str, Sequence[str]], lacks: Callable[[str, str], list[str]]
) -> None:
    """For each host, its models against the kinds of check."""
    by_host: dict[str | None, dict[str, list[Check]]] = {}
    for check in checks:
        by_host.setdefault(check.provider, {}).setdefault(check.model, []).append(check)
    for provider, by_model in by_host.items():
        own = [check for found in by_model.values() for check in found]
        origins = Counter({check.fixture: check.origin for check in own if check.name == "re-cut"}.values())
        responses = " and ".join(f"{count} {origin}" for origin, count in origins.items())
        say(f"{provider or 'No provider'}{f' (responses: {responses})' if responses else ''}", "bold")
        rows = [
            [
                model,
                *(_worst(found, names) for names in columns.values()),
                " ".join(lacks(provider, model) if provider else []) or "-",
            ]
            for model, found in by_model.items()
        ]
        say_table(["model", *columns, "cannot do"], rows)
        say()
    for check in checks:
        if check.result == "fail":
            say(failure_text(check), "red")
    say(tally(checks))


def _worst(checks: Sequence[Check], names: Sequence[str]) -> str:
    results = {check.result for check in checks if check.name in names}
    return next((result for result in _WORST_FIRST if result in results), "-")


def show_list(checks: Sequence[Check]) -> None:
    say_table(["check", "result", "evidence"], [[check.name, check.result, check.detail] for check in checks])
    say()
    say(tally(checks))


def write_junit(checks: Sequence[Check], suite: str, path: Path) -> None:
    from xml.etree import ElementTree

    counts = Counter(check.result for check in checks)
    totals = {
        "tests": len(checks),
        "failures": counts["fail"],
        "errors": 0,
        "skipped": counts["skip"] + counts["unsure"],
    }
    root = ElementTree.Element("testsuites")
    cases = ElementTree.SubElement(root, "testsuite", {"name": suite} | {k: str(v) for k, v in totals.items()})
    for check in checks:
        owner = ".".join(filter(None, (check.provider, check.model))) or suite
        name = " ".join(filter(None, (check.name, check.fixture)))
        case = ElementTree.SubElement(cases, "testcase", classname=inert(owner), name=inert(name))
        if check.result != "pass":
            detail, kind = inert(check.detail), "failure" if check.result == "fail" else "skipped"
            ElementTree.SubElement(case, kind, message=detail.partition("\n")[0]).text = detail
    ElementTree.indent(root)
    files.write_atomically(
        path, '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"
    )


def show_explanation(name: str, origin: str | None, reply: Reply, explanation: Explanation) -> None:
    say(f"{name}{f' ({origin})' if origin else ''}", "bold")
    usage = reply.usage
    counts = ((usage.input_tokens, "in"), (usage.output_tokens, "out"), (usage.reasoning_tokens, "of them reasoning"))
    sources = ["between markers in the answer" if source == INLINE else f"in `{source}`" for source in reply.sources]
    facts = [
        ("wire", reply.wire or "unknown: the body is only an error"),
        ("reasoning", " and ".join(sources) or "no text"),
        ("finish", reply.finish),
        ("tokens", ", ".join(f"{count:,} {word}" for count, word in counts if count is not None) or "not reported"),
    ]
    say_table((), facts, indent="  ")
    if steps := explanation.timeline:
        say("\nTimeline", "bold")
        rows = [
            (step.kind + ", signed" * step.signed, f"{step.characters:,} chars", step.excerpt)
            for step in steps[:_TIMELINE_ROWS]
        ]
        say_table((), rows + [("…", "", f"{len(steps) - len(rows):,} more")] * (len(steps) > len(rows)), indent="  ")
    for finding in explanation.findings:
        place = f", event {finding.event}" * bool(finding.event) + f", line {finding.line}" * bool(finding.line)
        say(f"\n{finding.code} ({finding.level}{place})", "dim" if finding.level == "note" else "yellow")
        say_table((), [("what", finding.message), ("effect", finding.effect), ("cure", finding.cure)], indent="  ")
    problems = explanation.problems
    say(f"\n{problems or 'No'} problem{'s' * (problems > 1)} found.", "red" if problems else "green")
