"""The request that an exchange gives a transport, and the error that the transport may raise.

A transport sends one request once, and yields the response's bytes. It never follows a redirect or sends again.
"""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

CONNECT_TIMEOUT = 15.0
DRAIN_TIMEOUT = 0.25
"""Seconds to wait for the end of a body after its last event, which lets the connection be used again."""
MAX_HEADER_SIZE = 100 * 1024
"""The largest response head that a transport accepts. All transports use httpx's limit."""
REQUEST_ID_HEADERS = ("request-id", "x-request-id")
"""Anthropic and its SDK use the first, and OpenAI the second."""

_MAX_REDIRECTS = 3
_REDIRECTS = (301, 302, 303, 307, 308)
_REDIRECTS_WITH_BODY = (307, 308)
_CREDENTIALS = r"(?<=://)([^/?#]*)@"
_DEFAULT_PORTS = {"http": 80, "https": 443}


class TransportError(Exception):
    """A request failed below HTTP.

    `connection` is a failure that may pass, so it is worth a retry. `permanent` is one that would only repeat.
    """

    def __init__(self, message: str, kind: Literal["connection", "timeout", "permanent"], proxy: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.proxy = proxy
        """The proxy that is to blame, if one is."""


def timed_out(timeout: float) -> TransportError:
    return TransportError(f"timed out, as nothing came for {timeout:g} s", "timeout")


class HttpRequest(NamedTuple):
    """One HTTP request. Its URL holds no credentials."""

    url: str
    headers: dict[str, str]
    body: bytes | None
    """None for a GET."""
    timeout: float
    redirects: int = 0
    """How many redirects have led to this request."""

    @property
    def deadline(self) -> float:
        """The timeout, capped at a value that sockets and timers accept."""
        return min(self.timeout, 1e6)

    def redirected(self, status: int, headers: Mapping[str, str]) -> "HttpRequest | None":
        """The request to send next, if this response is a redirect.

        Raises TransportError unless the redirect repeats the request on the same scheme, host and port.
        """
        if status not in _REDIRECTS or "location" not in headers:
            return None
        try:
            url = re.sub(_CREDENTIALS, "", urljoin(self.url, headers["location"]), count=1)
            same_origin = _origin(url) == _origin(self.url)
        except ValueError:
            raise TransportError("it redirects to a malformed address", "permanent") from None
        if not same_origin:
            parts = urlsplit(url)
            problem = f"it redirects to {parts.scheme}://{parts.netloc}, and a key never follows"
        elif self.body is not None and status not in _REDIRECTS_WITH_BODY:
            problem = f"it redirects with HTTP {status}, which would drop the request's body"
        elif self.redirects == _MAX_REDIRECTS:
            problem = f"it redirects more than {_MAX_REDIRECTS} times"
        else:
            return self._replace(url=url, redirects=self.redirects + 1)
        raise TransportError(f"{problem}; check the base URL", "permanent")


def new_request(url: str, headers: dict[str, str], body: bytes | None, timeout: float) -> HttpRequest:
    """Make a request. Credentials in its URL become Basic authentication."""
    credentials = re.search(_CREDENTIALS, url.partition("?")[0])
    if credentials:
        user, _, password = credentials[1].partition(":")
        basic = b64encode(f"{unquote(user)}:{unquote(password)}".encode(errors="replace")).decode()
        headers = headers | {"authorization": f"Basic {basic}"}
        url = url.replace(credentials[0], "", 1)
    return HttpRequest(url, headers, body, timeout)


def is_encrypted(url: str) -> bool:
    return url.lower().startswith("https")


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
