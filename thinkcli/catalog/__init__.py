"""What is known of each host and model: one TOML file a host, loaded only when it is used."""

import tomllib
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core import paths
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.rules import Rules, Standing, Target
from thinkcli.core.validate import convert

GENERIC = "openai-compatible"
_FOLDER = Path(__file__).parent / "hosts"
_REPLACED_WHOLE = ("set", "with_tools", "allow")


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
    serves: tuple[str, ...] = ()
    models: list[_ModelScope] = []


_SCOPE_KEYS = {*Facts.__struct_fields__, *_ModelScope.__struct_fields__}


class Host:
    """Layers of rules, later over earlier: the host that it extends, its own file, then the user's settings."""

    def __init__(self, name: str, layers: list[Json], source: str) -> None:
        self.name = name
        self._layers = layers
        self._source = source
        self.facts = convert(paths.merge({}, *layers), Facts, source, f"hosts.{name}")
        self.lineage = [name, *(layer["extends"] for layer in reversed(layers) if "extends" in layer)]

    @property
    def wires(self) -> list[Wire]:
        return list(dict.fromkeys([self.facts.wire, *self.facts.wires]))

    @property
    def models(self) -> list[str]:
        """The ids that the rules spell out, the default first."""
        entries = [entry for layer in self._layers for entry in layer.get("models", []) if "retired" not in entry]
        named = self.facts.serves or [name for entry in entries for name in entry["match"] if "*" not in name]
        return list(dict.fromkeys(filter(None, [self.facts.default_model, *named])))

    def target(self, model: str | None = None, wire: Wire | None = None) -> Target:
        facts = self.facts
        model, wire = model or facts.default_model, wire or facts.wire
        if not model:
            raise UsageError(f"{self.name} has no default model. Name one with --model.")
        if wire not in self.wires:
            raise UsageError(f"{self.name} does not serve the {wire} wire; it has {', '.join(self.wires)}.")
        aliases = [model]
        while (like := self._like(aliases[0])) and like not in aliases:
            aliases.insert(0, like)
        known = any(_first_match(layer, model) for layer in self._layers) or model == facts.default_model
        return Target(
            provider=self.name,
            model=model,
            wire=wire,
            rules=self._rules([_layer_rules(layer, aliases, wire) for layer in self._layers]),
            known_model=facts.any_model or known,
            key_variables=facts.keys,
            key_command=facts.key_command,
            key_optional=facts.key_optional or not (facts.keys or facts.key_command),
        )

    def check(self) -> None:
        """Raise for a mistake in any rule, not just in those of the model in use."""
        patterns = [entry["match"][0] for layer in self._layers for entry in layer.get("models", []) if entry["match"]]
        for wire in self.wires:
            for model in ("any", *patterns):
                self.target(model, wire)

    def _like(self, model: str) -> str:
        return next((like for layer in reversed(self._layers) if (like := _first_match(layer, model).get("like"))), "")

    def _rules(self, layers: list[Json]) -> Rules:
        rules = paths.merge({}, *layers, whole=_REPLACED_WHOLE)
        return convert(rules, Rules, self._source, f"hosts.{self.name}", known=_SCOPE_KEYS)


class Catalog:
    def __init__(self, own_hosts: Mapping[str, Json] | None = None, source: str = "catalog") -> None:
        self._own = {name.lower(): host for name, host in (own_hosts or {}).items()}
        self._source = source

    @property
    def names(self) -> list[str]:
        return sorted({*_built_in_names(), *self._own})

    def host(self, name: str) -> Host:
        return Host(name.lower(), list(self._layers(name.lower(), ())), self._source)

    def model_ids(self) -> list[str]:
        return [f"{name}:{model}" for name in self.names for model in self.host(name).models]

    def split_id(self, provider: str | None, model: str | None) -> tuple[str | None, str | None]:
        """Read `provider:model`. A model id may hold a colon of its own, as `qwen3:8b` does."""
        prefix, colon, rest = (model or "").partition(":")
        if not colon or prefix.lower() not in self.names:
            return provider, model
        if provider and provider.lower() != prefix.lower():
            if self.host(provider).facts.any_model:
                return provider, model
            raise UsageError(f"--provider {provider} and --model {model} name different providers.")
        return prefix.lower(), rest or None

    def host_of(self, provider: str | None, model: str | None) -> Host:
        provider, model = self.split_id(provider, model)
        if not provider:
            raise UsageError(self._no_provider(model))
        return self.host(provider)

    def target(
        self,
        provider: str | None = None,
        model: str | None = None,
        wire: Wire | None = None,
        base_url: str | None = None,
        path: str | None = None,
        key_variable: str | None = None,
    ) -> Target:
        provider, model = self.split_id(provider, model)
        if not (provider or base_url):
            raise UsageError(self._no_provider(model))
        target = self.host(provider or GENERIC).target(model, wire)
        rules = replace(target.rules, path=path or target.rules.path)
        if base_url:  # anything may be behind it
            rules = replace(rules, base_url=base_url, opener_in_prompt=True)
        if not rules.base_url:
            raise UsageError(f"{target.provider} has no address. Give one with --base-url.")
        if not rules.base_url.lower().startswith(("http://", "https://")):
            raise UsageError(f"A base URL starts with http:// or https://, and '{rules.base_url}' does not.")
        if key_variable:
            target = replace(target, key_variables=(key_variable,), key_command="", key_optional=False)
        return replace(target, rules=rules)

    def _layers(self, name: str, children: tuple[str, ...]) -> Iterator[Json]:
        if name in children:
            raise UsageError(f"{self._source}: hosts.{name} extends itself.")
        if name not in self.names:
            hint = did_you_mean(name, self.names) or " `thinkcli models` lists them."
            raise UsageError(f"{f'{self._source}: ' if children else ''}There is no provider '{name}'.{hint}")
        layers = [_built_in(name)] if name in _built_in_names() else []
        layers += [self._own[name]] if name in self._own else []
        if parent := layers[0].get("extends"):
            yield from self._layers(str(parent).lower(), (*children, name))
        yield from layers

    def _no_provider(self, model: str | None) -> str:
        prefix, colon, _ = (model or "").partition(":")
        if colon and (hint := did_you_mean(prefix, self.names)):
            return f"There is no provider '{prefix}'.{hint}"
        ids = [known for known in self.model_ids() if known.partition(":")[2].lower() == str(model).lower()]
        hint = f" Did you mean '{ids[0]}'?" if ids else ""
        return f"No provider is named. Use --provider, --model PROVIDER:MODEL or --base-url.{hint}"


@cache
def _built_in_names() -> frozenset[str]:
    return frozenset(path.stem for path in _FOLDER.glob("*.toml"))


@cache
def _built_in(name: str) -> Json:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def _first_match(layer: Json, model: str) -> Json:
    entries: list[Json] = layer.get("models", [])
    return next((e for e in entries if any(fnmatchcase(model.lower(), name.lower()) for name in e["match"])), {})


def _layer_rules(layer: Json, aliases: list[str], wire: Wire) -> Json:
    """One file's word: its defaults, then the model's entry, each followed by what it says of this wire."""
    scopes = [layer, *(_first_match(layer, alias) for alias in aliases)]
    tables = [table for scope in scopes for table in (scope, scope.get("wires", {}).get(wire, {}))]
    own_keys = [{key: value for key, value in table.items() if key not in _SCOPE_KEYS} for table in tables]
    rules = paths.merge({}, *own_keys, whole=_REPLACED_WHOLE)
    order: tuple[Any, ...] = get_args(Standing)
    if standings := [table["standing"] for table in tables if "standing" in table]:
        rules["standing"] = max(standings, key=lambda word: order.index(word) if word in order else len(order))
    return rules
