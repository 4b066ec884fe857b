"""Set up a provider on the first run. Outside a terminal, the error says how to do that."""

from thinkcli.catalog import Address, Catalog
from thinkcli.client import keys
from thinkcli.core.errors import UsageError
from thinkcli.store import key_file, settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain.key_prompt import ask_for_key, can_ask
from thinkcli.ui.plain.output import warn
from thinkcli.ui.plain.view import View

_POPULAR = ("deepseek", "glm", "minimax", "kimi", "qwen", "openai", "anthropic", "gemini", "openrouter", "ollama")


def pick_model(resolver: Resolver, may_ask: bool) -> tuple[str, str | None]:
    """Ask the user for a provider and a model, and keep them in the settings."""
    catalog = resolver.catalog
    stored = key_file.load()
    main_providers = [provider for provider in catalog.providers() if len(provider.lineage) == 1]
    ready = [provider.name for provider in main_providers if keys.source(provider.target("any"), stored)]
    if not (may_ask and can_ask()):
        raise UsageError(_first_steps(ready))

    provider = catalog.provider(_ask_provider(catalog, ready))
    target = provider.target("any")
    if not (target.key_optional or keys.source(target, stored)):
        ask_for_key(provider.name)
    model = None if provider.facts.default_model else _ask_model(resolver, provider.name)

    settings.edit({("model",): f"{provider.name}:{model}"} if model else {("provider",): provider.name})
    warn(f"Saved in {settings.path()}.\n", "dim")
    return provider.name, model


def _ask_provider(catalog: Catalog, ready: list[str]) -> str:
    names = list(dict.fromkeys([*ready, *_POPULAR]))
    warn("No provider is set up yet.\n", "bold")
    for number, name in enumerate(names, 1):
        warn(f"{number:>3} {name:<11} {'key is set' if name in ready else catalog.provider(name).facts.title}")
    warn("")
    return _ask_one_of("Pick a number, or name any provider", names, catalog.names)


def _ask_model(resolver: Resolver, provider: str) -> str:
    models = resolver.served_models(provider, Address())
    if len(models) < 2:
        return resolver.target(Selection(provider)).model
    for number, model in enumerate(models, 1):
        warn(f"{number:>3} {model}")
    return _ask_one_of("Pick a model", models, models)


def _ask_one_of(question: str, numbered: list[str], known: list[str]) -> str:
    by_answer = {name.lower(): name for name in known} | {str(at): name for at, name in enumerate(numbered, 1)}
    while True:
        answer = (View().type_in(question) or "").strip().lower()
        if not answer:
            raise UsageError("Nothing was picked.", "`thinkcli models` lists the providers.")
        if answer in by_answer:
            return by_answer[answer]


def _first_steps(ready: list[str]) -> str:
    with_key = (
        f"thinkcli chat --provider {ready[0]}" if ready else "thinkcli config key deepseek && thinkcli chat -p deepseek"
    )
    return (
        "No provider is set up yet.\n"
        f"  With a key:   {with_key}\n"
        "  Local server: thinkcli chat --provider ollama\n"
        "  Offline demo: thinkcli replay demo --pace 0.03\n"
        f"`thinkcli models` lists the providers. `thinkcli config set provider NAME` saves one in {settings.path()}."
    )
