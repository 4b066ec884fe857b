"""Learn a token limit from a refusal: the model's own range, or the room that this prompt leaves in its context."""

import re

from thinkcli.core.jsontext import Json
from thinkcli.core.request.healing import bounds
from thinkcli.core.request.healing.refusal import Refusal

_WIDEST_RANGE = (1, 999_999)
_OTHER_SETTING = r"temperature|top_[pk]|penalty|budget"
_WINDOW = r"(?:context (?:length|window|size)(?: is| of)?|\+ \S+ (?:>|must be <=))\W{0,3}(\d{3,9})"


def within_range(refusal: Refusal) -> Json | None:
    """Return a rule that clamps the token limit, if the one that was sent is outside the stated range."""
    sent = refusal.sent.split.max_tokens
    clauses = re.split(r"[;\n]", refusal.message)
    message = ";".join(clause for clause in clauses if not re.search(_OTHER_SETTING, clause))
    least = bounds.least_in(message)
    most = bounds.most_in(message)
    if sent and least and sent < least:
        return {"fields": {"clamp": {"max_tokens": [least, max(least, _range(refusal)[1])]}}}
    if sent and most and sent > most:
        return _at_most(most, refusal)
    return None


def within_room(refusal: Refusal) -> Json | None:
    """Return a rule that lowers the token limit, if the prompt fits the context and the two together do not."""
    sent = refusal.sent.split.max_tokens
    window = _window_in(refusal.message)
    numbers = [int(number) for number in re.findall(r"\d{3,9}", _without_commas(refusal.message))]
    others = [number for number in numbers if number not in (sent, window)]
    if not (sent and window and others) or sent not in numbers:
        return None
    prompt = max(others) - sent if max(others) > window else max(others)  # a number above the window is the total
    room = window - prompt
    if "at least" in refusal.message:  # vLLM stops counting at the first token too many
        room //= 3
    return _at_most(room, refusal) if _least_useful_room(window) <= room < sent else None


def _least_useful_room(window: int) -> int:
    """Below this, the context counts as full. An agent then compacts while there is still room for the summary."""
    return min(max(512, window // 16), 4096)


def stated_window(message: str, known: int | None = None) -> Json:
    """Return a rule for the size of the context window, which is empty unless the refusal states another."""
    window = _window_in(message.lower())
    return {"context_window": window} if window and window != known else {}


def _window_in(message: str) -> int | None:
    found = re.search(_WINDOW, _without_commas(message))
    return int(found[1]) if found else None


def _without_commas(message: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", message)


def _range(refusal: Refusal) -> tuple[int, int]:
    low, high = refusal.rules.fields.clamp.get("max_tokens", _WIDEST_RANGE)
    return int(low), int(high)


def _at_most(most: int, refusal: Refusal) -> Json:
    budget = refusal.rules.budget
    rule: Json = {"fields": {"clamp": {"max_tokens": [min(_range(refusal)[0], most), most]}}}
    if refusal.request.sampling.max_tokens is None:
        rule["fields"]["default_limit"] = most
    if budget.below_max_tokens and (budget.max or most) >= most:
        rule["budget"] = {"max": max(budget.min, most * 3 // 4)}  # the rest is room to answer
    return rule
