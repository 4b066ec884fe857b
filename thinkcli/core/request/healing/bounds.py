"""Read the bounds that a refusal states, such as "must be between 128 and 32768"."""

import re

_NUMBER = r"[ `'\":=(]*(\d{1,3}(?:,\d{3})+|\d{1,9})\b"

# Each wording of a bound, and what to add to its number for the nearest value that is allowed
_LOWER = (
    (rf"(?:>=|greater than or equal to|at least|no less than|minimum(?: value)?(?: is| of)?|不能小于){_NUMBER}", 0),
    (rf"(?:must|should) be greater than{_NUMBER}", 1),
    (r"[\[(] ?(\d{1,9}) ?, ?\d+ ?[\])]", 0),
    (rf"(?:between|from){_NUMBER}", 0),
    (r"range\D{0,10}(\d{1,9}) ?(?:-|to) ?\d", 0),
)
_UPPER = (
    (rf"(?:range\D{{0,10}}|from )\d+ \(inclusive\) to{_NUMBER} \(exclusive\)", -1),  # Gemini
    (r"[\[(] ?\d+ ?, ?(\d{1,9}) ?[\])]", 0),
    (rf"(?:between|from|range\D{{0,10}}) ?\d+ ?(?:\(inclusive\) )?(?:and|to|-){_NUMBER}", 0),
    (rf"(?:<=|less than or equal to|at most|up to|no more than|not exceed|limit(?: of| is)?|不能超过){_NUMBER}", 0),
    (rf"not (?:be )?(?:greater|larger|more) than(?: \w+=)?{_NUMBER}", 0),
    (rf"maximum(?: allowed)?(?: value| (?:output|completion) tokens)?(?: is| of)?{_NUMBER}", 0),
    (rf"(?:\d|tokens) >{_NUMBER}", 0),  # Anthropic and MiniMax
    (rf"(?:must|should) be less than{_NUMBER}", -1),
)


def least_in(message: str) -> int | None:
    return _first_bound(_LOWER, message)


def most_in(message: str) -> int | None:
    return _first_bound(_UPPER, message)


def _first_bound(wordings: tuple[tuple[str, int], ...], message: str) -> int | None:
    """Return the bound that the message states first. If two wordings begin at one place, the earlier row counts."""
    matches = [(re.search(pattern, message), offset) for pattern, offset in wordings]
    bounds = [(found.start(), int(found[1].replace(",", "")) + offset) for found, offset in matches if found]
    return min(bounds, key=lambda bound: bound[0])[1] if bounds else None
