"""Find the model that `/model` names."""

from thinkcli.catalog import Catalog
from thinkcli.catalog.model_facts import family_of
from thinkcli.catalog.provider import Provider
from thinkcli.client import keys
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.store import key_file


def model_ids(catalog: Catalog) -> list[str]:
    """List every model as `provider:model`, starting with the providers that have a key."""
    with_keys = _providers_with_keys(catalog)
    return sorted(catalog.model_ids(), key=lambda model_id: model_id.partition(":")[0] not in with_keys)


def find(catalog: Catalog, current: Provider, text: str) -> tuple[str | None, str | None]:
    """Read a provider, a model or both. None stands for the current provider, or for a provider's usual model."""
    if text.lower() in catalog.names:
        return text, None
    provider, model = catalog.split_id(None, text)
    if provider or current.may_serve(text):
        return provider, model

    with_keys = _providers_with_keys(catalog)
    serving = [provider for provider in catalog.providers() if text in provider.models or _is_maker(provider, text)]
    if serving:
        best = min(serving, key=lambda it: (it.name not in with_keys, not _is_maker(it, text), len(it.lineage)))
        return best.name, text

    ids = catalog.model_ids()
    known = ids if ":" in text else [*catalog.names, *(model_id.partition(":")[2] for model_id in ids)]
    suggestion = did_you_mean(text, known)
    if suggestion:
        hint = f"To use it anyway, type /model {current.name}:{text}"
        raise UsageError(f"'{text}' is not a known model.{suggestion}", hint)
    return None, text


def _is_maker(provider: Provider, model: str) -> bool:
    """Whether the provider knows the model and sells it at its list price, as the model's maker does."""
    return family_of(model) in provider.facts.list_prices and provider.knows(model)


def _providers_with_keys(catalog: Catalog) -> set[str]:
    stored = key_file.load()
    return {provider.name for provider in catalog.providers() if keys.source(provider.target("any"), stored)}
