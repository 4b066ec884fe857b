"""Decide who may use the server. It holds the user's key, so no unknown web page may reach it."""

import hmac
import ipaddress
from collections.abc import Iterable, Mapping

from thinkcli.client.proxies import is_loopback


class RefusalError(Exception):
    """The request is answered with an error, and nothing goes upstream."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Guard:
    """Checks the token, host name and origin of each request."""

    def __init__(self, token: str, listens_on: str, other_names: Iterable[str], origins: Iterable[str]) -> None:
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._token = token.encode()
        self._local_only = is_loopback(listens_on) and listens_on not in ("0.0.0.0", "::")
        self._names = {name.lower() for name in (listens_on, "localhost", "127.0.0.1", *other_names)}

    def check_caller(self, headers: Mapping[str, str]) -> None:
        """Refuse a request that comes from a web page, or under a name that is not this server's."""
        host = headers.get("host", "").lower()
        name = host.partition("]")[0].lstrip("[") if host.startswith("[") else host.partition(":")[0]
        if name not in self._names and not self._is_own_address(name):
            raise RefusalError(403, f"This server is not known as '{name[:80]}'. --allow-host adds a name.")
        origin = headers.get("origin")
        if self.cors_headers(headers):
            return
        has_other_origin = origin and origin.lower() != f"http://{host}"
        if has_other_origin or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise RefusalError(403, "Requests from web pages are refused. --allow-origin admits one.")

    def cors_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Return the headers that let a page read the answer. They are empty unless its origin is allowed."""
        origin = headers.get("origin", "")
        if origin.lower() not in self._origins:
            return {}
        return {"access-control-allow-origin": origin, "access-control-expose-headers": "*", "vary": "origin"}

    def check_token(self, headers: Mapping[str, str]) -> None:
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        given = (bearer.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        if not any(hmac.compare_digest(token.encode(errors="replace"), self._token) for token in given):
            message = "The token is missing or wrong. Give the one that thinkcli serve printed, as the API key."
            raise RefusalError(401, message, "invalid_api_key")

    def _is_own_address(self, name: str) -> bool:
        """Whether a host is an IP address that this server may have. Rebinding needs a name, so that is safe."""
        try:
            address = ipaddress.ip_address(name)
        except ValueError:
            return False
        return address.is_loopback or not self._local_only


def preflight_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that answer a browser's question before a request. That request still needs the token."""
    return {
        "access-control-allow-methods": "GET, POST, DELETE",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-allow-private-network": "true",
        "access-control-max-age": "600",
    }
