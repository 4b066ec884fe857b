"""One provider's layers of rules, and how they combine into the rules for one model on one wire."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import get_args

from msgspec import Struct

from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.rules import REPLACED_WHOLE, Rules, Standing, Target
from thinkcli.core.validate import convert


class _Scope(Struct, kw_only=True):
    """The keys of a table that say where its rules apply."""

    wires: dict[Wire, Json] = {}


class _ModelScope(_Scope, kw_only=True):
    match: list[str]
    like: str = ""


class Facts(_Scope, kw_only=True):
    title: str = ""
    extends: str = ""
    wire: Wire = "openai-chat"
    keys: tuple[str, ...] = ()
    key_command: str = ""
    key_optional: bool = False
    default_model: str = ""
    any_model: bool = False
    unknown_like: str = ""
    id_prefixes: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    serves: tuple[str, ...] = ()
    models: list[_ModelScope] = []


_SCOPE_KEYS = {*Facts.__struct_fields__, *_ModelScope.__struct_fields__}
_MOST_CERTAIN_FIRST: tuple[str, ...] = get_args(Standing)


class Provider:
    """Later layers go over earlier ones: the provider that it extends, its own file, then the user's settings."""

    def __init__(self, name: str, layers: list[Json], source: str) -> None:
        self.name = name
        self._layers = layers
        self._source = source
        self.target = lru_cache(maxsize=256)(self._target)
        """The `Target` for a model on a wire; the defaults where either is None."""
        self.facts = convert(paths.merge({}, *layers), Facts, source, f"hosts.{name}")
        self.lineage = [name, *(layer["extends"] for layer in reversed(layers) if "extends" in layer)]

    @property
    def wires(self) -> list[Wire]:
        return list(dict.fromkeys([self.facts.wire, *self.facts.wires]))

    @property
    def models(self) -> list[str]:
        """The ids that the rules spell out, the default first."""
        entries = [entry for entry in self._entries() if "retired" not in entry]
        named = self.facts.serves or [name for entry in entries for name in entry["match"] if not _is_pattern(name)]
        return [name for name in dict.fromkeys([self.facts.default_model, *named]) if name]

    def knows(self, model: str) -> bool:
        """Whether a rule names this model."""
        name = self._without_prefix(model)
        return model == self.facts.default_model or any(_first_match(layer, name) for layer in self._layers)

    def _target(self, model: str | None = None, wire: Wire | None = None) -> Target:
        facts = self.facts
        model = model or facts.default_model
        wire = wire or facts.wire
        if not model:
            raise UsageError(f"{self.name} has no default model, so one has to be named.", "Use --model.")
        if wire not in self.wires:
            raise UsageError(f"{self.name} does not serve the {wire} wire; it has {', '.join(self.wires)}.")
        known = self.knows(model)
        aliases = self._aliases(self._without_prefix(model) if known else facts.unknown_like or model)
        rules = paths.merge({}, *(_layer_rules(layer, aliases, wire) for layer in self._layers), whole=REPLACED_WHOLE)
        return Target(
            provider=self.name,
            model=model,
            wire=wire,
            rules=convert(rules, Rules, self._source, f"hosts.{self.name}", known=_SCOPE_KEYS),
            known_model=facts.any_model or known,
            key_variables=facts.keys,
            key_command=facts.key_command,
            key_optional=facts.key_optional or not (facts.keys or facts.key_command),
            stored_key_name=self.name,
        )

    def base_urls(self) -> set[str]:
        tables = [paths.merge({}, *(_layer_rules(layer, [], wire) for layer in self._layers)) for wire in self.wires]
        return {table["base_url"] for table in tables if table.get("base_url")}

    def header_values(self) -> list[str]:
        """The values of the headers in any of its rules."""
        scopes = [*self._layers, *self._entries()]
        tables = [*scopes, *(table for scope in scopes for table in scope.get("wires", {}).values())]
        return [str(value) for table in tables for value in table.get("headers", {}).values()]

    def check(self) -> None:
        """Raise for a mistake in any rule of the user's layer, not just in those of the model in use."""
        patterns = [entry["match"][0] for entry in self._layers[-1].get("models", []) if entry["match"]]
        for wire in self.wires:
            for model in ("any", *patterns):
                self.target(model, wire)

    def _entries(self) -> list[Json]:
        return [entry for layer in self._layers for entry in layer.get("models", [])]

    def _without_prefix(self, model: str) -> str:
        for prefix in self.facts.id_prefixes:
            model = model.removeprefix(prefix)
        return model

    def _aliases(self, model: str) -> list[str]:
        """The models whose entries apply, following `like`, with the model itself last."""
        aliases = [model]
        while True:
            entries = [_first_match(layer, aliases[0]) for layer in reversed(self._layers)]
            like = next((entry["like"] for entry in entries if entry.get("like")), None)
            if like is None or like in aliases:
                return aliases
            aliases.insert(0, like)


def _is_pattern(name: str) -> bool:
    return "*" in name or "[" in name or "?" in name


def _matches(model: str, name: str) -> bool:
    """Each pattern costs a compiled expression, so the usual forms are tested as plain text."""
    if not _is_pattern(name):
        return model == name
    if not model.startswith(name.partition("*")[0].partition("[")[0].partition("?")[0]):
        return False
    return fnmatchcase(model, name)


def _first_match(layer: Json, model: str) -> Json:
    entries: list[Json] = layer.get("models", [])
    for entry in entries:
        if any(_matches(model.lower(), name.lower()) for name in entry["match"]):
            return entry
    return {}


def _layer_rules(layer: Json, aliases: list[str], wire: Wire) -> Json:
    """One layer's rules: its defaults, then the model's entries, each followed by what it says of this wire."""
    scopes = [layer, *(_first_match(layer, alias) for alias in aliases)]
    tables = [table for scope in scopes for table in (scope, scope.get("wires", {}).get(wire, {}))]
    own_keys = [{key: value for key, value in table.items() if key not in _SCOPE_KEYS} for table in tables]
    rules = paths.merge({}, *own_keys, whole=REPLACED_WHOLE)

    standings = [table["standing"] for table in tables if "standing" in table]
    if standings and all(standing in _MOST_CERTAIN_FIRST for standing in standings):
        rules["standing"] = max(standings, key=_MOST_CERTAIN_FIRST.index)
    return rules
