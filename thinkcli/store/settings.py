"""The user's settings: a TOML file, with the environment laid over it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, to_builtins
from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.client.retries import Patience
from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Display, Effort, TagMode, Thinking
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.rules import Table
from thinkcli.core.secrets import MASK, mask_headers, mask_url
from thinkcli.core.validate import convert
from thinkcli.store import files

FORMAT = 1

_GROUPS = (
    ("provider", "model"),
    ("thinking", "effort", "budget"),
    ("reasoning",),
    ("tags",),
    ("timeout",),
    ("retries",),
)
"""What the environment can set. The keys of a group only make sense together, so a group is replaced whole."""
_MASKS: dict[str, Callable[[Any], Any]] = {"base_url": mask_url, "headers": mask_headers}
_ANY_CASE = ("thinking", "effort", "reasoning", "tags")


class McpServer(Table, frozen=True):
    command: str
    env: dict[str, str] = {}
    allow: tuple[str, ...] = ()
    always: bool = True


class Settings(Table, frozen=True):
    format: int = FORMAT
    provider: str | None = None
    model: str | None = None
    thinking: Thinking | None = None
    effort: Effort | None = None
    budget: int | None = None
    system: str | None = None
    reasoning: Display = "collapsed"
    tags: TagMode = "auto"
    timeout: Annotated[float, Meta(gt=0)] = Patience().timeout
    retries: Annotated[int, Meta(ge=0)] = Patience().retries
    save: bool = True
    hosts: dict[str, Json] = {}
    mcp: dict[str, McpServer] = {}

    @property
    def intent(self) -> Intent:
        return Intent(self.thinking, self.effort, self.budget)

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.hosts, str(path()) if self.hosts else "catalog")

    def shown(self) -> Json:
        """The settings with their secrets masked."""
        shown: Json = {key: value for key, value in to_builtins(self).items() if value not in (None, {})}
        for host in shown.get("hosts", {}).values():
            for table in (host, *host.get("wires", {}).values()):
                table.update({key: mask(table[key]) for key, mask in _MASKS.items() if key in table})
        for server in shown.get("mcp", {}).values():
            server["env"] = dict.fromkeys(server["env"], MASK)
        return shown

    def patience(self, timeout: float | None, retries: int | None, linger: float = 0.0) -> Patience:
        return Patience(timeout or self.timeout, self.retries if retries is None else retries, linger)


def path() -> Path:
    return files.home("config") / "config.toml"


def load() -> Settings:
    settings = _parse(files.parse_toml(_text(), path()), str(path()))
    for group in _GROUPS:
        names = {key: f"THINKCLI_{key.upper()}" for key in group}
        if given := {key: os.environ[name] for key, name in names.items() if os.environ.get(name)}:
            overlay = _parse(given, " and ".join(names[key] for key in given))
            settings = replace(settings, **{key: getattr(overlay, key) for key in group})
    return settings


def edit(key: str, value: Any) -> None:
    """Set one key, or remove it if `value` is None. The rest of the file, comments included, stays as it is."""
    import tomlkit

    text = _text()
    files.parse_toml(text, path())
    document = tomlkit.parse(text or f"format = {FORMAT}\n")
    *parents, last = key.split(".")
    table: Any = document
    for parent in parents:
        table = table.setdefault(parent, tomlkit.table(is_super_table=True) if table is document else {})
        if not isinstance(table, dict):
            raise UsageError(f"{path()}: '{parent}' is a value, so it cannot hold '{last}'.")
    if value is not None:
        table[last] = value
    elif table.pop(last, None) is None:
        raise UsageError(f"{path()}: '{key}' is not set.")
    text = tomlkit.dumps(document)
    if value is not None:  # removing a key must work on a file that has several mistakes
        settings = _parse(files.parse_toml(text, path()), str(path()))
        if key in ("provider", "model") and (settings.provider or settings.model):
            settings.catalog.host_of(settings.provider, settings.model)
    files.write_atomically(path(), text, mode=0o600)


def _text() -> str:
    return files.read_text(path()) if os.path.exists(path()) else ""  # noqa: PTH110 (an unreadable home is no error)


def _parse(data: Json, source: str) -> Settings:
    files.check_format(data.get("format"), FORMAT, source)
    lowered = {key: data[key].lower() for key in _ANY_CASE if isinstance(data.get(key), str)}
    settings = convert(paths.merge(data, lowered), Settings, source)
    try:
        Intent(settings.thinking, settings.effort, settings.budget)
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None
    for name in settings.hosts:
        settings.catalog.host(name).check()
    return settings
