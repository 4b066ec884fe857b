"""Choose the models that `thinkcli serve` offers, from its options, a preset and the settings."""

from contextlib import suppress

from thinkcli.catalog import GENERIC, Address, Catalog
from thinkcli.cli.options import parse_extra, provider_or_id
from thinkcli.cli.serve.options import ServeOptions
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.routing import Route, Router
from thinkcli.serve.served_models import ServedModels
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.settings import Preset
from thinkcli.store.setup import Setup

_NOWHERE = "http://fixtures.invalid"
_LIST_TIMEOUT = 3.0


def for_providers(options: ServeOptions, preset: Preset, resolver: Resolver) -> ServedModels:
    router = _router(options, resolver)
    small = options.small or preset.small
    fallbacks = [_route(name, resolver) for name in options.fallback or preset.fallback]
    return ServedModels(router, _route(small, resolver) if small else None, fallbacks)


def for_fixtures(options: ServeOptions, player: FixturePlayer, catalog: Catalog) -> ServedModels:
    if options.small or options.fallback:
        raise UsageError("--replay plays one provider, so it takes no --small or --fallback.")
    provider, model = catalog.split_id(*provider_or_id(options.provider, options.model))
    expects = player.recordings[0].expects
    if expects and not provider and expects.provider in catalog.names:
        provider = expects.provider
        model = model or next(iter(expects.models), None)
    known = catalog.provider(provider or GENERIC)
    wire = next((wire for wire in known.wires if wire == player.recordings[0].wire), None)
    address = Address(base_url=_NOWHERE, wire=wire)
    named = model or known.facts.default_model or "replay"
    return ServedModels(Router(catalog, known.name, address, named, None, parse_extra(options.extra)), None, [])


def _router(options: ServeOptions, resolver: Resolver) -> Router:
    """With only a provider on the command line, a request picks its own model, and the settings' is the default."""
    catalog = resolver.catalog
    provider, model = catalog.split_id(*provider_or_id(options.provider, options.model))
    setup = resolver.setup(Selection(provider, model, options.address(), options.preset))
    known = catalog.provider_of(setup.provider, setup.model)
    only_model = None if provider and not model else setup.model
    if options.client_word:  # a client has to be told a model's name, where one can be found
        with suppress(UsageError, UnreachableError):
            setup = resolver.with_served_model(setup)
    if known.facts.any_model:
        _read_model_list(known.name, setup, resolver)
    default = setup.model or known.facts.default_model or None
    return Router(catalog, known.name, setup.address, only_model, default, parse_extra(options.extra))


def _route(name: str, resolver: Resolver) -> Route:
    """Make the route for `--small` or `--fallback`, which takes its address and key from the settings."""
    provider, model = resolver.catalog.split_id(*provider_or_id(name, None))
    known = resolver.catalog.provider_of(provider, model)
    setup = resolver.with_served_model(Setup(provider=known.name, model=model))
    return Route(resolver.catalog, known.name, setup.model or known.facts.default_model, Address(), {})


def _read_model_list(provider: str, setup: Setup, resolver: Resolver) -> None:
    """Let the catalog have what a server says of its models. One that has no list, or is slow, is served anyway."""
    with suppress(UsageError, UnreachableError):
        resolver.served_models(provider, setup.address, _LIST_TIMEOUT)
