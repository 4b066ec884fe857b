"""Run `thinkcli serve`."""

import gc
import os
import secrets
import socket
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from thinkcli.catalog import GENERIC, Address, Catalog
from thinkcli.cli.options import parse_extra, provider_or_id
from thinkcli.cli.serve import log
from thinkcli.cli.serve.options import ServeOptions
from thinkcli.client import keys
from thinkcli.client.proxies import is_loopback
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor
from thinkcli.serve import clients, reply_store, server
from thinkcli.serve.clients import environment, shell
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Endpoint, exported_variables
from thinkcli.serve.endpoints import Endpoints
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.guard import Guard
from thinkcli.serve.model_call import Upstream
from thinkcli.serve.reply_store import ReplyStore
from thinkcli.serve.request_log import RequestLog
from thinkcli.serve.routing import Router
from thinkcli.serve.upstream import transport_for
from thinkcli.store import key_file, settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain.output import say, warn

_USUAL_PORT = 8765
_NOWHERE = "http://fixtures.invalid"
_NO_KEY = "unused"
_NO_REQUEST = (
    "The command ended without one request to thinkcli. If it did talk to a model, its own settings sent it elsewhere."
)


def run(options: ServeOptions) -> int:
    if options.raw and not options.replay:
        raise UsageError("--raw sends fixtures as they are, so it needs --replay.")
    config = settings.load()
    resolver = Resolver(config)
    catalog = resolver.catalog
    player = FixturePlayer(options.replay) if options.replay else None
    router = _router_for_fixtures(options, player, catalog) if player else _router(options, resolver)
    target = router.route(router.default or "any")[0].target
    client = config.client(options.timeout, options.retries or 0, options.tags, heal=not player)
    client = replace(client, details=True, keeps_bodies=bool(options.record), given_key=_NO_KEY if player else None)
    key = client.key(target)  # fail now, and not at the first request
    keys.with_variables(target.rules.headers)  # and likewise for a header that names an unset variable
    token = _token()

    with ExitStack() as stack:
        listener = stack.enter_context(server.listen(options.host, _port(options)))
        endpoint = Endpoint(_url_of(listener), token, router.default)
        tell_user = stack.enter_context(log.to_stderr())
        log_file = log.new_file() if options.client_word else None
        request_log = RequestLog(stack.enter_context(log.to_file(log_file)) if log_file else tell_user, options.record)
        store_file = reply_store.default_path() if config.save and not options.no_save else None
        upstream = Upstream(
            router=router,
            transport=player or transport_for(target.rules.base_url),
            client=client,
            store=stack.enter_context(closing(ReplyStore(store_file, request_log.write))),
            request_log=request_log,
            forced_intent=options.intent(),
            default_intent=config.intent,
            extra=parse_extra(options.extra),
        )
        guard = Guard(token, options.host, [socket.gethostname(), *(options.allow_host or [])])
        endpoints = Endpoints(upstream, guard, player if options.raw else None)
        child = None
        if options.client_word:
            env = environment.without_keys(catalog, target, [key or "", *key_file.load().values()])
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="thinkcli-")))
            child = clients.prepare(options.client_word, endpoint, env, scratch)
        announce = partial(_announce, _described(options, router, target), endpoint, options)
        gc.freeze()
        gc.set_threshold(10_000)  # the start-up setting would let garbage pile up
        status = server.serve(listener, endpoints, upstream.transport, child, announce)
        tell_user(request_log.summary() + (f"\nLog: {log_file}" if log_file else ""))
        if child and not request_log.requests:
            tell_user(f"warning: {_NO_REQUEST}")
    return status


def _router(options: ServeOptions, resolver: Resolver) -> Router:
    """With only a provider on the command line, a request picks its own model, and the settings' is the default."""
    catalog = resolver.catalog
    provider, model = catalog.split_id(*provider_or_id(options.provider, options.model))
    setup = resolver.setup(Selection(provider, model, options.address()))
    known = catalog.provider_of(setup.provider, setup.model)
    only_model = None if provider and not model else setup.model
    if options.client_word:  # a client has to be told a model's name, where one can be found
        with suppress(UsageError, UnreachableError):
            setup = resolver.with_served_model(setup)
    return Router(catalog, known.name, setup.address, only_model, setup.model or known.facts.default_model or None)


def _router_for_fixtures(options: ServeOptions, player: FixturePlayer, catalog: Catalog) -> Router:
    provider, model = catalog.split_id(*provider_or_id(options.provider, options.model))
    expects = player.recordings[0].expects
    if expects and not provider and expects.provider in catalog.names:
        provider = expects.provider
        model = model or next(iter(expects.models), None)
    known = catalog.provider(provider or GENERIC)
    wire = next((wire for wire in known.wires if wire == player.recordings[0].wire), None)
    address = Address(base_url=_NOWHERE, wire=wire)
    return Router(catalog, known.name, address, model or known.facts.default_model or "replay", None)


def _port(options: ServeOptions) -> int:
    """A client that thinkcli starts is told the port, so any free one will do."""
    if options.port is not None:
        return options.port
    return 0 if options.client_word else _USUAL_PORT


def _described(options: ServeOptions, router: Router, target: Target) -> str:
    if options.replay:
        return f"{', '.join(options.replay)} as {router.provider.name}"
    who = f"{router.provider.name}:{router.named}" if router.named else router.provider.name
    return f"{who} ({Redactor().url(target.rules.base_url)})"


def _token() -> str:
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    return keys.checked(given, TOKEN_VARIABLE) if given else f"tk-{secrets.token_urlsafe(24)}"


def _url_of(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _announce(serving: str, endpoint: Endpoint, options: ServeOptions) -> None:
    switch = f", with {options.intent()}" if options.intent() else ""
    warn(f"Serving {serving} on {endpoint.url}{switch}.", "bold")
    if not is_loopback(options.host) or options.host in ("0.0.0.0", "::"):
        warn(f"It listens on {options.host}, where others can reach it. The token travels unencrypted.", "yellow")
    if options.client_word:
        return
    warn("Point a client at it with these. Ctrl+C stops it.\n")
    for line in shell.assignments(exported_variables(endpoint)):
        say(line)
    print(flush=True)
