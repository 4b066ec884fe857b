"""Send one HTTP request and hand back its body as it arrives, with the key blotted out."""

import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import httpcore
import httpx

from thinkcli.client.fast_body import BodyReader
from thinkcli.core.errors import UsageError
from thinkcli.core.secrets import MASK, mask_url

_CONNECT_TIMEOUT = 15.0
_SHORTEST_SECRET = 8  # a shorter key is a local server's placeholder, and may well be a word of the answer
_MAX_REDIRECTS = 3


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    chunks: Iterator[bytes]


class BrokenError(Exception):
    """The exchange failed below HTTP."""

    def __init__(self, cause: str, *, passing: bool) -> None:
        super().__init__(cause)
        self.passing = passing


def stalled(timeout: float) -> BrokenError:
    return BrokenError(f"timed out, as nothing came for {timeout:g} s (--timeout sets this)", passing=False)


@contextmanager
def post(url: str, headers: Mapping[str, str], body: bytes, key: str | None, timeout: float) -> Iterator[Response]:
    try:
        with _client(url, timeout) as client:
            reader = BodyReader()
            request = client.build_request("POST", url, headers=headers, content=body, extensions={"trace": reader})
            response = _send(client, request)
            try:
                yield Response(response.status_code, response.headers, _without(key, reader.read(response)))
            finally:
                response.close()
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError) as error:
        raise UsageError(f"Cannot send to {mask_url(url)}: the URL or a header is malformed.") from error
    except (httpx.ReadTimeout, httpx.WriteTimeout, httpcore.ReadTimeout):
        raise stalled(timeout) from None
    except httpx.DecodingError as error:
        raise BrokenError(f"its compression is damaged ({error})", passing=False) from None
    except (httpx.HTTPError, httpcore.NetworkError) as error:
        cause = (str(error) or type(error).__name__).rstrip(".")
        raise BrokenError(cause.replace(key, MASK) if key else cause, passing="SSL:" not in cause) from None


def _client(url: str, timeout: float) -> httpx.Client:
    try:
        limits = httpx.Timeout(min(timeout, 1e6), connect=min(timeout, _CONNECT_TIMEOUT))
        return httpx.Client(verify=_certificates(url.lower().startswith("https")), timeout=limits)
    except (ImportError, OSError, ValueError) as error:
        raise UsageError(f"The proxy or certificate variables cannot be used: {error}") from None


@cache
def _certificates(needed: bool) -> ssl.SSLContext:
    """Loading them is slow, so plain HTTP gets a context that trusts nobody."""
    return httpx.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _send(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """Follow a redirect only if it repeats the request on the same scheme, host and port."""
    for _ in range(_MAX_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if (following := response.next_request) is None:
            return response
        response.close()
        here, there = request.url, following.url
        if following.method != "POST" or (here.scheme, here.netloc) != (there.scheme, there.netloc):
            break
        request = following
    elsewhere = f"{there.scheme}://{there.netloc.decode()}"
    raise BrokenError(f"it redirects to {elsewhere}, and a key never follows; check the base URL", passing=False)


def _without(key: str | None, chunks: Iterator[bytes]) -> Iterator[bytes]:
    if key and len(key) >= _SHORTEST_SECRET:
        for spelling in {key, key.replace("/", "\\/")}:  # some JSON encoders escape a slash
            chunks = _blot(spelling.encode(), chunks)
    return chunks


def _blot(secret: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Hosts quote a bad key back. The end of an unfinished line waits, in case the key is cut there."""
    held, mask = b"", MASK.encode()
    try:
        for chunk in chunks:
            data, held = (held + chunk).replace(secret, mask), b""
            if not data.endswith(b"\n"):
                cut = max(data.rfind(b"\n") + 1, len(data) - len(secret) + 1)
                data, held = data[:cut], data[cut:]
            yield data
    except Exception:
        yield held
        raise
    yield held
