"""Turn a client's request into a model call: read it, route it, restore its reasoning and translate it."""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from thinkcli.client.async_driver import AsyncTransport
from thinkcli.client.client import Client
from thinkcli.core import wires
from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import Translation, translate
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import checks, continuation, unsupported
from thinkcli.serve.headers import with_client_headers
from thinkcli.serve.recent import RecentHistories
from thinkcli.serve.reply_store import ReplyStore
from thinkcli.serve.request_log import RequestLog
from thinkcli.serve.restoring import Restored, Restorer
from thinkcli.serve.routing import Route, Router

_SESSION_HEADERS = ("x-claude-code-session-id", "session-id", "x-session-id", "thread-id")


class Upstream(Struct, kw_only=True):
    """The provider's side of the server, which all requests share."""

    router: Router
    transport: AsyncTransport
    client: Client
    store: ReplyStore
    request_log: RequestLog
    forced_intent: Intent = Intent()
    """Thinking options from the command line. They override the client's."""
    default_intent: Intent = Intent()
    """Thinking options from the settings, for a request that has none."""
    extra: Json = {}
    recent: RecentHistories[Restored] = field(default_factory=RecentHistories)


class ModelCall(Struct, frozen=True, kw_only=True):
    """A client's request, ready to be sent."""

    wire: ServedFormat
    """The wire that the client speaks."""
    body: Json
    given: Request
    """The request as the client wrote it, after any stored turns that it goes on from."""
    restored: Request
    """The same with its reasoning restored."""
    route: Route
    restorer: Restorer
    translation: Translation
    notices: list[Notice]
    """Notices from routing and restoring. The translation has its own."""


def prepare_call(upstream: Upstream, wire: ServedFormat, body: Json, headers: Mapping[str, str]) -> ModelCall:
    """Prepare a request for the provider. Raises UsageError or RefusalError if it cannot be sent."""
    given = read_request(body, wire=_wire_of_body(body, wire).name)
    unsupported.check_request(given)
    given = continuation.with_earlier_turns(given, body, upstream.store)
    route, routing_notices = upstream.router.route(given.model)

    session = " ".join(headers.get(name, "") for name in _SESSION_HEADERS)
    restorer = Restorer(upstream.store, session, checks_prefix=wire.name != route.target.wire)
    restored = restorer.restore(continuation.without_own_id(given), upstream.recent)
    restored = replace(restored, stream=bool(given.stream), intent=given.intent or upstream.default_intent)
    if given.wire != wire.name:  # the stream's options are for the reply, which is on the path's wire
        restored = replace(
            restored, extra={key: value for key, value in restored.extra.items() if key != "stream_options"}
        )

    target = with_client_headers(route.target, wire, headers)
    translation = translate(restored.with_intent(upstream.forced_intent), target, upstream.extra)
    checks.check_request(translation)
    return ModelCall(
        wire=wire,
        body=body,
        given=given,
        restored=restored,
        route=route,
        restorer=restorer,
        translation=translation,
        notices=routing_notices + restorer.notices,
    )


def _wire_of_body(body: Json, wire_of_path: ServedFormat) -> ServedFormat:
    """The wire to read a body as. Cursor posts Responses bodies to the Chat path, and expects a Chat reply."""
    may_be_responses = wire_of_path is wires.CHAT and "messages" not in body
    if may_be_responses and wires.of_request(body) == wires.RESPONSES.name:
        return wires.RESPONSES
    return wire_of_path
