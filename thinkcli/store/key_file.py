"""The keys that `thinkcli config key` stores. They have a file of their own, so that the settings can be shared."""

import os
from pathlib import Path

from thinkcli.core.errors import UsageError
from thinkcli.core.validate import convert
from thinkcli.store import files


def path() -> Path:
    return files.home("config") / "keys.toml"


def load() -> dict[str, str]:
    """Read the stored keys, by provider."""
    if not os.path.exists(path()):  # noqa: PTH110 (an unreadable home is no error)
        return {}
    return convert(files.read_toml(path()), dict[str, str], str(path()))


def store(provider: str, key: str | None) -> None:
    """Store a provider's key, or remove it if `key` is None."""
    import tomli_w

    with files.locked(path()):
        keys = load()
        if key:
            keys[provider] = key
        elif keys.pop(provider, None) is None:
            raise UsageError(f"No key is stored for {provider}.")
        files.write(path(), tomli_w.dumps(keys), private=True)
