"""Give the notices about a request's model and its thinking switch."""

from fnmatch import fnmatchcase

from thinkcli.core import jsontext, paths
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Rules
from thinkcli.core.request import read
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.switch import ThinkingFields


def report(request: Request, thinking: ThinkingFields, context: TranslationContext) -> None:
    """Say where the catalog is unsure of the model, and where the switch that is sent differs from the request's."""
    _report_model(request, context)
    for notice in (*request.notices, *thinking.notices):
        context.notice(notice.code, notice.message, notice.path or _path_for(request, notice.code))
    if request.wire != context.wire.name or thinking.notices:
        return
    for path, value in request.switch.items():
        if not _provider_reads(context.rules, path, value):
            own = jsontext.dumps(thinking.fields) if thinking.fields else "no switch"
            message = f"{context.model} does not read {path}: {jsontext.dumps(value)}; it takes {own}."
            context.notice("switch-respelled", message, path)


def _report_model(request: Request, context: TranslationContext) -> None:
    target = context.target
    if target.rules.retiring:
        context.notice("model-retiring", f"{target.model} will be retired. {target.rules.retiring}", "model")
    if target.rules.retired:
        context.notice("unknown-model", f"{target.model} is retired. {target.rules.retired}", "model")
    elif not target.known_model:
        message = f"{target.model} is not in the catalog; using {target.provider}'s usual rules."
        context.notice("unknown-model", message, "model")
    elif request.intent.mode != "auto" and target.rules.standing == "unconfirmed":
        context.notice("unconfirmed-rule", f"The thinking switch of {target} is unconfirmed.", "model")


def _path_for(request: Request, code: str) -> str:
    """The field of the request that a notice about the switch concerns."""
    if code == "field-changed":
        return request.path_of("max_tokens")
    kind = code.partition("-")[0]
    paths_of_kind = {"effort": read.EFFORT, "budget": read.BUDGET}.get(kind, ())
    given = [path for path in request.switch if path in paths_of_kind] or list(request.switch)
    if given:
        return given[0]
    return kind if paths_of_kind else "thinking"


def _provider_reads(rules: Rules, path: str, value: object) -> bool:
    """Whether the provider would have understood this field of the switch, with this value."""
    if any(fnmatchcase(path, known) for known in (*rules.thinking.also_reads, *rules.thinking.keeps)):
        return True
    if path == rules.effort.field:
        return value != "none" or rules.effort.off == "none"
    if path == rules.budget.field:
        return True
    own_values = []
    for fields in (rules.thinking.on.set, rules.thinking.off.set, rules.budget.set):
        own_values += [own_value for own_path, own_value in paths.leaves(fields) if own_path == path]
    if isinstance(value, bool):
        return bool(own_values)
    return value in own_values
