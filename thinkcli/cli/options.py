"""Options that several commands share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from thinkcli.core.errors import UsageError
from thinkcli.core.model import choices


def providers(incomplete: str) -> list[str]:
    from thinkcli.store import settings as config

    with suppress(UsageError):
        return [name for name in config.load().catalog.names if name.startswith(incomplete.lower())]
    return []


def model_ids(ctx: Context, incomplete: str) -> list[str]:
    from thinkcli.store import settings as config

    with suppress(UsageError):
        catalog, provider = config.load().catalog, ctx.params.get("provider")
        ids = catalog.host(provider).models if provider else catalog.model_ids()
        return [model for model in ids if model.startswith(incomplete)]
    return []


def provider_or_id(argument: str | None, model: str | None) -> tuple[str | None, str | None]:
    """A PROVIDER argument may be a whole `provider:model` id."""
    return (None, argument) if argument and ":" in argument and not model else (argument, model)


Model = Annotated[
    str | None, Option("--model", "-m", metavar="ID", help="A model, or PROVIDER:MODEL.", autocompletion=model_ids)
]
Wire = Annotated[choices.Wire | None, Option(case_sensitive=False, help="Another format, where the host has several.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="Another address; with no provider, any compatible host.")]
EndpointPath = Annotated[str | None, Option(metavar="PATH", help="Another path below the base URL.")]
KeyVariable = Annotated[str | None, Option("--key-env", metavar="NAME", help="The variable that holds the key.")]
Timeout = Annotated[
    float | None,
    Option(
        "--timeout", "--idle-timeout", min=0.001, metavar="SECONDS", help="Give up after this long without content."
    ),
]
Retries = Annotated[int | None, Option(min=0, metavar="N", help="How often to retry before any output.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write the results as JUnit XML.")]
Strict = Annotated[bool, Option("--strict", help="Fail if the request must be changed, or the reply repaired.")]
Reasoning = Annotated[choices.Display | None, Option(case_sensitive=False, help="How reasoning is shown.")]
Tags = Annotated[choices.TagMode | None, Option(case_sensitive=False, help="Which inline markers are reasoning.")]
