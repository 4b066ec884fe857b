"""Prepare a client's request to go on unchanged, as `--raw` sends it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from thinkcli.client.exchange import Exchange
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import as_it_is
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve.bodies import Body
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.headers import with_raw_client_headers
from thinkcli.serve.linting import FaultyRequestError, findings_in
from thinkcli.serve.model_call import Upstream
from thinkcli.serve.routing import Route, Router


class RawCall(NamedTuple):
    """A request that is ready to go on unchanged."""

    wire: ServedFormat
    exchange: Exchange
    key: str | None
    intent: Intent
    findings: list[Notice]


def read_raw_call(upstream: Upstream, wire: ServedFormat, body: Body, headers: Mapping[str, str]) -> RawCall:
    """Route and lint a request. Raises RefusalError if it cannot go on as it is, or `--strict` refuses it."""
    router = upstream.models.router
    if upstream.player:
        _check_next_fixture(upstream.player, wire)
        route, _ = router.route(None)
        target = route.target_on(wire.name) or route.target
    else:
        route = router.route_as_asked(as_text(body.fields.get("model")))
        target = _target_on_wire(router, route, wire)

    findings = findings_in(body.fields, wire, headers, route)
    if findings and upstream.strict:
        raise FaultyRequestError(route, findings)
    request = _read_if_possible(body.fields, wire)
    translation = as_it_is(body.fields, request, with_raw_client_headers(target, wire, headers))
    exchange = upstream.client.exchange(replace(translation, payload=body.data), opener_in_prompt=True)
    return RawCall(wire, exchange, upstream.client.key(target), request.intent, findings)


def _check_next_fixture(player: FixturePlayer, wire: ServedFormat) -> None:
    recording = player.upcoming
    if recording.wire not in (None, wire.name):
        raise RefusalError(400, f"{recording.name} is on the {recording.wire} wire, and --raw sends it as it is.")


def _target_on_wire(router: Router, route: Route, wire: ServedFormat) -> Target:
    is_for_one_wire = router.address.wire or router.address.path
    served = [route.target.wire] if is_for_one_wire else router.provider.wires
    target = route.target_on(wire.name)
    if target is None or wire.name not in served:
        problem = f"{router.provider.name} does not serve the {wire.name} wire here; it has {', '.join(served)}."
        raise RefusalError(400, f"{problem} Without --raw, thinkcli serve translates the request.")
    return target


def _read_if_possible(body: Json, wire: ServedFormat) -> Request:
    """A malformed request goes on too, since the provider's answer to it is what the user wants to see."""
    try:
        return read_request(body, wire=wire.name)
    except UsageError:
        return Request(())
