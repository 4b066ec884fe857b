"""Learn what a model takes from its refusal of a thinking setting."""

import re

from thinkcli.core import paths, wires
from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.intent import LEVELS
from thinkcli.core.model.rules import Target
from thinkcli.core.request.healing import bounds
from thinkcli.core.request.healing.refusal import Refusal

_OFF_REFUSED: Json = {"thinking": {"default": "on", "off": {"unsupported": "refused"}}}
_DOES_NOT_REASON = r"not support(ed)? (thinking|reasoning)\b(?!.effort)|non-reasoning model"
_UNKNOWN_FIELD = r"(unsupported|unknown|unrecogni[sz]ed|not support).{0,25}(param|argument|field)"
_CHOICES_FOLLOW = (
    r"values? (are|is)|one of|must be|should be|please (use|choose)|supported (levels|types|efforts)"
    r"|valid (levels|values)|expected|only supports?"
)


def rule(refusal: Refusal) -> Json | None:
    """The rule that the provider's error message implies, or None if it says nothing useful."""
    intent = refusal.request.intent
    if intent.mode == "auto" or refusal.code not in ("off-refused", "effort-refused", "switch-refused"):
        return None
    error = refusal.message
    target = refusal.sent.target
    learned_rule = paths.merge(_efforts(error, target), _budget_range(error, target))
    if refusal.code == "off-refused" or (learned_rule and intent.mode == "off"):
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
    stated = without_none({"min": bounds.least_in(error), "max": bounds.most_in(error)})
    if stated.get("min") == 0:
        stated["min"] = 1
    return {"budget": stated} if stated else {}


def _adaptive(error: str) -> Json | None:
    """A rule for a Claude model that takes adaptive thinking, and no longer a budget."""
    if not re.search(r"enabled.{0,8} is not supported", error):
        return None
    return {
        "thinking": {"on": {"set": {"thinking": {"type": "adaptive"}}}},
        "effort": {"field": "output_config.effort", "levels": ["low", "medium", "high"]},
        "budget": {"field": "", "default": 0},
    }
