"""Run `thinkcli replay`."""

from collections.abc import Iterator
from textwrap import shorten

from msgspec import to_builtins
from msgspec.structs import replace

from thinkcli.captures import fixtures, formats
from thinkcli.captures.capture import OtherContentError
from thinkcli.captures.fixtures import Fixture
from thinkcli.captures.playback import Playback
from thinkcli.cli.replay.options import ReplayOptions
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.notices import Notice, codes_named
from thinkcli.core.model.reply import Reply
from thinkcli.diagnose.checks import Check, any_failed
from thinkcli.diagnose.explain import explain
from thinkcli.diagnose.lint import Linter
from thinkcli.diagnose.replaying import SavedExchange
from thinkcli.diagnose.survey import MANY_FILES, Survey
from thinkcli.store import settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain import junit, reports
from thinkcli.ui.plain.json_views import EventsView
from thinkcli.ui.plain.output import say, say_json, warn
from thinkcli.ui.plain.survey import show_counts, show_skipped
from thinkcli.ui.plain.text_views import for_people
from thinkcli.ui.plain.view import View


def run(options: ReplayOptions) -> int:
    if options.events and (options.explain or options.as_json):
        raise UsageError("--events is a format of its own, and does not go with --explain or --json.")
    junit.check_target(options.junit)
    found = [fixture for source in options.sources for fixture in fixtures.resolve(source, fixtures.MAY_BE_CAPTURES)]
    return _Replay(options, found).run()


class _Replay:
    """One run of the command: plays each fixture, checks it, and collects the results."""

    def __init__(self, options: ReplayOptions, found: list[Fixture]) -> None:
        self._options = options
        self._found = found
        self._only_problems = len(found) >= MANY_FILES and not (options.as_json or options.events or options.pace)
        self._survey = Survey(options.sources)
        self._settings = settings.load()
        resolver = Resolver(self._settings.without_model())  # a replay gives the same result for every user
        self._catalog = resolver.catalog
        self._linter = Linter(resolver, Selection(options.provider))
        self._forbidden = codes_named(options.fail_on or [])
        self._checks: list[Check] = []
        self._results: list[Json] = []
        self._replies = 0
        self._unreadable = False

    def run(self) -> int:
        options = self._options
        found = self._found
        for fixture in found:
            try:
                self._replay_file(fixture, among_others=len(found) > 1)
            except UsageError as error:
                if len(found) == 1 and not (options.junit or self._replies):
                    raise
                if isinstance(error, OtherContentError) and len(found) > 1 and fixture.may_be_anything:
                    self._survey.skip(str(fixture.body), error.reason)
                else:
                    self._cannot_read(fixture.name, error)
        if not self._checks:
            self._cannot_read(options.sources[0], UsageError("None of these files holds a model's response."))

        several = len(found) > 1 or self._replies != 1 or self._unreadable
        if options.as_json:
            results = {"replies": self._results} | self._survey.to_dict() if several else self._results[0]
            say_json(results | {"checks": self._checks})
        elif self._only_problems:
            show_counts(self._survey, warn)
        show_skipped(self._survey)
        if several and not options.as_json:
            warn(reports.tally(self._checks))
        junit.write(self._checks, "thinkcli replay", options.junit)
        return 2 if self._unreadable else int(any_failed(self._checks))

    def _replay_file(self, fixture: Fixture, among_others: bool) -> None:
        assert fixture.body
        for capture in formats.read(fixture.body):
            saved = SavedExchange(fixture, capture, self._linter, self._settings.tags)
            if capture.number and (self._options.update or fixture.expects):
                raise UsageError(f"{fixture.name} is a capture, and only a raw response can have expectations.")
            has_heading = not (self._options.as_json or self._options.explain or self._only_problems)
            if (among_others or capture.number) and has_heading:
                warn(f"── {saved.name}", "bold")
            try:
                self._judge(saved, self._play(saved))
            except UsageError as error:
                if not capture.number:
                    raise
                self._cannot_read(saved.name, error)

    def _cannot_read(self, name: str, error: UsageError) -> None:
        warn(f"error: {error.with_hint}", "red")
        self._checks.append(Check("read", "", "fail", str(error), fixture=name))
        self._unreadable = True

    def _view(self) -> View:
        options = self._options
        if options.events:
            return EventsView()
        if options.as_json or options.explain or self._only_problems:
            return View()
        return for_people(options.reasoning or self._settings.reasoning, timed=bool(options.pace))

    def _play(self, saved: SavedExchange) -> list[Reply]:
        options = self._options
        with self._view() as view:
            split = saved.options()
            split = replace(split, tags=options.tags or split.tags, hold=not view.retracts, part_events=options.events)
            body = saved.body(keep=options.explain or bool(self._forbidden))
            status = saved.capture.status or saved.expects.status
            playback = Playback(replace(saved.capture, response=body, status=status), saved.name, split, options.pace)
            playback.play(view.show)
        return playback.replies

    def _judge(self, saved: SavedExchange, replies: list[Reply]) -> None:
        options = self._options
        if len(replies) > 1 and (options.update or saved.expects.split):
            raise UsageError(f"{saved.name} holds {len(replies)} replies, and a fixture has one.")
        if options.update:
            saved.update(replies[0], options.tags)
            warn(f"Updated the expectations of {saved.name}.")
        others = saved.other_notices() if options.explain or self._forbidden else []
        for number, reply in enumerate(replies, 1):
            name = f"{saved.name}#{number}" if len(replies) > 1 else saved.name
            checks = list(self._checks_of(saved, reply, name, others))
            self._report(saved, reply, name, others)
            for check in checks:
                if check.result == "fail" and check.name != "finish":  # a bad finish has been shown already
                    warn(reports.failure_text(check), "red")
            self._checks += checks
            self._replies += 1
            others = []

    def _checks_of(self, saved: SavedExchange, reply: Reply, name: str, others: list[Notice]) -> Iterator[Check]:
        yield from saved.checks(reply, name, self._catalog, self._options.strict)
        if self._forbidden:
            yield saved.forbidden([*others, *reply.all_notices], name, self._forbidden)

    def _report(self, saved: SavedExchange, reply: Reply, name: str, others: list[Notice]) -> None:
        options = self._options
        origin = saved.fixture.expects.origin if saved.fixture.expects else None
        problems = [notice.code for notice in (*others, *reply.all_notices) if notice.is_problem]
        self._survey.count(problems, saved.provider)
        if self._only_problems and not problems:
            return
        explanation = explain(reply, others, saved.rules(self._catalog)) if options.explain else None
        if options.as_json:
            result = reply.to_dict() | {"fixture": name, "origin": origin, "provider": saved.provider}
            if explanation:
                result |= to_builtins(explanation) | {"sources": reply.sources}
            self._results.append(result)
        elif explanation:
            if self._replies:
                say()
            reports.show_explanation(f"{name} ({origin})" if origin else name, saved.provider, reply, explanation)
        elif self._only_problems:
            error = f" ({shorten(reply.error, 100, placeholder='…')})" if reply.error else ""
            warn(f"{name}: {', '.join(dict.fromkeys(problems))}{error}", "yellow")
