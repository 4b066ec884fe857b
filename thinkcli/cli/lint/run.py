"""Run `thinkcli lint`."""

from pathlib import Path

from thinkcli.captures.capture import OtherContentError
from thinkcli.catalog import GENERIC
from thinkcli.cli.lint import inputs, results
from thinkcli.cli.lint.inputs import SavedRequest
from thinkcli.cli.lint.options import LintOptions
from thinkcli.cli.lint.results import Linted
from thinkcli.core.errors import UsageError
from thinkcli.core.model.notices import CODES, codes_named
from thinkcli.diagnose.checks import Check, any_failed
from thinkcli.diagnose.explain import Finding
from thinkcli.diagnose.fixing import smallest_fix
from thinkcli.diagnose.lint import Linter, refusal_in
from thinkcli.diagnose.survey import MANY_FILES, Survey
from thinkcli.store import settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain import junit
from thinkcli.ui.plain.output import say, say_json, warn
from thinkcli.ui.plain.survey import show_counts, show_skipped


def run(options: LintOptions) -> int:
    junit.check_target(options.junit)
    if options.live and options.fix:
        raise UsageError("--live and --fix each print a request, so use one at a time.")
    if options.fix and options.ignore:
        raise UsageError("--fix repairs every finding, so it does not go with --ignore.")
    lint = _Lint(options)
    paths = inputs.files_named(options.sources)
    return lint.run_live(paths) if options.live else lint.run(paths)


class _Lint:
    """One run of the command."""

    def __init__(self, options: LintOptions) -> None:
        self._options = options
        self._resolver = Resolver(settings.load())
        self._linter = Linter(self._resolver, Selection(options.provider, options.model, options.address()))
        self._ignored = codes_named(options.ignore or [])
        self._failing = codes_named(options.fail_on) if options.fail_on else set(CODES)
        self._survey = Survey(options.sources)

    def run(self, paths: list[Path]) -> int:
        linted: list[Linted] = []
        unreadable = []
        for path in paths:
            try:
                linted.extend(map(self._lint, inputs.requests_in(path)))
            except UsageError as error:
                if len(paths) == 1:
                    raise
                if isinstance(error, OtherContentError):
                    self._survey.skip(str(path), error.reason)
                else:
                    warn(f"error: {error.with_hint}", "red")
                    unreadable.append(Check("read", "", "fail", str(error), fixture=str(path)))
        show_skipped(self._survey)
        if not (linted or unreadable):
            raise UsageError("None of these files holds a request body.")

        if self._options.as_json:
            say_json(results.as_json(linted, self._options.fix) | self._survey.to_dict())
        else:
            self._show(linted, in_brief=len(paths) >= MANY_FILES)
        checks = [*(result.as_check() for result in linted), *unreadable]
        junit.write(checks, "thinkcli lint", self._options.junit)
        return 2 if unreadable else int(any_failed(checks))

    def run_live(self, paths: list[Path]) -> int:
        from thinkcli.cli.lint import live

        saved = live.choose([saved for path in paths for saved in inputs.requests_in(path)])
        linted = self._lint(saved)
        if any(finding.code == "wire-respelled" for finding in linted.findings):
            raise UsageError(f"{saved.name} is for a wire that {linted.target.provider} does not serve.")
        target = live.target_for(saved, linted.target, self._options, self._resolver)
        if not self._options.as_json and linted.findings:
            results.show_in_full(linted, say)
        outcome = live.search(saved.body, target, self._options, self._resolver.settings)
        if self._options.as_json:
            say_json(results.as_json([linted], with_fix=False) | {"live": outcome.to_dict()})
        else:
            live.show(outcome, target)
        checks = [linted.as_check(), outcome.as_check(target, saved.name)]
        junit.write(checks, "thinkcli lint", self._options.junit)
        return int(any_failed(checks, strict=True))

    def _lint(self, saved: SavedRequest) -> Linted:
        name, capture, body = saved
        if not (capture.url or self._linter.setup_for(capture, body).provider):
            message, hint = f"{name} does not say which provider it is for.", "Name one with --provider."
            raise UsageError(message, hint) if "model" in body else OtherContentError(message, "no provider", hint)
        report = self._linter.lint(capture, body)
        target = report.target
        refusal = [] if self._options.live else refusal_in(capture)
        notices = [notice for notice in (*report.findings, *refusal) if notice.code not in self._ignored]
        self._survey.count((notice.code for notice in notices), None if target.provider == GENERIC else target.provider)

        fix = smallest_fix(body, report) if self._options.fix else None
        if fix and capture.url:
            fix = fix._replace(body=capture.redactor().body(fix.body))
        notes = [notice for notice in report.notices if notice.level == "info" and notice.code not in self._ignored]
        findings = [Finding.of(notice, target.rules) for notice in notices]
        fails = any(notice.code in self._failing for notice in notices)
        return Linted(name, target, notes, findings, fails, fix)

    def _show(self, linted: list[Linted], in_brief: bool) -> None:
        """Print the findings. With --fix, stdout holds only the requests: one a line if there are several."""
        tell = warn if self._options.fix else say
        for result in linted:
            if in_brief:
                results.show_in_brief(result, tell)
            elif result.findings or len(linted) == 1:
                results.show_in_full(result, tell)
            if self._options.fix:
                results.show_fix(result, tell, indent=2 if len(linted) == 1 else None)
        if in_brief and self._survey.counts:
            tell("")
            show_counts(self._survey, tell)
        results.show_total(linted, tell)
