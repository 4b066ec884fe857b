"""Decide whether a failed request is worth sending again, and when."""

import re
import time
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from thinkcli.core.model.events import Failure
from thinkcli.core.model.rules import ErrorRules

LONGEST_WAIT = 60.0
_OUT_OF_MONEY = r"(?i)insufficient.(quota|balance|credit|fund)|current.quota|credit balance|余额|欠费"
_PASSING_CODES = ("408", "429", "5[0-9][0-9]", "rate_limit_*", "server_error", "overloaded_error")


class Patience(Struct, frozen=True):
    timeout: float = 600.0
    """Seconds without content. DeepSeek may queue a request for that long."""
    retries: int = 3
    linger: float = 0.0
    """Seconds to let a trickle of deltas gather. Waking for each is wasted on a view that paints in frames."""


def refused_key(failure: Failure, status: int, rules: ErrorRules) -> bool:
    return _has(failure.codes, rules.key) or status == 401 or (status == 403 and not _is_final(failure, rules))


def may_pass(failure: Failure, status: int, headers: Mapping[str, str], rules: ErrorRules) -> bool:
    if _is_final(failure, rules) or headers.get("x-should-retry") == "false":
        return False
    if status >= 300:
        return status in (408, 429) or status >= 500
    return _has(failure.codes, (*rules.retry, *_PASSING_CODES))


def wait_before(attempt: int, failure: Failure, headers: Mapping[str, str]) -> float:
    """Seconds: what the host asks for, else a backoff that doubles."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    if value:
        from email.utils import mktime_tz, parsedate_tz

        if (date := parsedate_tz(value)) and date[0] < 10_000:
            return max(0.0, mktime_tz(date) - time.time())
    return failure.retry_after or 0.5 * 2.0 ** min(attempt, 4)


def _is_final(failure: Failure, rules: ErrorRules) -> bool:
    said = " ".join((failure.message, *failure.codes))
    # Gemini words a per-minute limit as a quota, and then says how long to wait.
    return _has(failure.codes, rules.final) or (failure.retry_after is None and bool(re.search(_OUT_OF_MONEY, said)))


def _has(codes: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(code, pattern) for pattern in patterns for code in codes)
