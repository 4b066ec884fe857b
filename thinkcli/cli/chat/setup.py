"""Merge chat's options with a request file, a preset, a stored conversation and the settings, strongest first."""

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.cli.chat.options import ChatOptions
from thinkcli.cli.options import parse_extra
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.request import Request
from thinkcli.core.request.read import read_request, read_tools
from thinkcli.store import files, sessions
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.sessions import Session
from thinkcli.store.settings import Settings
from thinkcli.store.setup import Setup
from thinkcli.ui.plain.output import warn

_NOT_WITH_AN_AGENT = (
    "provider",
    "model",
    "base_url",
    "wire",
    "header",
    "extra",
    "tools",
    "mcp",
    "schema",
    "dry_run",
    "as_is",
)
_NOT_WITH_AS_IS = (
    *("prompt", "file", "system", "thinking", "effort", "budget", "max_tokens", "temperature", "extra", "preset"),
    *("tools", "mcp", "schema", "resume", "session"),
)
_SPELLED = {"prompt": "A prompt", "resume": "--continue"}


def check_combination(options: ChatOptions) -> None:
    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            value = getattr(options, name)
            if value is not None and value is not False:
                raise UsageError(f"{_SPELLED.get(name, '--' + name.replace('_', '-'))} {reason}.")

    if options.acp:
        refuse(_NOT_WITH_AN_AGENT, "is for a provider, and does not go with --acp")
    if options.as_is:
        if not options.request:
            raise UsageError("--as-is sends the body of --request FILE, so it needs that.")
        refuse(_NOT_WITH_AS_IS, "would change the request, and does not go with --as-is")
    if options.code:
        refuse(("schema",), "gives JSON alone already, and does not go with --code")


def open_session(options: ChatOptions) -> Session:
    if not options.session:
        return Session.open(sessions.newest(answered=True)) if options.resume else Session()
    found = sessions.require(options.session) if options.resume else sessions.find(options.session)
    if found:
        return Session.open(found)
    session = Session(sessions.check_name(options.session))
    if not (options.dry_run or options.no_save):
        warn(f"Starting a new conversation, '{options.session}'.", "dim")
    return session


def read_body(options: ChatOptions) -> Json | None:
    if not options.request:
        return None
    body = files.read_json(options.request)
    if not isinstance(body, dict):
        raise UsageError(f"{files.label(options.request)}: A request is a JSON object.")
    return body


def resolve_setup(options: ChatOptions, body: Json | None, resumed: Setup | None, settings: Settings) -> Setup:
    """Choose the provider, model and address. An agent has none of them."""
    if body:  # a request file has its own system prompt
        settings = replace(settings, system=None)
    if options.acp:
        return Resolver(settings.without_model()).setup(Selection(preset=options.preset), resumed)

    resolver = Resolver(settings)
    requested_model = as_text((body or {}).get("model")) or None
    selection = Selection(options.provider, options.model, options.address(), options.preset, requested_model)
    setup = resolver.setup(selection, resumed)
    if options.as_is and body and not options.wire and setup.provider:
        usual_wire = resolver.catalog.provider(setup.provider).wires[0]
        setup = replace(setup, address=replace(setup.address, wire=wires.of_request(body, usual_wire)))
    return setup


def for_new_conversations(options: ChatOptions, current: Setup, settings: Settings, catalog: Catalog) -> Setup:
    """The setup that `/new` returns to: that of the options and the settings, with nothing of a resumed conversation.

    Its model is only taken from the resumed conversation if the options and the settings name none.
    """
    setup = resolve_setup(options, None, None, settings)
    if not (setup.provider and (setup.model or catalog.provider(setup.provider).facts.default_model)):
        setup = replace(setup, provider=current.provider, model=current.model, address=current.address)
    return add_request(options, None, setup, None)[0]


def add_request(options: ChatOptions, body: Json | None, setup: Setup, wire: str | None) -> tuple[Setup, Request]:
    """The setup with the request's settings and the remaining options, and the request as it was read."""
    request = Request()
    if body is not None and options.request:
        try:
            request = read_request(body, files.label(options.request), likely=wire)
        except UsageError:
            if not options.as_is:  # a body that cannot be read can still be sent, to see what the provider says
                raise
    if options.tools:
        request = request.with_more_tools(read_tools(files.read_json(options.tools), str(options.tools)))
    setup = replace(
        setup,
        request=request.with_intent(options.intent()).settings().over(setup.request),
        intent=options.intent() or request.intent or setup.intent,
        system=setup.system if options.system is None else options.system or None,
        extra=setup.extra if options.extra is None else parse_extra(options.extra),
    )
    return setup.with_sampling(max_tokens=options.max_tokens, temperature=options.temperature), request
