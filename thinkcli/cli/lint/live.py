"""Run `thinkcli lint --live`: choose the request and the provider, search for the cause, and print it."""

import json
import os
import shlex
from functools import partial

from msgspec.structs import replace

from thinkcli.catalog import GENERIC
from thinkcli.cli.lint.inputs import SavedRequest
from thinkcli.cli.lint.options import LintOptions
from thinkcli.core import wires
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.translate import as_it_is
from thinkcli.core.secrets import Redactor
from thinkcli.diagnose.lint import refusal_in
from thinkcli.diagnose.shrinking.causes import CauseSearch, Outcome
from thinkcli.diagnose.shrinking.trials import Trials
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.store.settings import Settings
from thinkcli.ui.plain.output import say, warn
from thinkcli.ui.plain.reports import count_of

_PATHS_SHOWN = 12
_MANY_SUSPECTS = 6


def choose(found: list[SavedRequest]) -> SavedRequest:
    """Return the only request, or else the last one that the capture shows to have been refused."""
    if len(found) == 1:
        return found[0]
    refused = [saved for saved in found if refusal_in(saved.capture)]
    if not refused:
        raise UsageError(f"--live takes one request, and none of these {len(found):,} is shown to have been refused.")
    warn(f"Using {refused[-1].name}, the last request that was refused.")
    return refused[-1]


def target_for(saved: SavedRequest, linted_as: Target, options: LintOptions, resolver: Resolver) -> Target:
    """The provider to ask. A capture's own address and key are never used, since it may be someone else's file."""
    if linted_as.provider == GENERIC and not (options.base_url or options.provider) and saved.capture.url:
        raise UsageError(f"{saved.name} is for no known provider.", "Give its address with --base-url.")
    beta_headers = wires.named(linted_as.wire).beta_fields.values()
    captured = {str(name).lower(): value for name, value in saved.capture.headers.items()}
    headers = {name: _header_text(captured[name]) for name in beta_headers if name in captured}
    address = options.address()
    address = replace(address, wire=linted_as.wire, headers=headers | address.headers)
    setup = resolver.setup(Selection(linted_as.provider, None, address))
    return setup.with_model(None, linted_as.model).target(resolver.catalog)


def _header_text(value: object) -> str:
    """A captured header's value, without a `$` by which it could read one of the user's variables."""
    return ",".join(map(str, value if isinstance(value, list) else [value])).replace("$", "")


def search(body: Json, target: Target, options: LintOptions, settings: Settings) -> Outcome:
    client = settings.client(options.timeout, options.retries)
    redactor = Redactor()
    redactor.key(client.key(target))
    if options.model and "model" in body:
        body = body | {"model": target.model}
    trials = Trials(target, client, options.max_requests, partial(warn, style="dim"))
    cause_search = CauseSearch(body, target, trials)
    address = redactor.url(target.rules.base_url)
    warn(f"Sending at most {count_of(options.max_requests, 'request')} to {address}, for {target.model}.")
    if cause_search.left_out:
        warn(f"Leaving out {_listed(cause_search.left_out)}, on which the provider would act.", "yellow")
    try:
        outcome = cause_search.run()
    except KeyboardInterrupt:
        if cause_search.outcome and not options.as_json:
            show(_masked(cause_search.outcome, redactor), target)
        raise
    failure = outcome.first.failure
    if failure and failure.cause in ("key", "unreachable"):
        raise UnreachableError(failure.message)
    return _masked(outcome, redactor)


def _masked(outcome: Outcome, redactor: Redactor) -> Outcome:
    return replace(outcome, minimal=outcome.minimal and redactor.quoted(redactor.body(outcome.minimal)))


def show(outcome: Outcome, target: Target) -> None:
    failure = outcome.first.failure
    if failure is None:
        without = f" without {_listed(outcome.left_out)}, which was not tested" if outcome.left_out else ""
        say(f"{target.provider} accepts this request{without}.", "yellow" if without else "green")
        return
    say(f"\n{target.provider} answers HTTP {outcome.first.status}: {failure.message}", "red")
    if outcome.stopped:
        say(outcome.stopped, "yellow")
    if outcome.minimal is None:
        return
    if outcome.paths:
        say(f"Cause: {_listed(outcome.paths)}", "bold")
        say(f"The original request is accepted without {'these' if outcome.paths[1:] else 'this'}.")
    elif outcome.suspects:
        say(f"Suspects: {_listed(outcome.suspects)}", "bold")
        say("The original request was not seen to be accepted without them.")
    elif not outcome.stopped:
        say("Even the plainest request is refused, so check the model, the address, and any field that it demands.")
    if len(outcome.suspects) > _MANY_SUSPECTS:
        say("The refusal needs many parts at once, so the provider may limit their size or their number.")
    say(f"\nThe smallest request with that refusal, after {count_of(outcome.requests, 'request')}:\n")
    say(_curl_command(outcome.minimal, target))
    if outcome.own_texts:
        say(
            f"\nIt still holds your own values at {_listed(outcome.own_texts)}. Read it before you share it.",
            "yellow",
        )


def _curl_command(body: Json, target: Target) -> str:
    """Write a request as a command for a POSIX shell, which takes the key from its usual variable."""
    translation = as_it_is(body, Request(), target)
    in_use = [name for name in target.key_variables if os.environ.get(name)]
    shown = translation.shown(with_key=bool(in_use) or not target.key_optional)
    variable = next(iter([*in_use, *target.key_variables]), "API_KEY")
    with_key = translation.headers(f"${variable}")
    without_key = translation.headers(None)
    lines = [f"curl {shlex.quote(shown['url'])}"]
    for name, value in shown["headers"].items():
        header = shlex.quote(f"{name}: {value}") if name in without_key else f'"{name}: {with_key[name]}"'
        lines.append(f"-H {header}")
    lines.append(f"-d {shlex.quote(json.dumps(body))}")
    return " \\\n  ".join(lines)


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _PATHS_SHOWN:,} more" if len(paths) > _PATHS_SHOWN else ""
    return ", ".join(paths[:_PATHS_SHOWN]) + more
