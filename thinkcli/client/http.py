"""Configure httpx and translate its errors, for both the sync and the async transport."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import httpcore
import httpx

from thinkcli.client import compression
from thinkcli.client.transport import CONNECT_TIMEOUT, HttpRequest, TransportError, timed_out
from thinkcli.core.errors import UsageError
from thinkcli.core.secrets import Redactor

NO_COOKIES = DefaultCookiePolicy(allowed_domains=[])
"""A shared client serves requests under different keys, so none may leave a cookie for the next."""


def transport_options(encrypted: bool, proxy: str | None) -> dict[str, Any]:
    """The arguments for an httpx transport: certificates, proxy and connection limits."""
    try:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        return {"verify": certificates(encrypted), "proxy": httpx.Proxy(proxy) if proxy else None, "limits": limits}
    except (OSError, ValueError, httpx.InvalidURL) as error:
        problem = Redactor().command(str(error))
        raise UsageError(f"The proxy or certificate variables cannot be used: {problem}") from None


@cache
def certificates(needed: bool) -> ssl.SSLContext:
    """Return the TLS context. Loading certificates is slow, so plain HTTP gets a context that trusts nobody."""
    return httpx.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def build(
    client: httpx.Client | httpx.AsyncClient, request: HttpRequest, extensions: dict[str, Any], keeps_timeout: bool
) -> httpx.Request:
    """Turn our request into httpx's. With `keeps_timeout`, the client's timeouts apply in place of the request's."""
    timeout = httpx.Timeout(request.deadline, connect=min(request.timeout, CONNECT_TIMEOUT))
    return client.build_request(
        "GET" if request.body is None else "POST",
        request.url,
        headers={"accept-encoding": compression.ACCEPTED} | request.headers,
        content=request.body,
        timeout=client.timeout if keeps_timeout else timeout,
        extensions=extensions,
    )


@contextmanager
def explained_errors(request: HttpRequest, proxy: str | None) -> Iterator[None]:
    """Turn httpx's errors into a TransportError, or into a UsageError if the request itself is malformed."""
    shown_proxy = Redactor().url(proxy) if proxy else ""
    try:
        yield
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise UsageError(f"Cannot send to {Redactor().url(request.url)}: the URL or a header is malformed.") from None
    except (httpx.ReadTimeout, httpx.WriteTimeout) as error:
        raise timed_out(_exceeded_timeout(error) or request.timeout) from None
    except (httpcore.ReadTimeout, TimeoutError):
        raise timed_out(request.timeout) from None
    except (httpx.HTTPError, httpcore.NetworkError) as error:
        cause = (str(error) or type(error).__name__).rstrip(".")
        if _is_tls_error(error):
            raise TransportError(cause, "permanent") from None
        at_proxy = isinstance(error, httpx.ProxyError | httpx.ConnectError | httpx.ConnectTimeout)
        raise TransportError(cause, "connection", proxy=shown_proxy if at_proxy else "") from None
    except Exception as error:
        if not type(error).__module__.startswith("socksio"):  # httpcore lets its errors through
            raise
        raise TransportError("it does not answer as a SOCKS5 proxy", "permanent", proxy=shown_proxy) from None


def _exceeded_timeout(error: httpx.ReadTimeout | httpx.WriteTimeout) -> float | None:
    """The seconds that httpx waited, which may be a setting of the caller's own client."""
    try:
        timeouts: dict[str, float | None] = error.request.extensions.get("timeout", {})
    except RuntimeError:  # the error has no request
        return None
    return timeouts.get("read" if isinstance(error, httpx.ReadTimeout) else "write")


def _is_tls_error(error: BaseException | None) -> bool:
    """Whether TLS caused an error. httpx wraps the ssl module's error twice, so the whole chain is searched."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None and not isinstance(error, ssl.SSLWantReadError | ssl.SSLWantWriteError)
