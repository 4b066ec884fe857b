"""The keys that `thinkcli config key` stores. They have a file of their own, so that the settings can be shared."""

import os
from pathlib import Path

from thinkcli.core.errors import UsageError
from thinkcli.core.validate import convert
from thinkcli.store import files


def path() -> Path:
    return files.home("config") / "keys.toml"


def load() -> dict[str, str]:
    """Each provider's key, by the provider's name."""
    if not os.path.exists(path()):  # noqa: PTH110 (an unreadable home is no error)
        return {}
    return convert(files.read_toml(path()), dict[str, str], str(path()))


def store(provider: str, key: str | None) -> None:
    """None removes the key."""
    import tomli_w

    with files.locked(path()):
        keys = load()
        if key:
            keys[provider] = key
        elif keys.pop(provider, None) is None:
            raise UsageError(f"No key is stored for {provider}.")
        files.write(path(), tomli_w.dumps(keys), private=True)
