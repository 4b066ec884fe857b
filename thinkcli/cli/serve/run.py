"""Run `thinkcli serve`."""

import gc
import os
import re
import secrets
import socket
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from thinkcli.cli.serve import log, models
from thinkcli.cli.serve.options import ServeOptions
from thinkcli.client import keys
from thinkcli.client.client import Client
from thinkcli.client.proxies import is_loopback
from thinkcli.core.errors import UsageError
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor
from thinkcli.serve import clients, reply_store, server
from thinkcli.serve.clients import environment, shell
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Endpoint, exported_variables
from thinkcli.serve.endpoints import Endpoints
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.guard import Guard
from thinkcli.serve.linting import finding_text
from thinkcli.serve.model_call import Upstream
from thinkcli.serve.reply_store import ReplyStore
from thinkcli.serve.request_log import RequestLog
from thinkcli.serve.served_models import ServedModels
from thinkcli.serve.transports import Transports
from thinkcli.store import key_file, settings
from thinkcli.store.resolver import Resolver
from thinkcli.store.settings import Preset, Settings
from thinkcli.ui.plain.output import say, warn

_USUAL_PORT = 8765
_NO_KEY = "unused"
_NO_REQUEST = (
    "The command ended without one request to thinkcli. If it did talk to a model, its own settings sent it elsewhere."
)


def run(options: ServeOptions) -> int:
    config = settings.load()
    resolver = Resolver(config)
    catalog = resolver.catalog
    player = FixturePlayer(options.replay) if options.replay else None
    preset = config.preset(options.preset) if options.preset else Preset()
    if options.raw:
        _check_raw(options, preset)
    served = (
        models.for_fixtures(options, player, catalog) if player else models.for_providers(options, preset, resolver)
    )
    router = served.router
    main_target = router.route(router.default or "any")[0].target
    choices = {name: route.target for name, route in served.choices().items()}
    targets = [main_target, *(route.target for route in served.others)]
    client = _client(options, config)
    secrets_in_use = [client.key(target) or "" for target in targets]  # fail now, and not at the first request
    for target in targets:
        keys.with_variables(target.rules.headers)  # and likewise for a header that names an unset variable
    origins = _origins(options.allow_origin or preset.allow_origin)
    forced_intent = options.intent() or preset.intent
    token = _token()

    with ExitStack() as stack:
        listener = stack.enter_context(server.listen(options.host, _port(options)))
        endpoint = Endpoint(_url_of(listener), token, router.default, choices, served.small_id)
        tell_user = stack.enter_context(log.to_stderr())
        log_file = log.new_file() if options.client_word else None
        request_log = RequestLog(stack.enter_context(log.to_file(log_file)) if log_file else tell_user, options.record)
        store_file = reply_store.default_path() if config.save and not (options.no_save or options.raw) else None
        upstream = Upstream(
            models=served,
            transports=Transports(player),
            client=client,
            store=stack.enter_context(closing(ReplyStore(store_file, request_log.write))),
            request_log=request_log,
            forced_intent=forced_intent,
            default_intent=config.intent,
            player=player,
            raw=options.raw,
            strict=options.strict,
        )
        guard = Guard(token, options.host, [socket.gethostname(), *(options.allow_host or [])], origins)
        endpoints = Endpoints(upstream, guard)
        child = None
        if options.client_word:
            env = environment.without_keys(catalog, targets, [*secrets_in_use, *key_file.load().values()])
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="thinkcli-")))
            child = clients.prepare(options.client_word, endpoint, env, scratch)
        announce = partial(_announce, _described(options, served, main_target), forced_intent, endpoint, options)
        gc.freeze()
        gc.set_threshold(10_000)  # the start-up setting would let garbage pile up
        status = server.serve(listener, endpoints, upstream.transports, child, announce)
        tell_user(request_log.summary() + (f"\nLog: {log_file}" if log_file else ""))
        if child and not request_log.requests:
            tell_user(f"warning: {_NO_REQUEST}")
        if options.strict and request_log.at_fault:
            tell_user(f"error: --strict refused {request_log.at_fault:,} of the requests. The first had these faults:")
            for finding in request_log.first_findings:
                tell_user(f"  {finding_text(finding)}")
            return status if child and status else 1
    return status


def _check_raw(options: ServeOptions, preset: Preset) -> None:
    """Refuse the options that would change a request or a reply."""
    changes = {
        "--thinking": options.thinking,
        "--effort": options.effort,
        "--budget": options.budget is not None,
        "--extra": options.extra,
        "--tags": options.tags,
        "--small": options.small,
        "--fallback": options.fallback,
        "--retries": options.retries,
        "preset that sets thinking, small or fallback": preset.intent or preset.small or preset.fallback,
    }
    given = [name for name, value in changes.items() if value]
    if given:
        raise UsageError(f"--raw changes nothing in either direction, so it takes no {' or '.join(given)}.")


def _client(options: ServeOptions, config: Settings) -> Client:
    heals = not (options.replay or options.raw or options.strict)
    client = config.client(options.timeout, options.retries or 0, options.tags, heal=heals)
    return replace(
        client,
        retry_policy=replace(client.retry_policy, drops_files=True),
        details=True,
        keeps_bodies=bool(options.record),
        given_key=_NO_KEY if options.replay else None,
    )


def _origins(given: Sequence[str]) -> Sequence[str]:
    for origin in given:
        if not re.fullmatch(r"null|[\w+.-]+://[^/*\s]*/?", origin):
            raise UsageError(f"'{origin}' is not one origin, such as http://localhost:5173 or app://obsidian.md.")
    return given


def _port(options: ServeOptions) -> int:
    """A client that thinkcli starts is told the port, so any free one will do."""
    if options.port is not None:
        return options.port
    return 0 if options.client_word else _USUAL_PORT


def _described(options: ServeOptions, served: ServedModels, target: Target) -> str:
    router = served.router
    if options.replay:
        return f"{', '.join(options.replay)} as {router.provider.name}"
    who = f"{router.provider.name}:{router.named}" if router.named else router.provider.name
    others = "".join(f", {route.target}" for route in served.others)
    return f"{who} ({Redactor().url(target.rules.base_url)}){others}"


def _token() -> str:
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    return keys.checked(given, TOKEN_VARIABLE) if given else f"tk-{secrets.token_urlsafe(24)}"


def _url_of(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _announce(serving: str, intent: Intent, endpoint: Endpoint, options: ServeOptions) -> None:
    switch = f", with {intent}" if intent else ""
    if options.raw:
        switch = ", unchanged"
    warn(f"Serving {serving} on {endpoint.url}{switch}.", "bold")
    if not is_loopback(options.host) or options.host in ("0.0.0.0", "::"):
        warn(f"It listens on {options.host}, where others can reach it. The token travels unencrypted.", "yellow")
    if options.client_word:
        return
    warn("Point a client at it with these. Ctrl+C stops it.\n")
    for line in shell.assignments(exported_variables(endpoint)):
        say(line)
    print(flush=True)
