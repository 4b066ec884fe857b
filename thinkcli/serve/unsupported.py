"""Refuse, by name, the features of the providers' APIs that this server does not have."""

import re

from aiohttp import web

from thinkcli.core.model.request import Request
from thinkcli.serve.guard import RefusalError

_FEATURE_AT_PATH = {
    r"/responses/compact": "server-side compaction",
    r"/responses/[^/]+/cancel": "cancelling a background response",
    r"/responses/[^/]+/input_items": "listing a response's input items",
    r"/conversations(/.*)?": "the Conversations API",
    r"(/messages)?/batches(/.*)?": "batches",
}


def check_endpoint(request: web.BaseRequest, path: str) -> None:
    """Raise RefusalError if a request that is no model call asks for a missing feature."""
    if request.headers.get("upgrade", "").lower() == "websocket":
        raise _refusal(426, "WebSockets")  # Codex falls back to HTTP on this status
    for pattern, feature in _FEATURE_AT_PATH.items():
        if re.fullmatch(pattern, path):
            raise _refusal(404, feature)
    if path.startswith("/responses/") and request.query.get("stream") == "true":
        raise _refusal(400, "streaming a stored response")


def check_request(request: Request) -> None:
    """Raise RefusalError for a background request, which would start a job that the client cannot fetch."""
    if request.extra.get("background") is True:
        raise _refusal(400, "background responses (background: true)")


def _refusal(status: int, feature: str) -> RefusalError:
    return RefusalError(status, f"thinkcli serve does not support {feature}.", "unsupported_feature")
