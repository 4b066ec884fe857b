"""One saved exchange, whatever file it came from."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_list
from thinkcli.core.limits import LimitError
from thinkcli.core.model.reply import Reply
from thinkcli.core.secrets import Redactor

_NOT_CALLS = (
    *("count_tokens", "count-tokens", "counttokens", "input_tokens", "tokenize"),
    *("embed", "moderation", "rerank", "/batches"),
)
"""Words in the path of an API call that takes a prompt, but generates no reply."""

PROMPT_KEYS = ("messages", "contents", "input", "instructions", "prompt", "previous_response_id")
_START_OF_TRAFFIC = r'data:|event:|HTTP/|\{(?s:.*)"(?:id|model|choices|candidates|messages|contents|input|error)"'


class OtherContentError(UsageError):
    """A file holds something else than what is looked for. Among other files it is skipped, and is no failure."""

    def __init__(self, message: str, reason: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.reason = reason
        """What such files hold, as in "no model call"."""


class Capture(Struct, kw_only=True):
    """A saved response, with as much of its request as the file has kept."""

    response: Iterable[str] | None = None
    """The body, in pieces. None if the capture has not kept it."""
    status: int | None = None
    url: str = ""
    request: Json | None = None
    client_request: Json | None = None
    """In a recording of `serve`: what the client sent, of which `request` is the translation."""
    provider: str | None = None
    model: str | None = None
    headers: Mapping[str, Any] = {}
    """The request's headers. They are read only to find the secrets that must be redacted."""
    number: int | None = None
    """The exchange's position in a file that can hold several, counted from 1."""
    shortfall: str = ""
    """The error message for a body that the capturing tool has cut short. Empty if there is no sign of that."""

    def check_kept_whole(self, reply: Reply, name: str) -> None:
        """Raise UsageError if the reply is incomplete because of the capture, and not because of the provider."""
        unreadable = reply.failure is not None and reply.failure.cause == "foreign"
        if self.shortfall and (unreadable or reply.finish == "truncated"):
            raise UsageError(f"{name}: {self.shortfall}")

    def redactor(self) -> Redactor:
        """Make a redactor that knows the secrets in the request's URL, headers and body."""
        redactor = Redactor()
        redactor.url(self.url)
        for name, values in self.headers.items():
            for value in as_list(values) or [values]:
                redactor.headers({str(name): str(value)})
        redactor.body(self.request or {})
        return redactor


def read_request_body(value: Any) -> Json | None:
    """Return the JSON object in a saved request body, which may be bytes, text or already parsed. Otherwise None."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = jsontext.loads(value)
        except (ValueError, LimitError):
            return None
    return value if isinstance(value, dict) else None


def may_be_damaged_traffic(start: str) -> bool:
    """Whether text that cannot be read begins as a model's request or response does."""
    return bool(re.match(_START_OF_TRAFFIC, start.lstrip()[:2000]))


def is_model_call(method: str, url: str, request: Json | None) -> bool:
    """Whether a captured request asks a model for a reply. `request` is its body, if that was kept."""
    if method.upper() != "POST":
        return False
    without_query = url.partition("?")[0].lower()
    path = without_query.split("/", 3)[-1]
    if any(word in path for word in _NOT_CALLS):
        return False

    is_known_endpoint = wires.of_url(url) is not None
    if request is None:
        return is_known_endpoint
    if is_known_endpoint:
        return any(key in request for key in PROMPT_KEYS)
    looks_like_chat = "messages" in request and "model" in request
    looks_like_gemini = "contents" in request
    return looks_like_chat or looks_like_gemini
