"""Tell the provider and the model of a captured request from its URL."""

import re
from urllib.parse import urlsplit

from thinkcli.catalog import Catalog

_COMMON_PORTS = ("localhost:8000", "localhost:8080")  # anything may be listening there


def model_of(url: str) -> str | None:
    """Gemini and Azure name the model in the path."""
    found = re.search(r"/(?:models|deployments)/([^/:?]+)", url)
    return found[1] if found else None


class ProviderFinder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._bases: dict[str, list[tuple[str, str]]] | None = None

    def provider_of(self, url: str) -> str | None:
        """Of the providers at that host, the one whose base URL shares most of the path."""
        host, path = _host_and_path(url)
        if self._bases is None:
            self._bases = self._index()
        if host in self._bases:
            matching = [(len(base), name) for base, name in self._bases[host] if path.startswith(base)]
            return max(matching, key=lambda pair: pair[0])[1] if matching else self._bases[host][0][1]
        for provider in self._catalog.providers():
            if host.endswith(provider.facts.domains):
                return provider.name
        return None

    def _index(self) -> dict[str, list[tuple[str, str]]]:
        bases: dict[str, list[tuple[str, str]]] = {}
        for provider in self._catalog.providers():
            for url in sorted(provider.base_urls()):
                host, path = _host_and_path(url)
                if host not in _COMMON_PORTS:
                    bases.setdefault(host, []).append((path, provider.name))
        return bases


def _host_and_path(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url.lower())
    except ValueError:
        return "", ""
    host = parts.netloc.rpartition("@")[2].removesuffix(":443")
    return host.replace("127.0.0.1", "localhost"), parts.path.rstrip("/")
