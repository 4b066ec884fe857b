"""Tell the provider and the model of a captured request from its URL."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from thinkcli.catalog import Catalog

_COMMON_PORTS = ("localhost:8000", "localhost:8080")  # anything may be listening there


def model_of(url: str) -> str | None:
    """Return the model that a URL's path names, as Gemini's and Azure's do, or None."""
    found = re.search(r"/(?:models|deployments)/([^/:?]+)", url)
    return found[1] if found else None


class _Base(NamedTuple):
    """The path of a base URL, and the provider that has it."""

    path: str
    provider: str


class ProviderFinder:
    """Finds the provider of a URL. The catalog's base URLs are indexed on first use, which loads every provider."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._bases: dict[str, list[_Base]] | None = None

    def provider_of(self, url: str) -> str | None:
        """Return the name of the provider at a URL, going by base URLs first and then by each provider's domains."""
        host, path = _host_and_path(url)
        if self._bases is None:
            self._bases = self._index()
        if host in self._bases:
            return _best_match(self._bases[host], path).provider
        for provider in self._catalog.providers():
            if host.endswith(provider.facts.domains):
                return provider.name
        return None

    def _index(self) -> dict[str, list[_Base]]:
        """Group the catalog's base URLs by host."""
        bases: dict[str, list[_Base]] = {}
        for provider in self._catalog.providers():
            for url in sorted(provider.base_urls()):
                host, path = _host_and_path(url)
                if host not in _COMMON_PORTS:
                    bases.setdefault(host, []).append(_Base(path, provider.name))
        return bases


def _best_match(bases: list[_Base], path: str) -> _Base:
    """Return the longest base that the path starts with, or the first base if it starts with none."""
    matching = [base for base in bases if path.startswith(base.path)]
    return max(matching, key=lambda base: len(base.path), default=bases[0])


def _host_and_path(url: str) -> tuple[str, str]:
    """Split a URL into a host and a path, normalised so that two forms of one address compare equal."""
    try:
        parts = urlsplit(url.lower())
    except ValueError:
        return "", ""
    host = parts.netloc.rpartition("@")[2].removesuffix(":443")
    return host.replace("127.0.0.1", "localhost"), parts.path.rstrip("/")
