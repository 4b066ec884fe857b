"""One saved exchange, whatever file it came from."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_list
from thinkcli.core.limits import LimitError
from thinkcli.core.model.reply import Reply
from thinkcli.core.secrets import Redactor

_NOT_CALLS = ("count_tokens", "counttokens", "input_tokens", "embed", "moderation", "rerank", "/batches", "tokenize")


class Capture(Struct, kw_only=True):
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
    """Of the request. They are only read to learn its secrets."""
    number: int | None = None
    """Its position among all the exchanges of a file that has several."""
    shortfall: str = ""
    """What to say if the response ends early, where the capture itself shows that it has not kept all of it."""

    def check_kept_whole(self, reply: Reply, name: str) -> None:
        """Raise UsageError if the reply is incomplete because of the capture, and not because of the provider."""
        unreadable = reply.failure is not None and reply.failure.cause == "foreign"
        if self.shortfall and (unreadable or reply.finish == "truncated"):
            raise UsageError(f"{name}: {self.shortfall}")

    def redactor(self) -> Redactor:
        redactor = Redactor()
        redactor.url(self.url)
        for name, values in self.headers.items():
            for value in as_list(values) or [values]:
                redactor.headers({str(name): str(value)})
        redactor.body(self.request or {})
        return redactor


def read_request_body(value: Any) -> Json | None:
    """The JSON object in a request's body, if it is one."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = jsontext.loads(value)
        except (ValueError, LimitError):
            return None
    return value if isinstance(value, dict) else None


def is_model_call(method: str, url: str, request: Json | None) -> bool:
    path = url.partition("?")[0].lower()
    if method.upper() != "POST" or any(word in path.split("/", 3)[-1] for word in _NOT_CALLS):
        return False
    if request is None:
        return wires.of_url(url) is not None
    has_prompt = any(key in request for key in ("messages", "contents", "input", "prompt", "previous_response_id"))
    if wires.of_url(url):
        return has_prompt
    return ("messages" in request and "model" in request) or "contents" in request
