"""Choose the proxy for a URL, from the usual variables or the system's settings. Loopback never goes through one."""

import ipaddress
from urllib.parse import urlsplit

from thinkcli.core.errors import UsageError
from thinkcli.core.secrets import Redactor

_SCHEMES = {"http": "http", "https": "https", "socks": "socks5h", "socks5": "socks5h", "socks5h": "socks5h"}


def proxy_for(url: str) -> str | None:
    """Return the URL of the proxy to use for `url`, or None for a direct connection."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").rstrip(".")
        port = parts.port
    except ValueError:
        raise UsageError(f"Cannot send to {Redactor().url(url)}: the URL is malformed.") from None
    if is_loopback(host):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    exceptions = proxies.get("no", "").replace(",", " ").lower().split()
    if not proxy or any(_covers(exception, host, port) for exception in exceptions):
        return None
    if proxy_bypass(host):  # Windows and macOS keep the exceptions to their system proxy apart from it
        return None
    scheme, _, rest = proxy.rpartition("://")
    scheme = scheme.lower() or "http"
    if scheme not in _SCHEMES:
        raise UsageError(f"The proxy {Redactor().url(proxy)} cannot be used: only http, https and socks5 proxies can.")
    return f"{_SCHEMES[scheme]}://{rest}"


def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine. The unspecified address, such as 0.0.0.0, does too."""
    if host == "localhost" or host.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _covers(exception: str, host: str, port: int | None) -> bool:
    """Whether an entry of NO_PROXY covers a host. It is `*`, a domain, an address or a network, with any port."""
    exception = exception.rpartition("://")[2].removesuffix(f":{port}").strip("[]")
    domain = exception.lstrip("*.")
    if exception == "*":
        return True
    if domain and (host == domain or host.endswith(f".{domain}")):
        return True
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(exception, strict=False)
    except ValueError:
        return False
