"""Run `thinkcli lint`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import to_builtins

from thinkcli.captures import fixtures, formats
from thinkcli.captures.capture import Capture
from thinkcli.catalog import Address
from thinkcli.cli.lint.options import LintOptions
from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_FILE
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.explain import Finding
from thinkcli.diagnose.lint import Linter, Report
from thinkcli.store import files, settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain import junit, reports
from thinkcli.ui.plain.output import say, say_json, warn

_PROMPT_KEYS = ("messages", "contents", "input", "instructions", "previous_response_id")


class _Linted(NamedTuple):
    """One request's report, with its findings and its repaired body as they are shown."""

    name: str
    report: Report
    findings: list[Finding]
    fixed: Json | None


def run(options: LintOptions) -> int:
    junit.check_target(options.junit)
    linter = Linter(Resolver(settings.load()), Selection(options.provider, options.model, Address(wire=options.wire)))
    results = []
    for name, capture, body in (request for source in options.sources for request in _requests_in(source)):
        named = linter.setup_for(capture, body).provider
        if not (named or capture.url):
            raise UsageError(f"{name} does not say which provider it is for.", "Name one with --provider.")
        if not named:
            warn(
                f"{name}: its URL is no known provider's, so only general rules apply. --provider names one.", "yellow"
            )
        report = linter.lint(capture, body)
        fixed = report.fixed if options.fix else None
        if fixed and capture.url:
            fixed = capture.redactor().body(fixed)
        results.append(_Linted(name, report, [Finding.of(it, report.target.rules) for it in report.findings], fixed))

    if options.as_json:
        say_json(_as_json(results, options.fix))
    else:
        _show(results, options.fix)
    junit.write([_as_check(result) for result in results], "thinkcli lint", options.junit)
    return int(any(result.findings for result in results))


def _requests_in(source: str) -> Iterator[tuple[str, Capture, Json]]:
    is_folder = Path(source).is_dir()
    paths = [fixture.body for fixture in fixtures.resolve(source) if fixture.body] if is_folder else [Path(source)]
    found = False
    for path in paths:
        name = files.label(path)
        for capture in formats.read(path):
            body = capture.client_request or capture.request
            if body is None and not (capture.url or capture.status):
                body = _bare_request(capture, name, is_folder)
            if body is not None:
                found = True
                yield f"{name}#{capture.number}" if capture.number else name, capture, body
    if not found:
        hint = "`curl -v` does not print one: lint the file that you gave to curl."
        raise UsageError(f"{files.label(Path(source))} holds no request body.", "" if is_folder else hint)


def _bare_request(capture: Capture, name: str, may_skip: bool) -> Json | None:
    """Read a file that is not a capture as a request body. With `may_skip`, one that is none gives None."""
    pieces = (piece.encode(errors="surrogateescape") for piece in capture.response or [])
    text = files.decode(files.join_chunks(pieces, name, MAX_FILE), Path(name))
    is_stream = text.lstrip().startswith(("data:", "event:", "HTTP/"))
    body = {} if is_stream else files.parse_json(text, name)
    if isinstance(body, dict) and any(key in body for key in _PROMPT_KEYS) and not wires.of_response(body):
        return body
    if may_skip:
        return None
    if is_stream or (isinstance(body, dict) and wires.of_response(body)):
        raise UsageError(f"{name} is a response, not a request.", "`thinkcli replay --explain` reads it.")
    raise UsageError(f"{name} is JSON, but no request of a known wire: it has no messages, input or contents.")


def _as_json(results: list[_Linted], with_fix: bool) -> Json:
    findings = [to_builtins(finding) | {"request": result.name} for result in results for finding in result.findings]
    requests = []
    for result in results:
        target = result.report.target
        notes = [notice.summary() for notice in result.report.notices if notice.level == "info"]
        entry = {
            "name": result.name,
            "provider": target.provider,
            "model": target.model,
            "wire": target.wire,
            "notes": notes,
        }
        requests.append(entry | {"body": result.fixed} if with_fix else entry)
    shown: Json = {"findings": findings, "requests": requests}
    if with_fix and len(results) == 1:
        shown["body"] = results[0].fixed
    return shown


def _show(results: list[_Linted], with_fix: bool) -> None:
    """Print the findings. With --fix, stdout holds only the requests: one a line if there are several."""
    tell = warn if with_fix else say
    for result in results:
        notes = [notice for notice in result.report.notices if notice.level == "info"]
        if result.findings or len(results) == 1:
            tell(f"{result.name}, for {result.report.target} on {result.report.target.wire}", "bold")
            for note in notes:
                tell(f"  {note.message}", "dim")
            for finding in result.findings:
                tell(f"\n  {finding.path} [{finding.code}]", "yellow")
                tell(f"    {finding.message}\n    Cure: {finding.cure}")
            tell("")
        if result.fixed:
            say(jsontext.dumps(result.fixed, indent=2 if len(results) == 1 else None))
    total = sum(len(result.findings) for result in results)
    where = f" in {len(results):,} requests" if len(results) > 1 else ""
    tell(f"{reports.count_of(total, 'problem').capitalize()} found{where}.", "red" if total else "green")


def _as_check(result: _Linted) -> Check:
    detail = "\n".join(f"{finding.path}: {finding.message} [{finding.code}]" for finding in result.findings)
    target = result.report.target
    return Check("lint", target.model, "fail" if detail else "pass", detail, target.provider, result.name)
