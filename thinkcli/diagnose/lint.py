"""Say what a provider would refuse or ignore in a request. The findings are the translation's notices, and no more."""

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.captures.capture import Capture
from thinkcli.catalog import GENERIC, Catalog, urls
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import translate
from thinkcli.core.wires.common.formats import ProviderFormat


class Report(Struct, frozen=True):
    target: Target
    notices: list[Notice]
    request: Request | None = None
    fixed: Json | None = None
    """None if the request cannot be mended."""

    @property
    def findings(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.level != "info"]


class Linter:
    """`provider`, `model` and `wire` are the user's word, and beat what a capture or its request says."""

    def __init__(self, catalog: Catalog, provider: str | None, model: str | None, wire: Wire | None = None) -> None:
        self._catalog = catalog
        self._provider, self._model = catalog.split_id(provider, model)
        self._wire = wire
        self._finder = urls.ProviderFinder(catalog)

    def provider_of(self, capture: Capture) -> str | None:
        own = capture.provider if capture.provider in self._catalog.names else None
        return self._provider or own or (self._finder.provider_of(capture.url) if capture.url else None)

    def lint(self, capture: Capture, body: Json) -> Report:
        """A provider that cannot be told gets only what holds for any provider."""
        provider, model = self._catalog.split_id(self.provider_of(capture), as_text(body.get("model")) or None)
        model = self._model or capture.model or model or urls.model_of(capture.url)
        served = self._catalog.provider(provider or GENERIC).wires
        wire_in_url = wires.of_url(capture.url) if body is capture.request else None
        if isinstance(wire_in_url, ProviderFormat):
            wire = wire_in_url.name
        else:
            wire = wires.of_request(body, self._wire or served[0])
        target = self.target(provider or GENERIC, model, self._wire or (wire if wire in served else served[0]))

        notices = []
        if wire not in served and not (self._wire or capture.client_request):
            message = f"{target.provider} does not serve the {wire} wire; it has {', '.join(served)}."
            notices.append(Notice("wire-respelled", message, path="model"))
        try:
            request = read_request(body, wire=wire)
            translation = translate(replace(request, stream=bool(request.stream)), target)
        except UsageError as error:
            return Report(target, [*notices, Notice("request-invalid", str(error), path=error.path or "messages")])
        return Report(target, notices + translation.all_notices, request, _without_additions(translation.body, body))

    def target(self, provider: str, model: str | None, wire: Wire | None = None) -> Target:
        known = self._catalog.provider(provider)
        return known.target(model or known.facts.default_model or "default", wire)


def _without_additions(fixed: Json, body: Json) -> Json:
    """How the reply is delivered is the client's own business."""
    mended = dict(fixed)
    if "stream_options" not in body:
        mended.pop("stream_options", None)
    if "stream" not in body and not fixed.get("stream"):
        mended.pop("stream", None)
    return mended
