"""Run `thinkcli compare`."""

from typing import get_args

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.cli.chat.inputs import read_body
from thinkcli.cli.compare.options import CompareOptions
from thinkcli.cli.compare.request import requests_for
from thinkcli.cli.options import parse_extra
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.model.choices import Effort
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.translate import translate
from thinkcli.diagnose.compare import Run, summarise
from thinkcli.diagnose.judge import Judge
from thinkcli.diagnose.parallel import run_all
from thinkcli.store import settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain.output import say_json, warn
from thinkcli.ui.plain.reports import count_of
from thinkcli.ui.terminal import comparison

_INTENTS = {"auto": Intent("auto"), "on": Intent("on"), **{level: Intent(effort=level) for level in get_args(Effort)}}


def run(options: CompareOptions) -> int:
    config = settings.load()
    body = read_body(options.request)
    targets = _targets(options, body, Resolver(config))
    efforts = _efforts(options.effort)
    requests = requests_for(targets, options, body, config)
    client = config.client(options.timeout, options.retries, options.tags)
    client = replace(client, retracts=True, part_events=False, keeps_bodies=True)
    runs = []
    for target, request in zip(targets, requests, strict=True):
        judge = Judge(request)
        for effort, intent in _intents(efforts, request).items():
            translation = translate(request.with_intent(intent), target, parse_extra(options.extra))
            runs += [Run(client.exchange(translation), judge, effort, number) for number in range(1, options.runs + 1)]

    plan = [count_of(len(targets), "model"), count_of(len(efforts) or 1, "effort"), count_of(options.runs, "run")]
    warn(f"Sending {count_of(len(runs), 'request')} ({' × '.join(plan)}), up to {options.jobs} at a time.")
    with comparison.progress(runs, painted=not options.as_json) as tick:
        # One round after the other, so that a busy moment slows every model alike.
        run_all([run.send for run in sorted(runs, key=lambda run: run.number)], options.jobs, tick)

    rows = summarise(runs)
    if options.as_json:
        say_json({"runs": [run.to_dict() for run in runs], "summary": [row.to_dict() for row in rows]})
    else:
        comparison.show(rows, always_count=body is not None)
    replies = [reply for row in rows for reply in row.replies]
    if all(reply.failure and reply.failure.cause in ("unreachable", "key") for reply in replies):
        return 3
    return 1 if any(row.counts.failed or row.counts.invalid_calls for row in rows) else 0


def _targets(options: CompareOptions, body: Json | None, resolver: Resolver) -> list[Target]:
    """A target for each --model, without repeats. With no --model, the request's own model counts."""
    requested_model = as_text(body.get("model")) if body else ""
    models: list[str | None] = [*(options.model or ())] or [None]
    targets = {}
    for model in models:
        provider = _provider_for(model, options.provider, resolver.catalog)
        target = resolver.target(Selection(provider, model, options.address(), requested_model=requested_model or None))
        targets[str(target)] = target
    return list(targets.values())


def _provider_for(model: str | None, provider: str | None, catalog: Catalog) -> str | None:
    """--provider applies to the ids that name no provider. On one that serves any model, it applies to all."""
    own_provider, _ = catalog.split_id(None, model)
    if own_provider and provider and not catalog.provider(provider).facts.any_model:
        return own_provider
    return provider


def _efforts(given: list[str] | None) -> list[str]:
    words = [word.strip().lower() for value in given or [] for word in value.split(",")]
    for word in words:
        if word not in _INTENTS:
            raise UsageError(f"--effort takes {', '.join(_INTENTS)}, and not '{word}'.{did_you_mean(word, _INTENTS)}")
    return list(dict.fromkeys(words))


def _intents(efforts: list[str], request: Request) -> dict[str, Intent]:
    """Map the name of each effort to its intent. With none, the empty intent leaves the request's own in force."""
    if efforts:
        return {effort: _INTENTS[effort] for effort in efforts}
    return {request.intent.level or request.intent.mode: Intent()}
