"""Learn what a model takes from its refusal of a thinking setting, as a rule in the catalog's own form."""

import re

from msgspec import convert, to_builtins
from msgspec.structs import replace

from thinkcli.core import jsontext, paths, wires
from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import LEVELS, Intent
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.rules import REPLACED_WHOLE, Rules, Target

_OFF_REFUSED: Json = {"thinking": {"default": "on", "off": {"unsupported": "refused"}}}
_DOES_NOT_REASON = r"not support(ed)? (thinking|reasoning)\b(?!.effort)|non-reasoning model"
_UNKNOWN_FIELD = r"(unsupported|unknown|unrecogni[sz]ed|not support).{0,25}(param|argument|field)"
_CHOICES_FOLLOW = (
    r"values? (are|is)|one of|must be|should be|please (use|choose)|supported (levels|types|efforts)"
    r"|valid (levels|values)|expected|only supports?"
)


def rule_from_refusal(reply: Reply, intent: Intent, target: Target) -> Json | None:
    """The rule that the provider's error message implies, or None if it says nothing useful."""
    if intent.mode == "auto" or not reply.found("off-refused", "effort-refused", "switch-refused"):
        return None
    error = (reply.error or "").lower()
    learned_rule = paths.merge(_efforts(error, target), _budget_range(error, target))
    if reply.found("off-refused") or (learned_rule and intent.mode == "off"):
        return paths.merge(learned_rule, _OFF_REFUSED)
    if learned_rule:
        return learned_rule
    if "adaptive" in error and "enabled" in error and wires.named(target.wire).has_adaptive_thinking:
        return _adaptive(error)
    if re.search(_DOES_NOT_REASON, error):
        return {"thinking": {"default": "never"}}
    if "effort" in error and re.search(_UNKNOWN_FIELD, error):
        return {"effort": {"levels": [], "off": ""}}
    return None


def apply(learned_rule: Json, target: Target) -> Target:
    """The target with a learned rule laid over its own."""
    rules = paths.merge(to_builtins(target.rules), learned_rule, whole=REPLACED_WHOLE)
    return replace(target, rules=convert(rules, Rules))


def as_settings(learned_rule: Json, target: Target) -> str:
    """The lines of the settings file that make a learned rule permanent."""
    lines = [f"[[hosts.{target.provider}.models]]", f"match = {jsontext.dumps([target.model])}"]
    lines += [f"{path} = {jsontext.dumps(value)}" for path, value in paths.leaves(learned_rule)]
    return "\n".join(lines)


def _efforts(error: str, target: Target) -> Json:
    """A rule for the levels that a message such as "Supported values are: 'low' and 'high'" lists."""
    lead = re.search(_CHOICES_FOLLOW, error)
    if not lead or not target.rules.effort.field:
        return {}
    choices = re.split(r"\b(?:got|received|input_value|but|not)\b|'input'|\"input\"", error[lead.end() :])[0]
    words = re.findall(r"[a-z_]+", choices)
    levels = [level for level in LEVELS if level in words]
    if not levels:
        return {}
    return {"effort": {"levels": levels}}


def _budget_range(error: str, target: Target) -> Json:
    """A rule for the bounds that a message such as "must be between 128 and 32768" gives."""
    if "budget" not in error or not target.rules.budget.field:
        return {}
    both = re.search(r"(?:between|from|range\D{0,10})\s*(\d{1,9})\s*(?:and|to|,|-)\s*(\d{1,9})", error)
    least = re.search(r"(?:greater than or equal to|at least|>=)\s*(\d{1,9})", error)
    most = re.search(r"(?:less than or equal to|at most|not greater than|<=)\s*(\d{1,9})", error)
    if both:
        return {"budget": {"min": max(int(both[1]), 1), "max": int(both[2])}}
    bounds = {name: int(found[1]) for name, found in (("min", least), ("max", most)) if found}
    return {"budget": bounds} if bounds else {}


def _adaptive(error: str) -> Json | None:
    """A rule for a Claude model that takes adaptive thinking, and no longer a budget."""
    if not re.search(r"enabled.{0,8} is not supported", error):
        return None
    return {
        "thinking": {"on": {"set": {"thinking": {"type": "adaptive"}}}},
        "effort": {"field": "output_config.effort", "levels": ["low", "medium", "high"]},
        "budget": {"field": "", "default": 0},
    }
