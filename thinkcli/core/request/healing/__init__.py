"""Heal a refused request: learn a catalog rule from the provider's words, and translate the request again under it.

`kinds.KINDS` lists the refusals that heal. A rule counts only if it changes the request and keeps its task.
"""

from msgspec import convert, to_builtins
from msgspec.structs import replace

from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.reply import Failure
from thinkcli.core.model.rules import REPLACED_WHOLE, Rules, Target
from thinkcli.core.request.translate import Translation, translate


def heal(refused: Translation, failure: Failure, may_drop_files: bool) -> tuple[Json, Translation] | None:
    """Return the rule to remember, which may be empty, and the request to send next. None if the refusal stands."""
    from thinkcli.core.request.healing import kinds, limits

    for rule, lasts in kinds.rules_for(refused, failure, may_drop_files):
        try:
            healed = translate_again(refused, rule)
        except UsageError:
            continue
        if (healed.url, healed.body) != (refused.url, refused.body):
            known_window = refused.target.rules.context_window
            return rule if lasts else limits.stated_window(failure.message, known_window), healed
    return None


def apply(learned_rule: Json, target: Target) -> Target:
    """The target with a learned rule laid over its own."""
    rules = paths.merge(to_builtins(target.rules), learned_rule, whole=REPLACED_WHOLE)
    return replace(target, rules=convert(rules, Rules))


def as_settings(learned_rule: Json, target: Target) -> str:
    """The lines of the settings file that make a learned rule permanent; empty if it has nothing worth keeping."""
    lasting = dict(learned_rule)
    for path in ("history.refused_signatures", "history.refused_files"):  # facts about one conversation
        paths.pop(lasting, path)
    if not lasting:
        return ""
    lines = [f"[[hosts.{target.provider}.models]]", f"match = {jsontext.dumps([target.model])}"]
    lines += [f"{path} = {jsontext.dumps(value)}" for path, value in paths.leaves(lasting)]
    return "\n".join(lines)


def translate_again(earlier: Translation, rule: Json) -> Translation:
    """Translate a request under one more rule."""
    assert earlier.request
    healed = translate(earlier.request, apply(rule, earlier.target), earlier.extra)
    # The other options for the split are the caller's preferences.
    new = healed.split
    split = replace(earlier.split, thinking_off=new.thinking_off, max_tokens=new.max_tokens, tools=new.tools)
    return replace(healed, split=split)
