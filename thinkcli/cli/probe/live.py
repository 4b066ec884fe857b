"""Run `thinkcli probe --live`, for one model or several, with the catalog's rules or learning them."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.cli.probe.conclusion import Conclusion
from thinkcli.cli.probe.options import ProbeOptions
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor
from thinkcli.diagnose import learn, live, saving
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.learn import Learned
from thinkcli.diagnose.parallel import run_all
from thinkcli.diagnose.probe_client import ProbeClient
from thinkcli.store import files, settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain import reports
from thinkcli.ui.plain.output import say, warn

Named = list[tuple[str | None, str | None]]


class _Outcome(NamedTuple):
    """The result of probing one model."""

    target: Target
    learned: Learned
    unreachable: str = ""


def run(options: ProbeOptions, named: Named, resolver: Resolver, conclusion: Conclusion) -> int:
    learning = bool(options.base_url) and not any(provider for provider, _ in named)
    name = _checked_name(options, learning)
    catalog = resolver.catalog
    targets = [_with_saved_access(target, name, catalog) for target in _targets(options, named, resolver)]
    folders = [_folder_for(target, options.record, len(targets)) for target in targets]
    # The checks are about markers, so the user's `tags` setting does not apply.
    client = resolver.settings.client(options.timeout, options.retries, tags="auto", heal=False)
    client = replace(client, keeps_bodies=True)
    for target in targets:
        client.key(target)  # fail before anything is sent
    clients = [
        ProbeClient(target, client, options.max_tokens, partial(_progress, target, len(targets))) for target in targets
    ]

    _announce(targets, learning)
    jobs = [partial(_probe, client, learning, folder, catalog) for client, folder in zip(clients, folders, strict=True)]
    outcomes = run_all(jobs, options.jobs)

    checks = [check for outcome in outcomes for check in outcome.learned.checks]
    entries = [_shown_entry(outcome) for outcome in outcomes]
    if not options.as_json:
        _show(checks, entries, name)
    more: Json = {"unknown_models": [target.model for target in targets if not target.known_model]}
    if learning:
        more |= {"entry": entries[0], "entries": entries}
    status = conclusion.draw(checks, more)
    if all(outcome.unreachable for outcome in outcomes):
        raise UnreachableError(outcomes[0].unreachable)
    if learning:
        _keep(outcomes, name)
    return status or int(bool(name) and not all(entries))


def _checked_name(options: ProbeOptions, learning: bool) -> str | None:
    if options.fixtures:
        raise UsageError("--fixtures is checked offline, and does not go with --live.")
    if options.every_model and options.model:
        raise UsageError("--all probes every model, and does not go with --model.")
    if not options.save:
        return None
    if not learning:
        raise UsageError("--save keeps a learned provider: give --base-url, and no provider.")
    name = options.save.lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name) or name in Catalog().names:
        raise UsageError(f"'{name}' cannot name a provider: use letters, digits and -, and no built-in name.")
    return name


def _targets(options: ProbeOptions, named: Named, resolver: Resolver) -> list[Target]:
    if not (options.provider or options.model or options.base_url):  # it costs money, so the settings do not choose
        raise UsageError("--live needs to be told whom to ask.", "Name a provider, a --model or a --base-url.")
    selections = [Selection(provider, model, options.address()) for provider, model in dict.fromkeys(named)]
    if options.every_model and not selections[0].model:
        setup = resolver.setup(selections[0])
        provider = resolver.catalog.provider_of(setup.provider, None).name
        models = resolver.served_models(provider, setup.address)
        if not models:
            raise UsageError("The provider lists no models.")
        selections = [Selection(provider, model, setup.address) for model in models]
    return [resolver.target(selection) for selection in selections]


def _with_saved_access(target: Target, name: str | None, catalog: Catalog) -> Target:
    """When a saved provider is learned again at its own address, use its key and headers."""
    if name is None or name not in catalog.names or not target.stored_key_name:
        return target
    saved = catalog.provider(name).target(target.model)
    if saved.rules.base_url != target.rules.base_url:
        return target
    rules = replace(target.rules, headers=saved.rules.headers | target.rules.headers, key_header=saved.rules.key_header)
    return replace(saved, provider=target.provider, wire=target.wire, rules=rules, known_model=True)


def _folder_for(target: Target, folder: Path | None, models: int) -> Path | None:
    if folder is None:
        return None
    if models > 1:
        folder /= re.sub(r"[^\w.-]|^\.", "_", target.model)
    saving.earlier_recordings(folder)
    files.check_writable(folder / "01-default.sse")
    return folder


def _announce(targets: list[Target], learning: bool) -> None:
    most = sum(map(learn.most_requests if learning else live.most_requests, targets))
    addresses = dict.fromkeys(Redactor().url(target.rules.base_url) for target in targets)
    warn(
        f"Sending at most {most} small requests to {', '.join(addresses)}, for {', '.join(it.model for it in targets)}."
    )
    for target in targets:
        if not target.known_model:
            warn(f"{target.model} is not in the catalog, so it is held to {target.provider}'s usual rules.", "yellow")


def _progress(target: Target, models: int, step: str) -> None:
    warn(f"{target.model} {step}" if models > 1 else step, "dim")


def _probe(client: ProbeClient, learning: bool, folder: Path | None, catalog: Catalog) -> _Outcome:
    target = client.target
    try:
        learned = learn.learn(client) if learning else Learned(None, live.LiveProbe(client).run())
    except UnreachableError as error:
        check = Check("default", target.model, "fail", f"{error} Cure: check the address and the key.", target.provider)
        return _Outcome(target, Learned(None, [check], "It could not be reached."), str(error))
    try:
        if folder:
            saving.record(client.samples, folder, catalog)
    except UsageError as error:
        warn(f"notice: {error} [not-saved]", "yellow")
    return _Outcome(target, learned)


def _shown_entry(outcome: _Outcome) -> Json | None:
    if outcome.learned.rules is None:
        return None
    shown: Json = Redactor().data(saving.entry_of(outcome.learned.rules, outcome.target))
    return shown


def _show(checks: list[Check], entries: list[Json | None], name: str | None) -> None:
    import tomli_w

    say()
    if len(entries) == 1:
        reports.show_list(checks)
    else:
        reports.show_matrix(checks, live.COLUMNS, explained=("fail", "unsure"))
    for entry in entries:
        if entry:
            say(f"\n{tomli_w.dumps({'hosts': {name or 'my-server': entry}})}")


def _keep(outcomes: list[_Outcome], name: str | None) -> None:
    for target, learned, _ in outcomes:
        if learned.rules is None:
            warn(f"There is no entry to keep for {target.model}. {learned.why_not}")
        elif name:
            saving.save_entry(name, learned.rules, target)
            warn(f"Saved in {settings.path()}. Try: thinkcli chat -p {name} -m {target.model} --thinking off")
        else:
            warn("--save NAME keeps this entry.")
