"""Check translation and splitting against fixtures, with no key and no network."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from thinkcli.captures import expectations, fixtures, formats
from thinkcli.captures.expectations import Expectations, ExpectedRequest, ExpectedSplit
from thinkcli.captures.fixtures import Fixture
from thinkcli.catalog import Catalog
from thinkcli.catalog.provider import Provider
from thinkcli.core.errors import UsageError
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import result_message, text_message
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.request.read import read_request
from thinkcli.core.request.send_back import origin_of
from thinkcli.core.request.translate import Translation, translate
from thinkcli.core.splitter import Splitter
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.differences import request_differences, split_differences
from thinkcli.diagnose.recut import RecutSplitter

COLUMNS = {
    "switch": ("auto", "on", "off", "effort"),
    "fields": ("fields",),
    "send-back": ("send-back",),
    "split": ("split", "re-cut"),
}
"""The names of the checks, by the column that sums them up."""

NO_EXPECTATIONS = Expectations(expectations.FORMAT, "unknown")


class Case:
    """One fixture. Its body is split once, however many models and providers share it."""

    def __init__(self, fixture: Fixture, reply: Reply | None = None) -> None:
        self.fixture = fixture
        self.expects = fixture.expects or NO_EXPECTATIONS
        self._reply = reply
        self._requests: dict[int, Request] = {}

    @property
    def reply(self) -> Reply:
        self._reply = self._reply or self._split(Splitter, [self._body])
        return self._reply

    def all_checks(self, provider: Provider | None, wanted: str | None) -> Iterator[Check]:
        if provider:
            yield from self.request_checks(provider, wanted)
        name = provider.name if provider else None
        for model in self.models(provider, wanted) if self.fixture.body else []:
            yield self.split_check(model, name)
            yield self._check("re-cut", model, name, self._recut_differences, "Other cuts give the same split.")

    def split_check(self, model: str, provider: str | None = None) -> Check:
        if not self.expects.split:
            return replace(self._check("split", model, provider, [], "No split is expected of it."), result="skip")
        return self._check("split", model, provider, self._split_differences, "The split is as expected.")

    def request_checks(self, provider: Provider, wanted: str | None = None) -> Iterator[Check]:
        inherited = self.expects.provider not in (None, provider.name)
        for expected in self.expects.requests:
            intent = expected.intent or self.expects.intent
            for model in self.models(provider, wanted, expected.models):
                try:
                    translation = self._translate(expected, provider, model)
                    differences = list(
                        request_differences(replace(expected, url=None) if inherited else expected, translation)
                    )
                except UsageError as error:
                    differences = [str(error)]
                differences = [f"With {intent}, {difference}" for difference in differences]
                sound = f"With {intent}, the request is as expected."
                yield self._check(_name_of(expected, intent), model, provider.name, differences, sound)

    def models(self, provider: Provider | None, wanted: str | None, named: Iterable[str] = ()) -> list[str]:
        models = list(named) or self.expects.models or [provider.facts.default_model if provider else self.fixture.name]
        if provider and provider.facts.serves and self.expects.provider != provider.name:
            models = [model for model in models if model in provider.facts.serves]
        return [model for model in models if not wanted or model.lower() == wanted.lower()]

    @cached_property
    def _body(self) -> bytes:
        if not self.fixture.body:
            raise UsageError(f"{self.fixture.name} expects a follow-up, but there is no response beside it.")
        capture = next(formats.read(self.fixture.body))
        return "".join(capture.response or []).encode(errors="surrogateescape")

    @cached_property
    def _split_differences(self) -> list[str]:
        return list(split_differences(self.expects.split, self.reply)) if self.expects.split else []

    @cached_property
    def _recut_differences(self) -> list[str]:
        body = self._body
        if self.reply.failure and self.reply.failure.cause == "foreign":
            return [self.reply.failure.message]
        smallest = 1 + len(body) // 10_000
        replies = {}
        for size in (smallest, smallest * 37):
            pieces = (body[start : start + size] for start in range(0, len(body), size))
            replies[f"Cut every {size} bytes"] = self._split(Splitter, pieces)
        if not self.reply.found("field-cumulative"):  # snapshots cannot be cut
            replies["With one character a delta"] = self._split(RecutSplitter, [body])
        whole = ExpectedSplit.of(self.reply)
        return [
            f"{how}, {difference}" for how, reply in replies.items() for difference in split_differences(whole, reply)
        ]

    def _split(self, kind: type[Splitter], chunks: Iterable[bytes]) -> Reply:
        splitter = kind(replace(self.expects.options(), part_events=False), status=self.expects.status)
        for chunk in chunks:
            splitter.feed(chunk)
        return splitter.reply

    def _translate(self, expected: ExpectedRequest, provider: Provider, model: str) -> Translation:
        target = provider.target(model, expected.wire or self.expects.wire)
        if id(expected) not in self._requests:
            body = {"messages": [{"role": "user", "content": "Hello"}]} | expected.given
            self._requests[id(expected)] = read_request(body, self.fixture.name, wire="openai-chat")
        request = self._requests[id(expected)].with_intent(expected.intent or self.expects.intent)
        if expected.followup:
            results = [result_message(call, "Done") for call in self.reply.tool_calls]
            later = (self.reply.as_message(origin_of(target, request)), *(results or [text_message("user", "Go on")]))
            request = replace(request, messages=request.messages + later)
        return translate(request, target)

    def _check(self, name: str, model: str, provider: str | None, differences: list[str], sound: str) -> Check:
        detail = "\n".join(differences)
        return Check(
            name, model, "fail" if detail else "pass", detail or sound, provider, self.fixture.name, self.expects.origin
        )


def check_bundled(providers: Iterable[Provider], model: str | None) -> Iterator[Check]:
    """A regional provider is held to the fixtures of the one that it extends, as well as to its own."""
    cases: dict[str, list[Case]] = {}
    for provider in providers:
        for name in provider.lineage:
            if name not in cases:
                cases[name] = list(map(Case, fixtures.in_folder(fixtures.bundled_folder() / name, Path(name))))
            for case in cases[name]:
                yield from case.all_checks(provider, model)


def check_own(
    found: Iterable[Fixture], catalog: Catalog, provider: Provider | None, model: str | None
) -> Iterator[Check]:
    for case in map(Case, found):
        own = case.expects.provider
        if provider is None:
            yield from case.all_checks(catalog.provider(own) if own else None, model)
        elif own in (None, *provider.lineage):
            yield from case.all_checks(provider, model)


def _name_of(expected: ExpectedRequest, intent: Intent) -> str:
    if expected.followup:
        return "send-back"
    if expected.given:
        return "fields"
    return "effort" if intent.level or intent.budget else intent.mode
