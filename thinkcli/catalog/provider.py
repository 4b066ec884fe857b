"""One provider's layers of rules, and how they combine into the rules for one model on one wire."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import get_args

from msgspec import Struct

from thinkcli.catalog import model_facts
from thinkcli.catalog.model_facts import ModelFacts
from thinkcli.catalog.retirements import Retirement
from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.rules import REPLACED_WHOLE, Rules, Standing, Target
from thinkcli.core.validate import convert


class _Scope(Struct, kw_only=True):
    """The keys of a table that are not rules themselves, but hold the rules for each wire."""

    wires: dict[Wire, Json] = {}


class _ModelScope(_Scope, kw_only=True):
    """The keys of a `models` entry that say which models it applies to, and which model it starts from."""

    match: list[str]
    like: str = ""


class Facts(_Scope, kw_only=True):
    """The keys of a provider's table that describe the provider and not its rules. See docs/catalog.md."""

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
    list_prices: tuple[str, ...] = ()
    models: list[_ModelScope] = []
    retirements: list[Retirement] = []


_SCOPE_KEYS = {*Facts.__struct_fields__, *_ModelScope.__struct_fields__}
_MOST_CERTAIN_FIRST: tuple[str, ...] = get_args(Standing)


class Provider:
    """One provider, built from layers of TOML tables.

    Later layers override earlier ones: the provider that it extends, then its own file, then the user's settings.
    Under them all lies `families`, the rules that belong to a model wherever it is served, and under that
    the model's facts.
    """

    def __init__(self, name: str, layers: list[Json], families: Json, source: str) -> None:
        self.name = name
        self._layers = layers
        self._families = families
        self._source = source
        self._listed: dict[str, ModelFacts] = {}
        self.target = lru_cache(maxsize=256)(self._target)
        """Return the `Target` for a model on a wire. Either defaults to the provider's own. Results are cached."""
        self.facts = convert(paths.merge({}, *layers), Facts, source, f"hosts.{name}")
        self.lineage = [name, *(layer["extends"] for layer in reversed(layers) if "extends" in layer)]
        """This provider's name, then the names of those that it extends, nearest first."""
        self._retirements = _own_retirements(layers, source, f"hosts.{name}")

    @property
    def wires(self) -> list[Wire]:
        """The wires that the provider serves, with its default first."""
        return list(dict.fromkeys([self.facts.wire, *self.facts.wires]))

    @property
    def models(self) -> list[str]:
        """The ids of the models to list, with the default first. Those with a retirement date are left out."""
        names = dict.fromkeys([self.facts.default_model, *(self.facts.serves or self._models_in_entries())])
        return [name for name in names if name and not self.retirement(name)]

    def knows(self, model: str) -> bool:
        """Whether this model is the default, or matches a `models` entry."""
        name = self._without_prefix(model)
        return model == self.facts.default_model or any(_first_match(layer, name) for layer in self._layers)

    def may_serve(self, model: str) -> bool:
        """Whether this model is known here, or the provider serves any model."""
        return self.facts.any_model or self.knows(model)

    def retirement(self, model: str) -> Retirement | None:
        """Return the model's retirement, past or planned, or None if it has no date."""
        name = self._without_prefix(model).lower()
        for retirement in self._retirements:
            if any(_matches(name, pattern.lower()) for pattern in retirement.match):
                return retirement
        return None

    def _target(self, model: str | None = None, wire: Wire | None = None) -> Target:
        facts = self.facts
        model = model or facts.default_model
        wire = wire or facts.wire
        if not model:
            raise UsageError(f"{self.name} has no default model, so one has to be named.", "Use --model.")
        if wire not in self.wires:
            raise UsageError(f"{self.name} does not serve the {wire} wire; it has {', '.join(self.wires)}.")
        known = self.knows(model)
        matched_as = self._without_prefix(model)
        if not known:
            matched_as = facts.unknown_like or model
        aliases = self._aliases(matched_as)
        layers = [_layer_rules(layer, aliases, wire) for layer in self._layers]
        rules = paths.merge({}, *layers, whole=REPLACED_WHOLE)
        rules = _over_family(rules, _layer_rules(self._families, aliases, wire))
        rules = _over_facts(rules, self._facts_of(model))
        has_key_source = bool(facts.keys or facts.key_command)
        return Target(
            provider=self.name,
            model=model,
            wire=wire,
            rules=convert(rules, Rules, self._source, f"hosts.{self.name}", known=_SCOPE_KEYS),
            known_model=facts.any_model or known,
            key_variables=facts.keys,
            key_command=facts.key_command,
            key_optional=facts.key_optional or not has_key_source,
            stored_key_name=self.name,
        )

    def take_listed(self, listed: dict[str, ModelFacts]) -> None:
        """Use what the provider's own list says of its models. It overrides the catalog's facts, and no rule."""
        self._listed = listed
        self.target.cache_clear()

    def _facts_of(self, model: str) -> Json:
        known = model_facts.rules_for(model, self.facts.list_prices)
        reported = self._listed.get(model, ModelFacts()).as_rules()
        return paths.merge(known, reported, {"facts_source": "the provider's list of models"} if reported else {})

    def base_urls(self) -> set[str]:
        """Return the provider's base URL on each of its wires."""
        urls = set()
        for wire in self.wires:
            layers = [_layer_rules(layer, [], wire) for layer in self._layers]
            url = paths.merge({}, *layers).get("base_url")
            if url:
                urls.add(url)
        return urls

    def header_values(self) -> list[str]:
        """Return the value of every header in the provider's rules, for any model and any wire."""
        scopes = [*self._layers, *self._entries()]
        tables = list(scopes)
        for scope in scopes:
            tables += scope.get("wires", {}).values()
        values: list[str] = []
        for table in tables:
            values += map(str, table.get("headers", {}).values())
        return values

    def check(self) -> None:
        """Validate every rule of the last layer, not only those of the model in use. Raises `UsageError`."""
        patterns = [entry["match"][0] for entry in self._layers[-1].get("models", []) if entry["match"]]
        for wire in self.wires:
            for model in ("any", *patterns):
                self.target(model, wire)

    def _entries(self) -> list[Json]:
        """Return the `models` entries of all layers."""
        entries = []
        for layer in self._layers:
            entries += layer.get("models", [])
        return entries

    def _models_in_entries(self) -> list[str]:
        """Return the ids that the entries match exactly, leaving out patterns and retired models."""
        names = []
        for entry in self._entries():
            if "retired" not in entry:
                names += [name for name in entry["match"] if not _is_pattern(name)]
        return names

    def _without_prefix(self, model: str) -> str:
        for prefix in self.facts.id_prefixes:
            model = model.removeprefix(prefix)
        return model

    def _aliases(self, model: str) -> list[str]:
        """Follow `like` from a model, and return the models whose entries apply, with the model itself last."""
        aliases = [model]
        while True:
            entries = [_first_match(layer, aliases[0]) for layer in reversed(self._layers)]
            like = next((entry["like"] for entry in entries if entry.get("like")), None)
            if like is None or like in aliases:
                return aliases
            aliases.insert(0, like)


def _own_retirements(layers: list[Json], source: str, path: str) -> list[Retirement]:
    """Return a provider's retirements, the user's first. None are inherited, since a reseller has its own dates."""
    retirements = []
    for layer in reversed(layers):
        if "retirements" in layer:
            retirements += convert(layer, Facts, source, path).retirements
        if "extends" in layer:
            break
    return retirements


def _over_family(rules: Json, family: Json) -> Json:
    """Merge a provider's rules over a model family's. The steps of `tools.schema` add up, unless it is set to []."""
    if not family:
        return rules
    merged = paths.merge(family, rules, whole=REPLACED_WHOLE)
    own_steps = paths.get(rules, "tools.schema")
    if own_steps and isinstance(own_steps, list):
        merged["tools"]["schema"] = [*paths.get(family, "tools.schema", []), *own_steps]
    return merged


def _over_facts(rules: Json, facts: Json) -> Json:
    """Merge rules over a model's facts. A price in the rules replaces the list price whole, with its currency."""
    return paths.merge(facts, rules, whole=(*REPLACED_WHOLE, "price"))


def _is_pattern(name: str) -> bool:
    return "*" in name or "[" in name or "?" in name


def _matches(model: str, name: str) -> bool:
    """Whether a model matches an id or a pattern. Compiling a pattern is slow, so plain text is compared first."""
    if not _is_pattern(name):
        return model == name
    before_wildcard = name.partition("*")[0].partition("[")[0].partition("?")[0]
    return model.startswith(before_wildcard) and fnmatchcase(model, name)


def _first_match(layer: Json, model: str) -> Json:
    """Return a layer's first `models` entry that matches the model, or an empty table."""
    entries: list[Json] = layer.get("models", [])
    for entry in entries:
        if any(_matches(model.lower(), name.lower()) for name in entry["match"]):
            return entry
    return {}


def _layer_rules(layer: Json, aliases: list[str], wire: Wire) -> Json:
    """Merge one layer's rules: its defaults, then each alias's entry, each followed by its table for `wire`."""
    entries = [_first_match(layer, alias) for alias in aliases]
    tables = []
    for scope in (layer, *entries):
        tables.append(scope)
        tables.append(scope.get("wires", {}).get(wire, {}))
    rules = paths.merge({}, *map(_without_scope_keys, tables), whole=REPLACED_WHOLE)
    if "base_url" in rules:  # this address also overrides one that an earlier layer takes from the environment
        rules.setdefault("base_url_from", [])

    # The merged rules are only as certain as the least certain table. An invalid standing is left to validation.
    standings = [table["standing"] for table in tables if "standing" in table]
    if standings and all(standing in _MOST_CERTAIN_FIRST for standing in standings):
        rules["standing"] = max(standings, key=_MOST_CERTAIN_FIRST.index)
    return rules


def _without_scope_keys(table: Json) -> Json:
    return {key: value for key, value in table.items() if key not in _SCOPE_KEYS}
