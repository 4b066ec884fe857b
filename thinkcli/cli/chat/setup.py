"""Make a conversation's setup from chat's options, a request file, and what the resolver adds to them."""

from msgspec.structs import replace

from thinkcli.catalog import Address
from thinkcli.cli.chat.options import ChatOptions
from thinkcli.cli.options import parse_extra
from thinkcli.core import wires
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.request import Request
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.settings import Settings
from thinkcli.store.setup import Setup


def resolver_for(options: ChatOptions, body: Json | None, settings: Settings) -> Resolver:
    """A resolver without the settings that do not apply to this chat."""
    if body:  # a request file has its own system prompt
        settings = replace(settings, system=None)
    if options.acp:  # an agent chooses its own model
        settings = settings.without_model()
    return Resolver(settings)


def choose_model(options: ChatOptions, body: Json | None, resumed: Setup | None, resolver: Resolver) -> Setup:
    """Settle the provider, model and address. This may ask the user or the server, except in a dry run."""
    setup = resolver.setup(_selection(options, body), resumed)
    if options.acp:
        return setup
    if not (setup.provider or setup.model):
        from thinkcli.cli.chat import first_run

        provider, model = first_run.pick_model(resolver, may_ask=not options.dry_run)
        setup = setup.with_model(provider, model).with_address(setup.address)
    if options.as_is and body and setup.provider and not options.wire:
        usual_wire = resolver.catalog.provider(setup.provider).wires[0]
        setup = replace(setup, address=replace(setup.address, wire=wires.of_request(body, usual_wire)))
    return setup if options.dry_run else resolver.with_served_model(setup)


def with_request_options(setup: Setup, options: ChatOptions, request: Request) -> Setup:
    """Lay the settings of a request file over a setup, and the options over both."""
    setup = replace(
        setup,
        request=request.with_intent(options.intent()).settings().with_defaults_from(setup.request),
        intent=options.intent() or request.intent or setup.intent,
    )
    if options.system is not None:
        setup = replace(setup, system=options.system or None)
    if options.extra is not None:
        setup = replace(setup, extra=parse_extra(options.extra))
    return setup.with_sampling(max_tokens=options.max_tokens, temperature=options.temperature)


def for_new_conversations(options: ChatOptions, request: Request, resumed: Setup, resolver: Resolver) -> Setup:
    """The setup that `/new` returns to after a resumed conversation: that of the options and the settings.

    It keeps the resumed conversation's model and address if nothing else names a model. It also keeps them if the
    options hold a key's variable, headers or extra fields, because those were given for that address.
    """
    setup = resolver.setup(_selection(options, None))
    is_tied_to_address = options.address() != Address() or options.extra is not None
    if is_tied_to_address or not resolver.has_model(setup):
        setup = replace(setup, provider=resumed.provider, model=resumed.model, address=resumed.address)
    return with_request_options(setup, options, request)


def _selection(options: ChatOptions, body: Json | None) -> Selection:
    if options.acp:
        return Selection(preset=options.preset)
    requested_model = as_text(body.get("model")) if body else ""
    return Selection(options.provider, options.model, options.address(), options.preset, requested_model or None)
