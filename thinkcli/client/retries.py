"""Decide whether a failed request is worth sending again, and when."""

import re
import time
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from thinkcli.core.model.reply import Failure
from thinkcli.core.model.rules import ErrorRules

LONGEST_WAIT = 60.0

_RETRYABLE_STATUSES = (408, 409, 429)
_RETRYABLE_CODES = (
    *("408", "429", "5[0-9][0-9]", "rate_limit_*", "server_error", "overloaded_error"),
    *("finish:error", "finish:network_error", "finish:insufficient_system_resource"),
)
_FORBIDDEN_FOR_OTHER_REASONS = r"(?i)moderat|flagged|content.?(policy|filter)|safety|guardrail|region|country"


class RetryPolicy(Struct, frozen=True):
    """How long to wait for a provider, and when to send a request again."""

    timeout: float = 600.0
    """Seconds without content. DeepSeek may queue a request for that long."""
    retries: int = 3
    heal: bool = True
    """Send a request again, changed, when the provider refuses it and says what it takes."""
    drops_files: bool = False
    """Healing may also replace a refused image or PDF with a note."""
    rate_limit_retries: int = 0
    """The fewest retries after a 429 that does not say how long to wait."""


def refused_key(failure: Failure, rules: ErrorRules) -> bool:
    """Whether a failure means that the key is wrong. A 403 does, unless it gives another reason."""
    status = failure.status or 0
    if status == 401 or _any_matches(failure.codes, rules.key):
        return True
    if status < 500 and failure.kind == "key-refused":
        return True
    if status != 403 or _any_matches(failure.codes, rules.final):
        return False
    if failure.kind in ("quota-exhausted", "media-refused", "model-refused", "rate-limited"):
        return False
    return not re.search(_FORBIDDEN_FOR_OTHER_REASONS, failure.message)


def is_retryable(failure: Failure, headers: Mapping[str, str], rules: ErrorRules) -> bool:
    """Whether a failure may pass. The provider's header decides first, then the catalog's rules, then the status."""
    status = failure.status or 0
    if headers.get("x-should-retry") in ("true", "false"):
        return headers["x-should-retry"] == "true"
    if _any_matches(failure.codes, rules.retry):
        return True
    if _any_matches(failure.codes, rules.final) or failure.kind in ("quota-exhausted", "context-too-long"):
        return False
    if status >= 300:
        return status in _RETRYABLE_STATUSES or status >= 500
    return _any_matches(failure.codes, _RETRYABLE_CODES)


def wait_before(attempt: int, failure: Failure, headers: Mapping[str, str]) -> float:
    """The seconds to wait before a retry: as many as the provider asks for, or else an exponential backoff."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,15}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    if headers.get("retry-after"):
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(headers["retry-after"])
        if date and date[0] < 10_000:
            return max(0.0, mktime_tz(date) - time.time())
    return failure.retry_after or 0.5 * 2.0 ** min(attempt, 4)


def _any_matches(codes: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(code, pattern) for pattern in patterns for code in codes)
