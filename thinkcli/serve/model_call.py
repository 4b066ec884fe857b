"""Turn a client's request into a model call, and that into an attempt at one route: restored and translated."""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from thinkcli.client.client import Client
from thinkcli.client.exchange import Exchange
from thinkcli.core import wires
from thinkcli.core.jsontext import Json, as_text, without
from thinkcli.core.limits import MIB
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.request import size
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import translate
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import checks, continuation, search, unsupported
from thinkcli.serve.clients import QuirksByClient
from thinkcli.serve.clients.quirks import Quirks
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.headers import with_client_headers
from thinkcli.serve.linting import FaultyRequestError, findings_in
from thinkcli.serve.prefixes import PrefixWatch
from thinkcli.serve.recent import RecentHistories
from thinkcli.serve.reply_store import ReplyStore
from thinkcli.serve.request_log import RequestLog
from thinkcli.serve.restoring import Restored, Restorer
from thinkcli.serve.routing import Route
from thinkcli.serve.served_models import ServedModels
from thinkcli.serve.transports import Transports

_SESSION_HEADERS = ("x-claude-code-session-id", "session-id", "x-session-id", "thread-id")
_FEWEST_CACHED_TOKENS = 1024
_LARGEST_WATCHED = 8 * MIB
_RATE_LIMIT_RETRIES = 2


class Upstream(Struct, kw_only=True):
    """The provider's side of the server, which all requests share."""

    models: ServedModels
    transports: Transports
    client: Client
    store: ReplyStore
    request_log: RequestLog
    forced_intent: Intent = Intent()
    """Thinking options from the command line. They override the client's."""
    default_intent: Intent = Intent()
    """Thinking options from the settings, for a request that has none."""
    player: FixturePlayer | None = None
    """The fixtures that play the provider, if any do."""
    raw: bool = False
    """Requests and responses go on unchanged."""
    strict: bool = False
    """A request in which lint finds a fault is refused."""
    recent: RecentHistories[Restored] = field(default_factory=RecentHistories)
    prefixes: PrefixWatch = field(default_factory=PrefixWatch)
    quirks: QuirksByClient = field(default_factory=QuirksByClient)


class ModelCall(Struct, frozen=True, kw_only=True):
    """A client's request, read and routed."""

    wire: ServedFormat
    """The wire that the client speaks."""
    body: Json
    headers: Mapping[str, str]
    session: str
    """The client's own name for the conversation."""
    quirks: Quirks
    given: Request
    """The request as the client wrote it, after any stored turns that it goes on from."""
    routes: list[Route]
    """The model to ask, and then those to fall back on."""
    notices: list[Notice]


class Attempt(Struct, frozen=True, kw_only=True):
    """A model call as it goes to one route."""

    route: Route
    restorer: Restorer
    exchange: Exchange
    estimated_tokens: int
    is_search: bool
    """Whether it goes to the provider's search, in another form or on another wire than the route's."""
    notices: list[Notice]
    """The server's own notices. The exchange has the translation's."""


def read_call(upstream: Upstream, wire: ServedFormat, body: Json, headers: Mapping[str, str]) -> ModelCall:
    """Read a request, and find its routes. Raises UsageError or RefusalError if it cannot be sent."""
    body_wire = _wire_of_body(body, wire)
    if upstream.strict:
        _refuse_if_at_fault(upstream, body_wire, body, headers)
    given = read_request(body, wire=body_wire.name)
    unsupported.check_request(given)
    given = continuation.with_earlier_turns(given, body, upstream.store)
    quirks = upstream.quirks.of(headers)
    small = upstream.models.small_id if quirks.is_light(given) else None
    routes, notices = upstream.models.routes_for(small or given.model)
    return ModelCall(
        wire=wire,
        body=body,
        headers=headers,
        session=" ".join(headers.get(name, "") for name in _SESSION_HEADERS),
        quirks=quirks,
        given=given,
        routes=routes,
        notices=notices,
    )


def prepare_attempt(upstream: Upstream, call: ModelCall, route: Route) -> Attempt:
    """Restore and translate a call for one route. Raises UsageError or RefusalError if it cannot go there."""
    request = call.quirks.meaning_of(continuation.without_own_id(call.given), route.target)
    search_target = route.search_target(request.wire) if search.needs_another_search(request, route.target) else None
    target = search_target or route.target
    if search_target:
        request = search.with_search_of(search_target, request)

    restorer = Restorer(upstream.store, call.session, checks_prefix=call.wire.name != target.wire)
    request = restorer.restore(request, upstream.recent)
    tokens = restorer.tokens + size.tokens_in_tools(request)
    notices = [*call.notices, *restorer.notices]
    if route is call.routes[0] and restorer.size < _LARGEST_WATCHED:
        notices += upstream.prefixes.check(call.session, request)

    request = _with_server_settings(request, call, upstream, wants_cache=tokens >= _FEWEST_CACHED_TOKENS)
    translation = translate(request, with_client_headers(target, call.wire, call.headers), route.extra)
    checks.check_request(translation)
    exchange = _client_for(call, upstream.client).exchange(
        translation,
        opener_in_prompt=not request.stream or route.may_lack_opener(translation.split.thinking_off),
        check=search.check_reply if search_target else checks.check_reply,
    )
    return Attempt(
        route=route,
        restorer=restorer,
        exchange=exchange,
        estimated_tokens=tokens,
        is_search=search_target is not None,
        notices=notices,
    )


def _refuse_if_at_fault(upstream: Upstream, wire: ServedFormat, body: Json, headers: Mapping[str, str]) -> None:
    routes, _ = upstream.models.routes_for(as_text(body.get("model")))
    findings = findings_in(body, wire, headers, routes[0])
    if findings:
        raise FaultyRequestError(routes[0], findings)


def _with_server_settings(request: Request, call: ModelCall, upstream: Upstream, wants_cache: bool) -> Request:
    extra = request.extra
    if request.wire != call.wire.name:  # the stream's options are for the reply, which is on the path's wire
        extra = without(extra, ("stream_options",))
    intent = request.intent or upstream.default_intent
    request = replace(request, stream=bool(request.stream), intent=intent, extra=extra, wants_cache=wants_cache)
    return request.with_intent(upstream.forced_intent)


def _client_for(call: ModelCall, client: Client) -> Client:
    """Retry a rate limit on behalf of a client that would not. A refused request is not billed."""
    if not (call.wire.needs_retry_after and call.given.stream):
        return client
    return replace(client, retry_policy=replace(client.retry_policy, rate_limit_retries=_RATE_LIMIT_RETRIES))


def _wire_of_body(body: Json, wire_of_path: ServedFormat) -> ServedFormat:
    """The wire to read a body as. Cursor posts Responses bodies to the Chat path, and expects a Chat reply."""
    may_be_responses = wire_of_path is wires.CHAT and "messages" not in body
    if may_be_responses and wires.of_request(body) == wires.RESPONSES.name:
        return wires.RESPONSES
    return wire_of_path
