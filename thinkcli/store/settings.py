"""The user's settings: a TOML file, with the environment laid over it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, to_builtins
from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.client.client import Client
from thinkcli.client.retries import RetryPolicy
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.choices import Display, Effort, TagMode, Thinking
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.rules import Section
from thinkcli.core.secrets import Redactor
from thinkcli.core.validate import convert
from thinkcli.store import files, key_file

FORMAT = 1

_THINKING_KEYS = ("thinking", "effort", "budget")
_GROUPS = (
    ("provider", "model"),
    _THINKING_KEYS,
    ("reasoning",),
    ("tags",),
    ("timeout",),
    ("retries",),
)
"""The settings that the environment can set. Those of a group only make sense together, so it is replaced whole."""
_ANY_CASE = ("thinking", "effort", "reasoning", "tags")


class McpServer(Section, frozen=True):
    """An MCP server: how to start it, which of its tools need no approval, and whether every chat starts it."""

    command: str
    env: dict[str, str] = {}
    allow: tuple[str, ...] = ()
    always: bool = True


class _Choices(Section, frozen=True, omit_defaults=True):
    """The model and thinking options that both the settings and a preset can hold."""

    provider: str | None = None
    model: str | None = None
    thinking: Thinking | None = None
    effort: Effort | None = None
    budget: int | None = None
    system: str | None = None

    @property
    def intent(self) -> Intent:
        return Intent(self.thinking, self.effort, self.budget)


class Preset(_Choices, frozen=True):
    """A named set of options, which `--preset` and `/preset` apply together."""

    temperature: Annotated[float, Meta(ge=0)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    small: str | None = None
    fallback: tuple[str, ...] = ()
    allow_origin: tuple[str, ...] = ()


class Settings(_Choices, frozen=True, omit_defaults=False):
    """The contents of the settings file. docs/settings.md describes each key."""

    format: int = FORMAT
    reasoning: Display = "collapsed"
    tags: TagMode = "auto"
    timeout: Annotated[float, Meta(gt=0)] = RetryPolicy().timeout
    retries: Annotated[int, Meta(ge=0)] = RetryPolicy().retries
    save: bool = True
    hosts: dict[str, Json] = {}
    mcp: dict[str, McpServer] = {}
    presets: dict[str, Preset] = {}

    def catalog(self) -> Catalog:
        return Catalog(self.hosts, str(path()) if self.hosts else "catalog")

    def without_model(self) -> "Settings":
        """These settings for work in which the user's usual provider and model have no part."""
        return replace(self, provider=None, model=None)

    def preset(self, name: str) -> Preset:
        by_name = {known.lower(): preset for known, preset in self.presets.items()}
        if name.lower() not in by_name:
            hint = did_you_mean(name, self.presets) or f" Add [presets.{name}] to {path()}."
            raise UsageError(f"There is no preset '{name}'.{hint}")
        return by_name[name.lower()]

    def shown(self) -> Json:
        """The settings with their secrets masked."""
        shown: Json = {key: value for key, value in to_builtins(self).items() if value not in (None, {})}
        for table in ("hosts", "mcp"):
            if table in shown:
                shown[table] = {name: Redactor().data(entry) for name, entry in shown[table].items()}
        return shown

    def client(
        self, timeout: float | None = None, retries: int | None = None, tags: TagMode | None = None, heal: bool = True
    ) -> Client:
        """A client with the user's stored keys. The arguments override the settings."""
        policy = RetryPolicy(timeout or self.timeout, self.retries if retries is None else retries, heal)
        return Client(retry_policy=policy, stored_keys=key_file.load, tags=tags or self.tags)


def path() -> Path:
    return files.home("config") / "config.toml"


def load() -> Settings:
    """Read the settings file, and lay the THINKCLI_ variables over it."""
    settings = _parse(files.parse_toml(_text(), path()), str(path()))
    for group in _GROUPS:
        variables = {key: f"THINKCLI_{key.upper()}" for key in group}
        given = {key: os.environ[name] for key, name in variables.items() if os.environ.get(name)}
        if given:
            overlay = _parse(given, " and ".join(variables[key] for key in given))
            settings = replace(settings, **{key: getattr(overlay, key) for key in group})
    return settings


def create() -> None:
    """Create the settings file, unless it exists."""
    with files.locked(path()):
        if not path().exists():
            files.write(path(), f"format = {FORMAT}\n", private=True)


def check() -> None:
    """Raise UsageError if the settings file has a mistake, or names a provider that does not exist."""
    _check_model(_parse(files.parse_toml(_text(), path()), str(path())))


def _check_model(settings: Settings) -> None:
    if settings.provider or settings.model:
        settings.catalog().provider_of(settings.provider, settings.model)


def edit(changes: Mapping[tuple[str, ...], Any]) -> list[str]:
    """Set each key, or remove it if its value is None. The rest of the file, comments included, stays as it is.

    An older setting that contradicts a new one is removed. Returns the keys of those.
    """
    import tomlkit

    with files.locked(path()):
        text = _text()
        files.parse_toml(text, path())
        # Without a final newline, a new key would be added to the last line.
        document = tomlkit.parse((text or f"format = {FORMAT}").removesuffix("\n") + "\n")
        overruled = []
        for key, value in changes.items():
            overruled += _change(document, key, value)
        text = tomlkit.dumps(document)

        if any(value is not None for value in changes.values()):  # removing must work on a file with several mistakes
            settings = _parse(files.parse_toml(text, path()), str(path()))
            if {("provider",), ("model",)} & changes.keys():
                _check_model(settings)
        files.write(path(), text, private=True)
    return overruled


def _change(document: Any, key: tuple[str, ...], value: Any) -> list[str]:
    import tomlkit

    *parents, last = _as_spelled_in(document, key)
    table = document
    for parent in parents:
        table = table.setdefault(parent, tomlkit.table(is_super_table=True) if table is document else {})
        if not isinstance(table, dict):
            raise UsageError(f"{path()}: '{parent}' is a value, so it cannot hold '{last}'.")
    if value is None:
        if table.pop(last, None) is None:
            raise UsageError(f"{path()}: '{'.'.join(key)}' is not set.")
        return []
    table[last] = value
    holds_choices = not parents or (parents[0] == "presets" and len(parents) == 2)
    overruled = _overruled_by(last, table, document) if holds_choices else []
    for name in overruled:
        del table[name]
    return [".".join([*parents, name]) for name in overruled]


def _as_spelled_in(document: Any, key: tuple[str, ...]) -> tuple[str, ...]:
    """The key in the file's own letter case, since the names of providers and presets match in any."""
    tables = document.get(key[0])
    if len(key) < 2 or key[0] not in ("hosts", "presets") or not isinstance(tables, dict):
        return key
    matches = [name for name in tables if name.lower() == key[1].lower()] or [key[1]]
    return (key[0], matches[-1], *key[2:])


def _overruled_by(newer: str, table: Any, document: Any) -> list[str]:
    """The keys of a table that would contradict or override the one that has just been set."""
    values = {name: str(value).lower() for name, value in table.items()}
    if newer in ("provider", "model") and {"provider", "model"} <= values.keys():
        try:
            Catalog(as_object(document.unwrap().get("hosts"))).split_id(values["provider"], values["model"])
        except UsageError:
            return ["model" if newer == "provider" else "provider"]
    if newer not in _THINKING_KEYS:
        return []
    return [name for name in _THINKING_KEYS if name in values and _mode_of(values[name]) != _mode_of(values[newer])]


def _mode_of(value: str) -> str:
    """The thinking mode that a value of `thinking`, `effort` or `budget` implies."""
    return value if value in ("off", "auto") else "on"


def _text() -> str:
    return files.read_text(path()) if os.path.exists(path()) else ""  # noqa: PTH110 (an unreadable home is no error)


def _parse(data: Json, source: str) -> Settings:
    files.check_format(data.get("format"), FORMAT, source)
    data = _in_lower_case(data)
    if isinstance(data.get("presets"), dict):
        data["presets"] = {name: _in_lower_case(preset) for name, preset in data["presets"].items()}
    settings = convert(data, Settings, source)
    try:
        for choices in (settings, *settings.presets.values()):
            choices.intent  # noqa: B018 (it raises for a contradiction)
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None
    catalog = settings.catalog()
    for name in settings.hosts:
        catalog.provider(name).check()
    return settings


def _in_lower_case(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    return table | {key: table[key].lower() for key in _ANY_CASE if isinstance(table.get(key), str)}
