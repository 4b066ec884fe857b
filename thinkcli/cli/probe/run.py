"""Run `thinkcli probe`."""

from thinkcli.captures import fixtures
from thinkcli.catalog import Catalog
from thinkcli.catalog.abilities import Abilities
from thinkcli.cli.options import provider_or_id
from thinkcli.cli.probe.conclusion import Conclusion
from thinkcli.cli.probe.options import ProbeOptions
from thinkcli.core.errors import UsageError
from thinkcli.diagnose import offline
from thinkcli.diagnose.checks import Check
from thinkcli.store import files, settings
from thinkcli.store.resolver import Resolver
from thinkcli.ui.plain import reports
from thinkcli.ui.plain.output import say

_ONLY_LIVE = {
    "base_url": "--base-url",
    "record": "--record",
    "save": "--save",
    "wire": "--wire",
    "every_model": "--all",
}


def run(options: ProbeOptions) -> int:
    resolver = Resolver(settings.load())
    catalog = resolver.catalog
    conclusion = Conclusion(options)
    models: list[str | None] = [*(options.model or ())] or [None]
    named = [catalog.split_id(*provider_or_id(options.provider, model)) for model in models]
    if options.live:
        from thinkcli.cli.probe import live

        return live.run(options, named, resolver, conclusion)

    for name, option in _ONLY_LIVE.items():
        if getattr(options, name):
            raise UsageError(f"{option} is about a real provider, so it needs --live.")
    checks = [check for provider, model in named for check in _offline_checks(options, catalog, provider, model)]
    note = _nobody_was_asked(named[0][0])
    if not options.as_json:
        reports.show_matrix(
            checks, offline.COLUMNS, lambda name, model: Abilities.of(catalog.provider(name).target(model)).lacks
        )
        say(note)
    return conclusion.draw(checks, {"note": note})


def _nobody_was_asked(provider: str | None) -> str:
    return (
        "No provider was asked: this only checked thinkcli against saved fixtures.\n"
        f"To ask one, run: thinkcli probe {provider or 'PROVIDER'} --live"
    )


def _offline_checks(options: ProbeOptions, catalog: Catalog, name: str | None, model: str | None) -> list[Check]:
    provider = catalog.provider(name) if name else None
    folder = options.fixtures
    if folder is None:
        checks = list(offline.check_bundled([provider] if provider else catalog.providers(), model))
    else:
        with files.explained("read", folder):
            if not folder.is_dir():
                raise UsageError(f"{folder} is not a folder.")
            checks = list(offline.check_own(fixtures.in_folder(folder), catalog, provider, model))
    if checks:
        return checks
    subject = ":".join(part for part in (name, model) if part) or "anything"
    unknown = " That id is not in the catalog." if provider and model and not provider.knows(model) else ""
    where = f" in {folder}" if folder else ""
    raise UsageError(f"No fixture{where} covers {subject}.{unknown}", "--live asks the provider itself.")
