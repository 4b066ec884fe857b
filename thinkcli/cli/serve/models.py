"""Choose the models that `thinkcli serve` offers, from its options, a preset and the settings."""

from contextlib import suppress

from thinkcli.catalog import GENERIC, Address, Catalog
from thinkcli.catalog.provider import Provider
from thinkcli.cli.options import parse_extra, provider_or_id
from thinkcli.cli.serve.options import ServeOptions
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.serve.fixture_player import FixturePlayer
from thinkcli.serve.routing import Route, Router
from thinkcli.serve.served_models import ServedModels
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.settings import Preset

_NOWHERE = "http://fixtures.invalid"
_LIST_TIMEOUT = 3.0


def for_providers(options: ServeOptions, preset: Preset, resolver: Resolver) -> ServedModels:
    router = _router(options, resolver)
    small = options.small or preset.small
    fallbacks = options.fallback or preset.fallback
    routes: dict[str, Route] = {}  # by target, since one model may have both roles
    by_name = {}
    for name in filter(None, (small, *fallbacks)):
        route = _route(name, resolver)
        by_name[name] = routes.setdefault(str(route.target), route)
    return ServedModels(router, by_name[small] if small else None, [by_name[name] for name in fallbacks])


def for_fixtures(options: ServeOptions, player: FixturePlayer, catalog: Catalog) -> ServedModels:
    if options.small or options.fallback:
        raise UsageError("--replay plays one provider, so it takes no --small or --fallback.")
    provider, model = catalog.split_id(*provider_or_id(options.provider, options.model))
    first = player.upcoming
    if first.provider in catalog.names and (provider or first.provider).lower() == first.provider:
        provider = first.provider
        model = model or first.model
    known = catalog.provider(provider or GENERIC)
    wire = next((wire for wire in known.wires if wire == first.wire), None)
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
    _read_model_list(known, setup.address, resolver)
    default = setup.model or known.facts.default_model or None
    return Router(catalog, known.name, setup.address, only_model, default, parse_extra(options.extra))


def _route(name: str, resolver: Resolver) -> Route:
    """Make the route for `--small` or `--fallback`, which takes its address and key from the settings."""
    provider, model = resolver.catalog.split_id(*provider_or_id(name, None))
    known = resolver.catalog.provider_of(provider, model)
    model = model or known.facts.default_model
    if not model:
        raise UsageError(f"{known.name} has no default model.", f"Name one, as in {known.name}:MODEL.")
    _read_model_list(known, Address(), resolver)
    return Route(resolver.catalog, known.name, model, Address(), {})


def _read_model_list(provider: Provider, address: Address, resolver: Resolver) -> None:
    """Let the catalog have what a server says of its models. One that has no list, or is slow, is served anyway."""
    if provider.facts.any_model:
        with suppress(UsageError, UnreachableError):
            resolver.served_models(provider.name, address, _LIST_TIMEOUT)
