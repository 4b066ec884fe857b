"""thinkcli probe: its options. `probing` acts on them."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from thinkcli.cli import options
from thinkcli.core.errors import UsageError


def probe(
    provider: Annotated[
        str | None, Argument(help="One host; all if left out.", autocompletion=options.providers)
    ] = None,
    model: options.Model = None,
    fixtures: Annotated[Path | None, Option(metavar="DIR", help="Check your own fixtures.")] = None,
    live: Annotated[bool, Option("--live", help="Ask the real host. With no provider, learn its switch.")] = False,
    record: Annotated[Path | None, Option(metavar="DIR", help="Save each live exchange as a fixture.")] = None,
    save: Annotated[str | None, Option(metavar="NAME", help="Keep a learned host in the settings.")] = None,
    max_tokens: Annotated[int, Option(min=1, metavar="N", help="The limit for each live reply.")] = 1024,
    as_json: options.AsJson = False,
    junit: options.Junit = None,
    wire: options.Wire = None,
    base_url: options.BaseUrl = None,
    endpoint_path: options.EndpointPath = None,
    key_variable: options.KeyVariable = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
) -> None:
    """Verify requests and splits, from fixtures or on a live host."""
    from thinkcli.cli.probe import run as probing
    from thinkcli.diagnose.probe_client import Asker
    from thinkcli.store import settings as config
    from thinkcli.ui.plain.output import warn

    settings = config.load()
    catalog = settings.catalog
    provider, model = catalog.split_id(*options.provider_or_id(provider, model))
    if not live:
        for_live = {"--base-url": base_url, "--record": record, "--save": save, "--wire": wire}
        if flag := next((flag for flag, value in for_live.items() if value), None):
            raise UsageError(f"{flag} is about a real host, so it needs --live.")
        raise Exit(probing.offline(catalog, provider, model, fixtures, as_json, junit))
    if fixtures:
        raise UsageError("--fixtures is checked offline, and does not go with --live.")
    if save and provider:
        raise UsageError("--save keeps a learned host: give --base-url and --model, and no provider.")
    target = catalog.target(provider, model, wire, base_url, endpoint_path, key_variable)
    asker = Asker(target, catalog, settings.patience(timeout, retries), max_tokens, record, partial(warn, style="dim"))
    raise Exit(probing.live(asker, not provider, save, as_json, junit))
