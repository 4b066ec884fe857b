"""Run `thinkcli replay`."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from thinkcli.captures import fixtures
from thinkcli.captures.fixtures import Expectations, ExpectedSplit, Fixture
from thinkcli.client.turn import SavedTurn
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Display, TagMode
from thinkcli.core.model.events import Reply
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.explain import explain
from thinkcli.diagnose.offline import Case
from thinkcli.store import files
from thinkcli.store import settings as config
from thinkcli.store.settings import Settings
from thinkcli.ui.plain import reports, views
from thinkcli.ui.plain.output import say, say_json, warn


class Replayer(Struct):
    explain: bool
    events: bool
    update: bool
    pace: float
    display: Display | None
    tags: TagMode | None
    as_json: bool
    strict: bool

    def run(self, sources: list[str], junit: Path | None) -> int:
        if self.events and (self.explain or self.as_json):
            raise UsageError("--events is a format of its own, and does not go with --explain or --json.")
        settings = config.load()
        found = [fixture for source in sources for fixture in fixtures.resolve(source)]
        checks: list[Check] = []
        results: list[Json] = []
        unreadable = False
        for fixture in found:
            if len(found) > 1 and not (self.as_json or self.explain):
                warn(f"── {fixture.name}", "bold")
            try:
                reply = self._play(fixture, settings)
                own = list(self._checks(fixture, reply, settings))
            except UsageError as error:
                if len(found) == 1 and not junit:
                    raise
                warn(f"error: {error}", "red")
                checks.append(Check("read", "", "fail", str(error), fixture=fixture.name))
                unreadable = True
                continue
            checks += own
            results += self._report(fixture, reply, own, last=fixture is found[-1])
        if self.as_json:
            say_json((results[0] if len(found) == len(results) == 1 else {"replies": results}) | {"checks": checks})
        elif len(found) > 1:
            warn(reports.tally(checks))
        if junit:
            reports.write_junit(checks, "thinkcli replay", junit)
        return 2 if unreadable else int(any(check.result == "fail" for check in checks))

    def _play(self, fixture: Fixture, settings: Settings) -> Reply:
        assert fixture.body
        if self.update and fixture.body == files.STDIN:
            raise UsageError("--update writes beside a file, and standard input is not one.")
        if self.events:
            view: views.View = views.EventsView()
        elif self.as_json or self.explain:
            view = views.View()
        else:
            view = views.for_people(self.display or settings.reasoning, timed=bool(self.pace))
        expects = self._expectations(fixture, settings)
        options = expects.options(hold=not view.retracts)
        with view:
            turn = SavedTurn(files.stream_text(fixture.body), fixture.name, options, expects.status, self.pace)
            return turn.play(view.show)

    def _expectations(self, fixture: Fixture, settings: Settings) -> Expectations:
        expects = fixture.expects or Expectations(fixtures.FORMAT, "unknown", tags=settings.tags)
        return replace(expects, tags=self.tags or expects.tags)

    def _checks(self, fixture: Fixture, reply: Reply, settings: Settings) -> Iterator[Check]:
        if self.update and fixture.body:
            expects = replace(self._expectations(fixture, settings), split=ExpectedSplit.of(reply))
            fixtures.write_expectations(fixture.body, expects)
            warn(f"Wrote {fixtures.sidecar(fixture.body)}.")
            fixture = replace(fixture, expects=expects)
        case = Case(fixture, reply)
        expects, model = case.expects, next(iter(case.expects.models), "")
        if expects.requests:
            yield from case.request_checks(settings.catalog.host_of(expects.provider, None))
        if expects.split:
            yield case.split_check(model, expects.provider)
        else:
            sound = reply.passes(self.strict)
            detail = " ".join([f"It finished with {reply.finish}.", *(notice.message for notice in reply.notices)])
            detail += f" {reply.error}" if reply.error else ""
            yield Check("finish", model, "pass" if sound else "fail", detail, expects.provider, fixture.name)

    def _report(self, fixture: Fixture, reply: Reply, checks: list[Check], last: bool) -> list[Json]:
        origin = fixture.expects.origin if fixture.expects else None
        if self.explain and not self.as_json:
            reports.show_explanation(fixture.name, origin, reply, explain(reply))
            if not last:
                say()
        for check in checks:
            if check.result == "fail" and check.name != "finish":  # a bad finish has been shown already
                warn(reports.failure_text(check), "red")
        if not self.as_json:
            return []
        explanation = to_builtins(explain(reply)) | {"sources": reply.sources} if self.explain else {}
        return [views.reply_json(reply) | {"fixture": fixture.name, "origin": origin} | explanation]
