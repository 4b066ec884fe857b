"""Decide which error a client of `serve` gets for a reply that failed. Each wire's encoder then words it."""

from typing import NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.core.model.reply import Failure, Reply

_TYPE_OF_STATUS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}
KNOWN_TYPES = frozenset((*_TYPE_OF_STATUS.values(), "api_error"))

CONTEXT_FULL = "context_length_exceeded"
NO_QUOTA = "insufficient_quota"
_CODE_OF_KIND = {"context-too-long": CONTEXT_FULL, "quota-exhausted": NO_QUOTA}
"""The codes that clients act on. They replace the provider's own."""

_STATUS_OF_KIND = {
    "quota-exhausted": 402,
    "model-refused": 404,
    "rate-limited": 429,
    "call-invalid": 502,
    "overloaded": 503,
}
"""The status for an error that came under HTTP 200."""

_RESUMABLE_FINISHES = ("pause_turn", "compaction")


class ClientError(NamedTuple):
    """An error as a client is to see it."""

    message: str
    status: int
    code: str | None = None
    fields: Json = {}
    """The provider's error object, whose other fields go through."""

    @property
    def type(self) -> str:
        """The error type that goes with the status."""
        if self.status in _TYPE_OF_STATUS:
            return _TYPE_OF_STATUS[self.status]
        return "api_error" if self.status >= 500 else "invalid_request_error"


def error_for(reply: Reply, wire: str) -> ClientError | None:
    """Return the error that a client on `wire` gets for this reply, or None if it gets the reply."""
    failure = reply.failure
    timed_out = reply.found("timed-out")
    if failure:
        code = _CODE_OF_KIND.get(failure.kind) or next(iter(failure.codes), "upstream_error")
        return ClientError(failure.message, _status_for(failure, timed_out), code, failure.fields)
    if reply.raw_finish in _RESUMABLE_FINISHES and wire == reply.wire:
        return None  # an Anthropic client resumes such a turn itself
    if reply.raw_finish in _RESUMABLE_FINISHES:
        message = f"The provider paused its turn ({reply.raw_finish}), which only a client of its own wire can resume."
        return ClientError(message, 400, "paused_reply")
    if reply.finish in ("truncated", "cancelled"):
        status = 504 if timed_out else 502
        return ClientError("The provider's reply ended before it was finished.", status, "incomplete_reply")
    return None


def _status_for(failure: Failure, timed_out: bool) -> int:
    if failure.kind == "context-too-long":
        return 400  # clients compact their history on this status, and would retry some others
    if failure.status and failure.status >= 400:
        return failure.status
    if timed_out:
        return 504
    if failure.cause == "key":
        return 401
    if failure.cause == "provider" and failure.kind:
        return _STATUS_OF_KIND.get(failure.kind, 400)
    return 502
