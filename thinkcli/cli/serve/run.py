"""Run `thinkcli serve`."""

import gc
import os
import re
import secrets
import shlex
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from thinkcli.catalog import GENERIC, Address, Catalog
from thinkcli.cli import choosing
from thinkcli.cli.options import parse_extra, provider_or_id
from thinkcli.cli.serve.options import ServeOptions
from thinkcli.client import keys
from thinkcli.client.commands import with_program_found
from thinkcli.client.proxies import is_loopback
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor
from thinkcli.serve import child, memory, server
from thinkcli.serve.endpoints import Endpoints
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.guard import Guard
from thinkcli.serve.journal import Journal
from thinkcli.serve.memory import Memory
from thinkcli.serve.relay import Upstream
from thinkcli.serve.routing import Router
from thinkcli.serve.upstream import transport_for
from thinkcli.store import files, key_file, settings
from thinkcli.store.settings import Settings
from thinkcli.ui.plain.output import inert, say, warn

_USUAL_PORT = 8765
_LOGS_KEPT = 20
_NOWHERE = "http://fixtures.invalid"


def run(options: ServeOptions) -> int:
    if options.raw and not options.replay:
        raise UsageError("--raw sends fixtures as they are, so it needs --replay.")
    config = settings.load()
    catalog = config.catalog()
    player = FixturePlayer(options.replay) if options.replay else None
    router = _router_for_fixtures(options, player, catalog) if player else _router(options, config, catalog)
    target = router.route(router.default or "any")[0].target
    key = None if player else keys.find(target, key_file.load())
    keys.with_variables(target.rules.headers)  # fail now, and not at the first request
    token = _token()

    with ExitStack() as stack:
        usual_port = 0 if options.client_word else _USUAL_PORT
        listener = stack.enter_context(
            server.listen(options.host, usual_port if options.port is None else options.port)
        )
        url = _url_of(listener)
        log_file = _new_log_file() if options.client_word else None
        journal = Journal(_writer_to(log_file, stack) if log_file else warn, options.record)
        upstream = Upstream(
            router=router,
            transport=player or transport_for(target.rules.base_url),
            key=key,
            policy=config.retry_policy(options.timeout, options.retries or 0, heal=not player),
            memory=stack.enter_context(
                closing(Memory(memory.default_path() if config.save and not options.no_save else None, warn))
            ),
            journal=journal,
            override=options.intent(),
            fallback=config.intent,
            tags=options.tags or config.tags,
            extra=parse_extra(options.extra),
        )
        guard = Guard(token, options.host, [socket.gethostname(), *(options.allow_host or [])])
        endpoints = Endpoints(upstream, guard, player if options.raw else None)
        client = _client(options.client_word, url, token, router, target, key, catalog) if options.client_word else None
        serving = (
            f"{', '.join(options.replay)} as {router.provider.name}" if options.replay else _described(router, target)
        )

        gc.freeze()
        gc.set_threshold(10_000)  # the start-up setting would let garbage pile up
        status = server.serve(
            listener, endpoints, upstream.transport, client, partial(_announce, serving, url, token, options, log_file)
        )
    warn(journal.summary() + (f"\nLog: {log_file}" if log_file else ""))
    return status


def _router(options: ServeOptions, config: Settings, catalog: Catalog) -> Router:
    address = options.address()
    provider, model = catalog.split_id(*provider_or_id(options.provider, options.model))
    if not provider and address.base_url:
        provider = GENERIC
    elif not provider:
        provider, usual_model = catalog.split_id(config.provider, config.model)
        model = model or usual_model
    known = catalog.provider_of(provider, model)
    default = known.facts.default_model or None
    if options.client_word and not (model or default):
        with suppress(UsageError, UnreachableError):
            default = choosing.only_model(catalog, known.name, address)
    return Router(catalog, known.name, address, model, default)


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


def _described(router: Router, target: Target) -> str:
    who = f"{router.provider.name}:{router.named}" if router.named else router.provider.name
    return f"{who} ({Redactor().url(target.rules.base_url)})"


def _token() -> str:
    given = os.environ.get(child.TOKEN_VARIABLE, "").strip()
    return keys.checked(given, child.TOKEN_VARIABLE) if given else f"tk-{secrets.token_urlsafe(24)}"


def _url_of(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _client(
    words: list[str], url: str, token: str, router: Router, target: Target, key: str | None, catalog: Catalog
) -> server.Child:
    variables = [*target.key_variables, *(name for provider in catalog.providers() for name in provider.facts.keys)]
    variables += re.findall(keys.VARIABLE, " ".join(target.rules.headers.values()))
    held = [key or "", *key_file.load().values(), *(os.environ.get(name, "") for name in variables)]
    env = child.environment(url, token, router.default, variables, held)
    return server.Child(with_program_found(child.command_line(words, url, router.default)), env)


def _announce(serving: str, url: str, token: str, options: ServeOptions, log_file: Path | None) -> None:
    switch = f", with {options.intent()}" if options.intent() else ""
    warn(f"Serving {serving} on {url}{switch}.", "bold")
    if not is_loopback(options.host) or options.host in ("0.0.0.0", "::"):
        warn(f"It listens on {options.host}, where others can reach it. The token travels unencrypted.", "yellow")
    if log_file:
        return
    warn("Point a client at it with these. Ctrl+C stops it.\n")
    own_token = child.TOKEN_VARIABLE in os.environ and token == os.environ[child.TOKEN_VARIABLE].strip()
    for name, value in child.client_variables(url, token).items():
        say(f"export {name}=" + (f'"${child.TOKEN_VARIABLE}"' if own_token and value == token else shlex.quote(value)))
    print(flush=True)


def _new_log_file() -> Path | None:
    """A child has the screen, so the lines go to a file. Only the newest few are kept."""
    folder = memory.default_path().parent
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    try:
        files.create_private(path)
        for old in sorted(folder.glob("[0-9]*-*.log"))[:-_LOGS_KEPT]:
            old.unlink(missing_ok=True)
    except OSError:
        return Path(os.devnull)
    return path


def _writer_to(path: Path, stack: ExitStack) -> Callable[[str], None]:
    file = stack.enter_context(path.open("ab", buffering=0))

    def write(text: str) -> None:
        with suppress(OSError):
            file.write(f"{inert(text)}\n".encode())

    return write
