"""Learn the range of a model's token limit from a refusal that states it."""

import re

from thinkcli.core.jsontext import Json
from thinkcli.core.request.healing.refusal import Refusal

_WIDEST_RANGE = (1, 999_999)
_NUMBER = r"[ `'\":]*(\d{1,3}(?:,\d{3})+|\d{1,9})\b"

# Each wording of a bound, and what to add to its number for the nearest limit that is allowed
_LOWER_BOUNDS = (
    (rf"(?:>=|greater than or equal to|at least|no less than|minimum(?: value)?(?: is| of)?){_NUMBER}", 0),
    (rf"(?:must|should) be greater than{_NUMBER}", 1),
    (r"[\[(] ?(\d{1,9}) ?, ?\d+ ?[\])]", 0),
    (rf"(?:between|from){_NUMBER}", 0),
)
_UPPER_BOUNDS = (
    (rf"to{_NUMBER} \(exclusive\)", -1),  # Gemini
    (r"[\[(] ?\d+ ?, ?(\d{1,9}) ?[\])]", 0),
    (rf"(?:between|from) \d+ (?:\(inclusive\) )?(?:and|to){_NUMBER}", 0),
    (rf"(?:<=|less than or equal to|at most|up to|no more than|not exceed|limit of){_NUMBER}", 0),
    (rf"(?:not be (?:greater|larger|more) than|maximum(?: allowed)?(?: value)?(?: is| of)?){_NUMBER}", 0),
    (rf"(?:\d|tokens) >{_NUMBER}", 0),  # Anthropic and MiniMax
    (rf"(?:must|should) be less than{_NUMBER}", -1),
)


def rule(refusal: Refusal) -> Json | None:
    """Return a rule that clamps the token limit, if the one that was sent is outside the stated range."""
    sent = refusal.sent.split.max_tokens
    if sent is None or "budget" in refusal.message:
        return None
    rules = refusal.rules
    low, high = map(int, rules.fields.clamp.get("max_tokens", _WIDEST_RANGE))
    least = _bound(_LOWER_BOUNDS, refusal.message)
    most = _bound(_UPPER_BOUNDS, refusal.message)
    if least and sent < least:
        return {"fields": {"clamp": {"max_tokens": [least, max(least, high)]}}}
    if not most or sent <= most:
        return None

    learned: Json = {"fields": {"clamp": {"max_tokens": [min(low, most), most]}}}
    if refusal.request.sampling.max_tokens is None:
        learned["fields"]["default_limit"] = most
    if rules.budget.below_max_tokens and (rules.budget.max or most) >= most:
        learned["budget"] = {"max": max(rules.budget.min, most * 3 // 4)}  # the rest is room to answer
    return learned


def _bound(wordings: tuple[tuple[str, int], ...], message: str) -> int | None:
    for pattern, offset in wordings:
        found = re.search(pattern, message)
        if found:
            return int(found[1].replace(",", "")) + offset
    return None
