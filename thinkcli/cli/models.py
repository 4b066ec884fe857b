"""thinkcli models."""

from typing import Annotated

from typer import Argument

from thinkcli.cli import options


def models(
    provider: Annotated[
        str | None, Argument(help="A host, or PROVIDER:MODEL for one model.", autocompletion=options.providers)
    ] = None,
    name: Annotated[
        str | None, Argument(metavar="[MODEL]", help="One model.", autocompletion=options.model_ids)
    ] = None,
    model: options.Model = None,
    wire: options.Wire = None,
    as_json: options.AsJson = False,
) -> None:
    """Show which models can stop thinking, and the efforts they take."""
    from thinkcli.store import settings as config
    from thinkcli.ui.plain import models as show

    catalog, named = config.load().catalog, options.provider_or_id(provider, model or name)
    if not any(named):
        show.hosts([catalog.host(name) for name in catalog.names], as_json)
    elif model := catalog.split_id(*named)[1]:
        show.model(catalog.host_of(*named).target(model, wire), as_json)
    else:
        show.host(catalog.host_of(*named), wire, as_json)
