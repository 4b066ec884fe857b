"""Check translation and splitting against fixtures, with no key and no network."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from thinkcli.captures import fixtures
from thinkcli.captures.fixtures import Expectations, ExpectedRequest, ExpectedSplit, Fixture
from thinkcli.catalog import Catalog, Host
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import Reply
from thinkcli.core.model.messages import Message, Text, ToolResult
from thinkcli.core.request.history import origin_of
from thinkcli.core.request.read import parse_request
from thinkcli.core.request.translate import Translation, translate
from thinkcli.core.splitter import Splitter
from thinkcli.diagnose import differences as compare
from thinkcli.diagnose.checks import Check, Result
from thinkcli.diagnose.recut import RecutSplitter
from thinkcli.store import files

COLUMNS = {
    "switch": ("auto", "on", "off", "effort"),
    "fields": ("fields",),
    "send-back": ("send-back",),
    "split": ("split", "re-cut"),
}
"""The names of the checks, by the column that sums them up."""
_NO_EXPECTATIONS = Expectations(fixtures.FORMAT, "unknown")


class Case:
    """One fixture. Its body is split once, however many models and hosts share it."""

    def __init__(self, fixture: Fixture, reply: Reply | None = None) -> None:
        self.fixture = fixture
        self.expects = fixture.expects or _NO_EXPECTATIONS
        self._reply = reply

    @property
    def reply(self) -> Reply:
        self._reply = self._reply or self._split(Splitter, [self._body])
        return self._reply

    def all_checks(self, host: Host | None, wanted: str | None) -> Iterator[Check]:
        if host:
            yield from self.request_checks(host, wanted)
        for model in self.models(host, wanted) if self.fixture.body else []:
            yield self.split_check(model, host.name if host else None)
            yield self.recut_check(model, host.name if host else None)

    def split_check(self, model: str, provider: str | None = None) -> Check:
        if not self.expects.split:
            return replace(self._check("split", model, provider, [], "No split is expected of it."), result="skip")
        differences = compare.split_differences(self.expects.split, self.reply)
        return self._check("split", model, provider, differences, "The split is as expected.")

    def recut_check(self, model: str, provider: str | None) -> Check:
        return self._check("re-cut", model, provider, self._recut_differences, "Other cuts give the same split.")

    def request_checks(self, host: Host, wanted: str | None = None) -> Iterator[Check]:
        inherited = self.expects.provider not in (None, host.name)
        for expected in self.expects.requests:
            if inherited:
                expected = replace(expected, url=None)
            for model in self.models(host, wanted, expected.models):
                try:
                    differences = list(compare.request_differences(expected, self._translate(expected, host, model)))
                except UsageError as error:
                    differences = [str(error)]
                intent = expected.intent or self.expects.intent
                differences = [f"With {intent}, {difference}" for difference in differences]
                depth = "effort" if intent.level or intent.budget else intent.mode
                kind = "send-back" if expected.followup else "fields" if expected.given else depth
                yield self._check(kind, model, host.name, differences, f"With {intent}, the request is as expected.")

    def models(self, host: Host | None, wanted: str | None, named: Iterable[str] = ()) -> list[str]:
        models = list(named) or self.expects.models or [host.facts.default_model if host else self.fixture.name]
        if host and host.facts.serves and self.expects.provider != host.name:
            models = [model for model in models if model in host.facts.serves]
        return [model for model in models if not wanted or model.lower() == wanted.lower()]

    @cached_property
    def _body(self) -> bytes:
        if not self.fixture.body:
            raise UsageError(f"{self.fixture.name} expects a follow-up, but there is no response beside it.")
        return "".join(files.stream_text(self.fixture.body)).encode(errors="surrogateescape")

    @cached_property
    def _recut_differences(self) -> list[str]:
        body, whole = self._body, ExpectedSplit.of(self.reply)
        if self.reply.failure and self.reply.failure.cause == "foreign":
            return [self.reply.failure.message]
        smallest = 1 + len(body) // 10_000
        cuts = {
            f"Cut every {size} bytes": self._split(Splitter, (body[at : at + size] for at in range(0, len(body), size)))
            for size in (smallest, smallest * 37)
        }
        if "field-cumulative" not in (whole.notices or []):  # snapshots cannot be cut
            cuts["With one character a delta"] = self._split(RecutSplitter, [body])
        return [f"{how}, {diff}" for how, reply in cuts.items() for diff in compare.split_differences(whole, reply)]

    def _split(self, kind: type[Splitter], chunks: Iterable[bytes]) -> Reply:
        splitter = kind(self.expects.options(), status=self.expects.status)
        for chunk in chunks:
            splitter.feed(chunk)
        return splitter.reply

    def _translate(self, expected: ExpectedRequest, host: Host, model: str) -> Translation:
        target = host.target(model, expected.wire or self.expects.wire)
        request = parse_request(
            {"messages": [{"role": "user", "content": "Hello"}]} | expected.given, self.fixture.name
        )
        messages = request.messages
        if expected.followup:
            calls, origin = self.reply.tool_calls, origin_of(target, messages, request.fields)
            results = [Message("tool", (ToolResult(call.id, call.name, "Done"),)) for call in calls]
            replied = Message("assistant", self.reply.parts, origin, self.reply.finish)
            messages += (replied, *(results or [Message("user", (Text("Go on"),))]))
        intent = expected.intent or self.expects.intent or request.intent
        return translate(replace(request, messages=messages, intent=intent), target)

    def _check(self, name: str, model: str, provider: str | None, differences: Iterable[str], sound: str) -> Check:
        detail = "\n".join(differences)
        result: Result = "fail" if detail else "pass"
        return Check(name, model, result, detail or sound, provider, self.fixture.name, self.expects.origin)


def check_bundled(hosts: Iterable[Host], model: str | None) -> Iterator[Check]:
    """A regional host is held to the fixtures of the host that it extends, as well as to its own."""
    cases: dict[str, list[Case]] = {}
    for host in hosts:
        for name in host.lineage:
            if name not in cases:
                cases[name] = list(map(Case, fixtures.in_folder(fixtures.bundled_folder() / name, Path(name))))
            for case in cases[name]:
                yield from case.all_checks(host, model)


def check_own(found: Iterable[Fixture], catalog: Catalog, host: Host | None, model: str | None) -> Iterator[Check]:
    for case in map(Case, found):
        provider = case.expects.provider
        if not host:
            yield from case.all_checks(catalog.host(provider) if provider else None, model)
        elif provider in (None, *host.lineage):
            yield from case.all_checks(host, model)
