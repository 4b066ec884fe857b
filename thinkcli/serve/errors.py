"""Answer a client with JSON, or with an error in the form of its own wire."""

from collections.abc import Mapping

from aiohttp import web

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.reply import Failure
from thinkcli.core.wires.common.errors import NO_QUOTA, ClientError

_USUAL_WAIT = "5"  # seconds; Codex retries a 429 only if it is told how long to wait
_RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")


def json_response(body: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    return web.Response(body=jsontext.encode(body), status=status, headers=headers, content_type="application/json")


def retry_headers(error: ClientError, failure: Failure | None, providers_headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that tell a client whether and when to try again."""
    if error.code == NO_QUOTA:
        return {"x-should-retry": "false"}
    headers = {name: providers_headers[name] for name in _RETRY_HEADERS if name in providers_headers}
    if failure and failure.retry_after:
        headers.setdefault("retry-after", str(round(failure.retry_after)))
    if error.status == 429:
        headers.setdefault("retry-after", _USUAL_WAIT)
    return headers
