"""Run `thinkcli compare`."""

from typing import get_args

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.cli import prompt
from thinkcli.cli.compare.options import CompareOptions
from thinkcli.cli.options import parse_extra
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.model.choices import Effort
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Text, text_message
from thinkcli.core.model.request import Request, Sampling
from thinkcli.core.model.rules import Target
from thinkcli.core.request.translate import translate
from thinkcli.diagnose.compare import Run, summarise
from thinkcli.diagnose.parallel import run_all
from thinkcli.store import attachments, settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.settings import Settings
from thinkcli.ui.plain.output import say_json, warn
from thinkcli.ui.plain.reports import count_of
from thinkcli.ui.terminal import comparison

_INTENTS = {"auto": Intent("auto"), "on": Intent("on"), **{level: Intent(effort=level) for level in get_args(Effort)}}


def run(options: CompareOptions) -> int:
    config = settings.load()
    targets = _targets(options, Resolver(config))
    efforts = _efforts(options.effort)
    request = _request(options, config)
    client = replace(config.client(options.timeout, options.retries, options.tags), retracts=True, part_events=False)
    runs = []
    for target in targets:
        for effort in efforts:
            translation = translate(replace(request, intent=_INTENTS[effort]), target, parse_extra(options.extra))
            runs += [Run(client.exchange(translation), effort, number) for number in range(1, options.runs + 1)]

    plan = [count_of(len(targets), "model"), count_of(len(efforts), "effort"), count_of(options.runs, "run")]
    warn(f"Sending {count_of(len(runs), 'request')} ({' × '.join(plan)}), up to {options.jobs} at a time.")
    with comparison.progress(runs, painted=not options.as_json) as tick:
        # One round after the other, so that a busy moment slows every model alike.
        run_all([run.send for run in sorted(runs, key=lambda run: run.number)], options.jobs, tick)

    rows = summarise(runs)
    if options.as_json:
        say_json({"runs": [run.to_dict() for run in runs], "summary": [row.to_dict() for row in rows]})
    else:
        comparison.show(rows)
    replies = [reply for row in rows for reply in row.replies]
    if all(reply.failure and reply.failure.cause in ("unreachable", "key") for reply in replies):
        return 3
    return 0 if all(reply.ok for reply in replies) else 1


def _targets(options: CompareOptions, resolver: Resolver) -> list[Target]:
    """A target for each --model, without repeats."""
    models: list[str | None] = [*(options.model or ())] or [None]
    targets = {}
    for model in models:
        provider = _provider_for(model, options.provider, resolver.catalog)
        target = resolver.target(Selection(provider, model, options.address()))
        targets[str(target)] = target
    return list(targets.values())


def _provider_for(model: str | None, provider: str | None, catalog: Catalog) -> str | None:
    """--provider applies to the ids that name no provider. On one that serves any model, it applies to all."""
    own_provider, _ = catalog.split_id(None, model)
    if own_provider and provider and not catalog.provider(provider).facts.any_model:
        return own_provider
    return provider


def _efforts(given: list[str] | None) -> list[str]:
    words = [word.strip().lower() for value in given or ["auto"] for word in value.split(",")]
    for word in words:
        if word not in _INTENTS:
            raise UsageError(f"--effort takes {', '.join(_INTENTS)}, and not '{word}'.{did_you_mean(word, _INTENTS)}")
    return list(dict.fromkeys(words))


def _request(options: CompareOptions, config: Settings) -> Request:
    parts = [attached.part for attached in attachments.attach(options.file or [])]
    typed = prompt.gather(options.prompt, read_stdin=not options.no_stdin)
    if typed:
        parts.append(Text(typed))
    if not parts:
        raise UsageError("There is nothing to send. Give a prompt, or pipe one in.")
    system = config.system if options.system is None else options.system
    messages = [text_message("system", system)] if system else []
    return Request(
        (*messages, Message("user", tuple(parts))), sampling=Sampling(options.max_tokens, options.temperature)
    )
