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
from thinkcli.diagnose.checks import Check, Result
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

_MOST_PIECES = 10_000


class Case:
    """Runs the checks of one fixture. Its body is split once, however many models and providers share it.

    Pass `reply` if the body has been split already.
    """

    def __init__(self, fixture: Fixture, reply: Reply | None = None) -> None:
        self.fixture = fixture
        self.expects = fixture.expects or NO_EXPECTATIONS
        self._reply = reply
        self._requests: dict[int, Request] = {}
        """The parsed request of each `ExpectedRequest`, by its `id()`."""

    @property
    def reply(self) -> Reply:
        if self._reply is None:
            self._reply = self._split(Splitter, [self._body])
        return self._reply

    def all_checks(self, provider: Provider | None, wanted: str | None) -> Iterator[Check]:
        """Check the fixture's requests and its split, for each of its models or only for the model `wanted`."""
        if provider:
            yield from self.request_checks(provider, wanted)
        if not self.fixture.body:
            return
        name = provider.name if provider else None
        for model in self._models(provider, wanted):
            yield self.split_check(model, name)
            yield self._check("re-cut", model, name, self._recut_differences, "Other cuts give the same split.")

    def split_check(self, model: str, provider: str | None = None) -> Check:
        """Check that the body splits into the expected reply."""
        if not self.expects.split:
            return replace(self._check("split", model, provider, [], "No split is expected of it."), result="skip")
        return self._check("split", model, provider, self._split_differences, "The split is as expected.")

    def request_checks(self, provider: Provider, wanted: str | None = None) -> Iterator[Check]:
        """Check that each expected request translates as it should, for each model."""
        for expected in self.expects.requests:
            for model in self._models(provider, wanted, expected.models):
                yield self._request_check(expected, provider, model)

    def _request_check(self, expected: ExpectedRequest, provider: Provider, model: str) -> Check:
        intent = expected.intent or self.expects.intent
        try:
            translation = self._translate(expected, provider, model)
            if self.expects.provider not in (None, provider.name):  # an inherited fixture has its parent's URL
                expected = replace(expected, url=None)
            differences = list(request_differences(expected, translation))
        except UsageError as error:
            differences = [str(error)]
        differences = [f"With {intent}, {difference}" for difference in differences]
        if_passed = f"With {intent}, the request is as expected."
        return self._check(_check_name(expected, intent), model, provider.name, differences, if_passed)

    def _models(self, provider: Provider | None, wanted: str | None, named: Iterable[str] = ()) -> list[str]:
        """List the models to check: those `named`, or else the fixture's, or else the provider's default."""
        fallback = provider.facts.default_model if provider else self.fixture.name
        models = list(named) or self.expects.models or [fallback]
        if provider and provider.facts.serves and self.expects.provider != provider.name:
            models = [model for model in models if model in provider.facts.serves]
        if wanted:
            models = [model for model in models if model.lower() == wanted.lower()]
        return models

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
        """The ways in which the reply changes when the same body arrives in other pieces."""
        body = self._body
        if self.reply.failure and self.reply.failure.cause == "foreign":
            return [self.reply.failure.message]
        smallest = 1 + len(body) // _MOST_PIECES
        replies = {}
        for size in (smallest, smallest * 37):
            pieces = (body[start : start + size] for start in range(0, len(body), size))
            replies[f"Cut every {size} bytes"] = self._split(Splitter, pieces)
        if not self.reply.found("field-cumulative"):  # a delta that repeats all the text so far cannot be cut
            replies["With one character a delta"] = self._split(RecutSplitter, [body])
        whole = ExpectedSplit.of(self.reply)
        differences = []
        for how, reply in replies.items():
            differences += [f"{how}, {difference}" for difference in split_differences(whole, reply)]
        return differences

    def _split(self, splitter_class: type[Splitter], chunks: Iterable[bytes]) -> Reply:
        splitter = splitter_class(replace(self.expects.options(), part_events=False), status=self.expects.status)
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
            assistant = self.reply.as_message(origin_of(target, request))
            results = [result_message(call, "Done") for call in self.reply.tool_calls]
            next_messages = results or [text_message("user", "Go on")]
            request = replace(request, messages=(*request.messages, assistant, *next_messages))
        return translate(request, target)

    def _check(self, name: str, model: str, provider: str | None, differences: list[str], if_passed: str) -> Check:
        """Make a check that fails with `differences` as its detail, or passes if there are none."""
        detail = "\n".join(differences)
        result: Result = "fail" if detail else "pass"
        return Check(name, model, result, detail or if_passed, provider, self.fixture.name, self.expects.origin)


def check_bundled(providers: Iterable[Provider], model: str | None) -> Iterator[Check]:
    """Check providers against the bundled fixtures. One that extends another is also held to that one's fixtures."""
    cases: dict[str, list[Case]] = {}
    for provider in providers:
        for name in provider.lineage:
            if name not in cases:
                found = fixtures.in_folder(fixtures.bundled_folder() / name, Path(name))
                cases[name] = [Case(fixture) for fixture in found]
            for case in cases[name]:
                yield from case.all_checks(provider, model)


def check_own(
    found: Iterable[Fixture], catalog: Catalog, provider: Provider | None, model: str | None
) -> Iterator[Check]:
    """Check a user's fixtures: each against the provider that it names, or only those that apply to `provider`."""
    for case in map(Case, found):
        own = case.expects.provider
        if provider is None:
            yield from case.all_checks(catalog.provider(own) if own else None, model)
        elif own in (None, *provider.lineage):
            yield from case.all_checks(provider, model)


def _check_name(expected: ExpectedRequest, intent: Intent) -> str:
    if expected.followup:
        return "send-back"
    if expected.given:
        return "fields"
    return "effort" if intent.level or intent.budget else intent.mode
