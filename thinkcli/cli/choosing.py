"""Settle which model to use where the user has named only a provider or an address."""

from thinkcli.catalog import Address, Catalog
from thinkcli.client import keys
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.store import key_file

_SHOWN = 12


def served_models(catalog: Catalog, provider: str, address: Address) -> list[str]:
    from thinkcli.client import listing

    target = catalog.target(provider, catalog.provider(provider).facts.default_model or "any", address)
    return listing.served_models(target, keys.find(target, key_file.load))


def only_model(catalog: Catalog, provider: str, address: Address) -> str:
    """The model of a server that has just one."""
    try:
        models = served_models(catalog, provider, address)
    except UnreachableError as error:
        if not 400 <= (error.status or 0) < 410:  # the server is there, and only its list is not
            raise
        raise UsageError(str(error), "Name a model with --model.") from None
    if len(models) == 1:
        return models[0]
    if not models:
        raise UsageError(f"{provider} lists no models.", "Load one, or name one with --model.")
    listed = ", ".join(models[:_SHOWN]) + (", …" if len(models) > _SHOWN else "")
    raise UsageError(f"{provider} serves {len(models)} models: {listed}.", "Name one with --model.")
