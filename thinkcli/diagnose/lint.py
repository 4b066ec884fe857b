"""Say what a provider would refuse or ignore in a request. Most findings are the notices of its translation."""

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.captures.capture import Capture
from thinkcli.catalog import GENERIC, urls
from thinkcli.catalog.provider import Provider
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import translate
from thinkcli.core.splitter import Splitter
from thinkcli.core.wires.common.formats import ProviderFormat
from thinkcli.diagnose import ignored_fields
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.setup import Setup

_CODES_FOR_ANY_HOST = ("request-invalid", "tool-repeated", "history-changed")
_REFUSING_STATUSES = (400, 404, 413, 415, 422)
_NOT_ABOUT_THE_REQUEST = ("key-refused", "quota-exhausted", "rate-limited", "overloaded", "timed-out", "call-invalid")
_LONGEST_ERROR = 2000  # characters; a longer body under HTTP 200 is a reply


class Report(Struct, frozen=True):
    """The result of linting one request."""

    target: Target
    notices: list[Notice]
    request: Request | None = None
    translated: Json | None = None
    """The body with every repair made. None if the request cannot be repaired."""

    @property
    def findings(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.level != "info"]


def lint_request(body: Json, wire: Wire, target: Target) -> Report:
    """Lint a request that is written for `wire`, as `target` would take it."""
    is_unknown_host = target.provider == GENERIC
    meant, notices = (body, []) if is_unknown_host else ignored_fields.respelled(body, target)
    try:
        request = read_request(meant, wire=wire)
        translation = translate(replace(request, stream=bool(request.stream)), target)
    except UsageError as error:
        return Report(target, [*notices, Notice("request-invalid", str(error), path=error.path or "messages")])
    notices += [*translation.all_notices, *ignored_fields.missing(meant, translation)]
    if is_unknown_host:
        notices = [notice for notice in notices if notice.code in _CODES_FOR_ANY_HOST]
    return Report(target, notices, request, _without_additions(translation.body, body))


def unserved_wire(wire: Wire, provider: Provider) -> Notice:
    message = f"{provider.name} does not serve the {wire} wire; it has {', '.join(provider.wires)}."
    return Notice("wire-respelled", message, path="model")


class Linter:
    """Lints requests. What the user's `selection` names overrides what a capture or its request says."""

    def __init__(self, resolver: Resolver, selection: Selection) -> None:
        self._resolver = resolver
        self._catalog = resolver.catalog
        provider, self._model = self._catalog.split_id(selection.provider, selection.model)
        if selection.address.base_url and not provider:
            provider = GENERIC  # only an option may send a provider's key to another address
        self._provider = self._catalog.provider(provider).name if provider else None
        self._wire = selection.address.wire
        self._finder = urls.ProviderFinder(self._catalog)

    def provider_of(self, capture: Capture) -> str | None:
        """The provider that the user or the capture itself names."""
        if self._provider:
            return self._provider
        if capture.provider in self._catalog.names:
            return capture.provider
        return self._finder.provider_of(capture.url) if capture.url else None

    def setup_for(self, capture: Capture, body: Json) -> Setup:
        """The provider and model of a request. The settings only apply to one with no URL whose model they suit."""
        model_in_body = as_text(body.get("model")) or None
        provider, model = self._catalog.split_id(self.provider_of(capture), model_in_body)
        model = self._model or capture.model or model or urls.model_of(capture.url)
        if capture.url:
            return Setup(provider=provider, model=model)
        setup = self._resolver.setup(Selection(provider, model))
        if provider or not (model and setup.provider):
            return setup
        return setup if self._catalog.provider(setup.provider).may_serve(model) else Setup(model=model)

    def lint(self, capture: Capture, body: Json) -> Report:
        """Lint one request. If its provider is not known, only the rules that hold for any provider apply."""
        setup = self.setup_for(capture, body)
        provider = setup.provider or GENERIC
        served = self._catalog.provider(provider).wires
        wire = self._wire_of(capture, body, served[0])
        target = self.target(provider, setup.model, self._wire or (wire if wire in served else served[0]))
        if body is not capture.client_request:  # serve does not pass a client's headers on
            target = _with_beta_headers(target, capture)

        report = lint_request(body, wire, target)
        if wire in served or self._wire or capture.client_request:
            return report
        return replace(report, notices=[unserved_wire(wire, self._catalog.provider(provider)), *report.notices])

    def target(self, provider: str, model: str | None, wire: Wire | None = None) -> Target:
        """A target that needs no address, since nothing is sent to it."""
        known = self._catalog.provider(provider)
        return known.target(model or known.facts.default_model or "default", wire)

    def _wire_of(self, capture: Capture, body: Json, usual: Wire) -> Wire:
        """The wire that a request is written for. `usual` decides for a body that suits several."""
        wire_in_url = wires.of_url(capture.url)
        if body is capture.request and isinstance(wire_in_url, ProviderFormat):
            return wire_in_url.name
        return wires.of_request(body, self._wire or usual)


def _with_beta_headers(target: Target, capture: Capture) -> Target:
    """Add the headers that make a provider accept its beta fields, unless the capture shows that they were not sent."""
    captured = {str(name).lower() for name in capture.headers}
    needed = wires.named(target.wire).beta_fields.values()
    sent = {name: "" for name in needed if name in captured or not captured}
    return replace(target, rules=replace(target.rules, headers=target.rules.headers | sent))


def _without_additions(fixed: Json, body: Json) -> Json:
    """Remove the streaming fields that `translate` has added: how a reply is delivered is the client's choice."""
    repaired = dict(fixed)
    if "stream_options" not in body:
        repaired.pop("stream_options", None)
    if "stream" not in body and not fixed.get("stream"):
        repaired.pop("stream", None)
    return repaired


def refusal_in(capture: Capture) -> list[Notice]:
    """Return a notice if the capture shows that the provider refused the request for what it holds."""
    body = "".join(capture.response or [])
    is_queued = bool(capture.request and capture.request.get("background"))
    if (capture.status or 200) == 200 and (len(body) > _LONGEST_ERROR or is_queued):
        return []
    splitter = Splitter(status=capture.status)
    splitter.feed(body)
    splitter.close()
    failure = splitter.reply.failure
    if not (failure and blames_request(failure)) or splitter.has_output:
        return []
    message = f"The capture shows a refusal: {capture.redactor().text(failure.message)}"
    return [Notice(failure.kind or "request-refused", message, path=as_text(failure.fields.get("param")) or "request")]


def blames_request(failure: Failure) -> bool:
    """Whether a failure is about the request's body, and not about the account or the provider's state."""
    status = failure.status or 200
    if failure.kind in _NOT_ABOUT_THE_REQUEST or failure.cause in ("key", "unreachable"):
        return False
    return status in _REFUSING_STATUSES or (status == 200 and failure.cause == "provider")
