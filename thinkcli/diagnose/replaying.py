"""One saved exchange on its way through the pipeline: how to split it, and what to check afterwards."""

from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec.structs import replace

from thinkcli.captures import expectations, fixtures
from thinkcli.captures.capture import Capture
from thinkcli.captures.expectations import ExpectedSplit
from thinkcli.captures.fixtures import Fixture
from thinkcli.catalog import Catalog
from thinkcli.core.errors import UsageError
from thinkcli.core.model.choices import TagMode
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import BROKEN_OFF, Reply
from thinkcli.core.model.rules import Rules
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.request.translate import offered_tools, split_options
from thinkcli.diagnose.checks import Check, Result
from thinkcli.diagnose.lint import Linter, Report
from thinkcli.diagnose.offline import NO_EXPECTATIONS, Case
from thinkcli.store import files


class SavedExchange:
    """A capture that is being replayed, with its fixture's expectations.

    `usual_tags` is the tag mode for a file that has no expectations.
    """

    def __init__(self, fixture: Fixture, capture: Capture, linter: Linter, usual_tags: TagMode) -> None:
        self.fixture = fixture
        self.capture = capture
        self.name = f"{fixture.name}#{capture.number}" if capture.number else fixture.name
        self.expects = fixture.expects or replace(NO_EXPECTATIONS, tags=usual_tags)
        self.provider = linter.provider_of(capture) or self.expects.provider
        self._linter = linter
        self._kept: list[str] = []

    def options(self) -> SplitOptions:
        """Choose how to split the response: as it was live if the request was saved, or else as the fixture says."""
        report = self._report
        if not (report and report.request and self.capture.request):
            return self.expects.options()
        thinking_off = report.request.intent.mode == "off"
        tools = offered_tools(report.request)
        options = split_options(report.request, self.capture.request, None, tools, thinking_off)
        return replace(options, tags=self.expects.tags)

    def body(self, keep: bool) -> Iterator[str]:
        """Yield the response in pieces. With `keep`, they are kept for `other_notices` to check their framing."""
        if self.capture.response is None:
            raise UsageError(f"{self.name}: the capture has not kept this response's body. Export it with its content.")
        for piece in self.capture.response:
            if keep:
                self._kept.append(piece)
            yield piece

    def other_notices(self) -> list[Notice]:
        """Return the notices that the splitter does not give: about the request, and about a kept body's framing."""
        from thinkcli.diagnose.framing import framing_notices

        report = self._report
        if self.capture.client_request:
            report = self._linter.lint(self.capture, self.capture.client_request)
        about_request = report.findings if report and self.provider else []
        return [*about_request, *framing_notices("".join(self._kept))]

    def rules(self, catalog: Catalog) -> Rules | None:
        """Return the rules for the exchange's provider and model, or None if the provider is unknown."""
        if self.provider not in catalog.names:
            return None
        return self._linter.target(self.provider or "", next(iter(self.expects.models), None)).rules

    def update(self, reply: Reply, tags: TagMode | None) -> None:
        """Write `reply` to the fixture's TOML file as its expected split."""
        body = self.fixture.body
        if body is None or body == files.STDIN or files.is_stream(body):
            raise UsageError(f"--update writes beside a file, and {self.name} is not one.")
        if reply.broke_off and _expects_success(self.expects.split):
            problem = f"{self.name} now ends with {reply.finish}, and a failed reply never replaces a good one."
            raise UsageError(problem, "Remove its [split] table first, if that is meant.")
        self.expects = replace(self.expects, split=ExpectedSplit.of(reply), tags=tags or self.expects.tags)
        self.fixture = replace(self.fixture, expects=self.expects)
        expectations.write_expectations(fixtures.sidecar_to_write(body), self.expects, fixtures.sidecar(body))

    def checks(self, reply: Reply, name: str, catalog: Catalog, strict: bool) -> Iterator[Check]:
        """Check the fixture's requests and split. If no split is expected, check that the reply finished well."""
        case = Case(replace(self.fixture, name=name), reply)
        if self.expects.requests:
            yield from case.request_checks(catalog.provider_of(self.expects.provider, None))
        if self.expects.split:
            yield case.split_check(self._model, self.provider)
        else:
            yield self._finish_check(reply, name, strict)

    def forbidden(self, notices: list[Notice], name: str, codes: Collection[str]) -> Check:
        """Make the check of `--fail-on`, which fails if a notice's code is among `codes`."""
        found = [notice for notice in notices if notice.code in codes]
        if found:
            detail = "\n".join(f"{notice.code}: {notice.message}" for notice in found)
            return Check("fail-on", self._model, "fail", detail, self.provider, name)
        return Check("fail-on", self._model, "pass", "No such notice was found.", self.provider, name)

    def _finish_check(self, reply: Reply, name: str, strict: bool) -> Check:
        messages = [notice.message for notice in reply.notices]
        detail = " ".join([f"It finished with {reply.finish}.", *messages, reply.error or ""]).strip()
        result: Result = "pass" if reply.passes(strict) else "fail"
        return Check("finish", self._model, result, detail, self.provider, name)

    @property
    def _model(self) -> str:
        return next(iter(self.expects.models), "")

    @cached_property
    def _report(self) -> Report | None:
        """The linter's report on the saved request, if there is one."""
        return self._linter.lint(self.capture, self.capture.request) if self.capture.request else None


def _expects_success(split: ExpectedSplit | None) -> bool:
    return split is not None and split.finish not in BROKEN_OFF and split.error is None
