"""The catalog of providers and their models. Each provider is one TOML file, which is loaded on first use."""

import datetime
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.catalog.provider import Provider
from thinkcli.core import paths
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.rules import REPLACED_WHOLE, Rules, Target
from thinkcli.core.secrets import Redactor

GENERIC = "openai-compatible"
"""The provider whose rules apply when only a base URL is given."""

_FOLDER = Path(__file__).parent / "providers"
_VARIABLE = r"\$\{(\w+)\}"


class Address(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Options that override how the catalog reaches a provider, such as `--base-url`."""

    wire: Wire | None = None
    base_url: str | None = None
    path: str | None = None
    key_variable: str | None = None
    headers: dict[str, str] = {}


class Catalog:
    """The built-in providers, together with those that the user's settings add or change."""

    def __init__(self, own_providers: Mapping[str, Json] | None = None, source: str = "catalog") -> None:
        """`own_providers` is the settings' `hosts` table, and `source` names it in errors."""
        self._own: dict[str, Json] = {}
        for name, table in (own_providers or {}).items():
            earlier = self._own.get(name.lower())
            if earlier:  # the same name in another letter case
                table = paths.merge(earlier, table, whole=REPLACED_WHOLE)
            self._own[name.lower()] = table
        self._source = source
        self._providers: dict[str, Provider] = {}
        self.names = sorted({*_built_in_names(), *self._own})

    def provider(self, name: str) -> Provider:
        """Return the provider with this name, in any letter case. Raises `UsageError` if there is none."""
        name = name.lower()
        if name not in self._providers:
            self._providers[name] = Provider(name, list(self._layers(name, ())), _families(), self._source)
        return self._providers[name]

    def providers(self) -> list[Provider]:
        return [self.provider(name) for name in self.names]

    def model_ids(self) -> list[str]:
        """Return every listed model, as `provider:model`."""
        ids = []
        for provider in self.providers():
            ids += [f"{provider.name}:{model}" for model in provider.models]
        return ids

    def split_id(self, provider: str | None, model: str | None) -> tuple[str | None, str | None]:
        """Return the provider and the model, taking the provider out of a model given as `provider:model`.

        A prefix counts only if it names a provider, since a model's id may hold a colon of its own, as `qwen3:8b` does.
        """
        prefix, colon, rest = (model or "").partition(":")
        if not colon or prefix.lower() not in self.names:
            return provider, model
        if provider and provider.lower() != prefix.lower():
            if self.provider(provider).facts.any_model:
                return provider, model
            raise UsageError(f"{provider} and {model} name different providers.")
        return prefix.lower(), rest or None

    def provider_of(self, provider: str | None, model: str | None) -> Provider:
        """Return the provider that is named directly, or by the model's prefix."""
        provider, model = self.split_id(provider, model)
        if not provider:
            raise self._no_provider_error(model)
        return self.provider(provider)

    def target(self, provider: str | None, model: str | None, address: Address | None = None) -> Target:
        """Return the target for a model at a provider, with the overrides in `address` applied.

        Unlike `Provider.target`, this reads today's date, for retirements, and the variables of `base_url_from`.
        """
        address = address or Address()
        provider, model = self.split_id(provider, model)
        if not (provider or address.base_url):
            raise self._no_provider_error(model)
        chosen = self.provider(provider or GENERIC)
        target = chosen.target(model, address.wire)

        rules = replace(target.rules, base_url=_base_url(target.rules))
        retirement = chosen.retirement(target.model)
        if retirement:
            rules = retirement.applied_to(rules, datetime.date.today())
        rules = replace(rules, path=address.path or rules.path, headers=rules.headers | address.headers)
        if address.base_url:  # an unknown server, whose chat template may put the opener in the prompt
            rules = replace(rules, base_url=address.base_url, opener_in_prompt=True)
        if not rules.base_url:
            raise UsageError(f"{target.provider} has no address of its own, so it needs a base URL.", "Use --base-url.")
        if not rules.base_url.lower().startswith(("http://", "https://")):
            shown = Redactor().url(f"://{rules.base_url}").removeprefix("://")
            raise UsageError(f"A base URL starts with http:// or https://, and '{shown}' does not.")
        if address.key_variable:
            variables = (address.key_variable,)
            target = replace(target, key_variables=variables, key_command="", key_optional=False, stored_key_name="")
        return replace(target, rules=rules)

    def _layers(self, name: str, children: tuple[str, ...]) -> Iterator[Json]:
        """Yield a provider's tables in the order in which they are merged, starting with any provider it extends.

        `children` are the providers that led here through `extends`, and are used to detect a cycle.
        """
        if name in children:
            raise UsageError(f"{self._source}: hosts.{name} extends itself.")
        if name not in self.names:
            problem = f"There is no provider '{name}'.{did_you_mean(name, self.names)}"
            raise UsageError(f"{self._source}: {problem}" if children else problem, "`thinkcli models` lists them.")
        layers = []
        if name in _built_in_names():
            layers.append(_built_in(name))
        if name in self._own:
            layers.append(self._own[name])
        if layers[0].get("extends"):
            yield from self._layers(str(layers[0]["extends"]).lower(), (*children, name))
        yield from layers

    def _no_provider_error(self, model: str | None) -> UsageError:
        """Build the error for a model without a provider, with a suggestion if there is a likely one."""
        prefix, colon, _ = (model or "").partition(":")
        suggestion = did_you_mean(prefix, self.names) if colon else ""
        if suggestion:
            return UsageError(f"There is no provider '{prefix}'.{suggestion}")
        ids = [known for known in self.model_ids() if known.partition(":")[2].lower() == str(model).lower()]
        suggestion = f" Did you mean '{ids[0]}'?" if ids else ""
        hint = "Use --provider, --model PROVIDER:MODEL or --base-url."
        return UsageError(f"No provider is named, as in deepseek:deepseek-flash.{suggestion}", hint)


def _base_url(rules: Rules) -> str:
    """Fill in the first template of `base_url_from` whose variables are all set, or else return `base_url`."""
    for template in rules.base_url_from:
        if all(os.environ.get(name) for name in re.findall(_VARIABLE, template)):
            return re.sub(_VARIABLE, lambda found: os.environ[found[1]].rstrip("/"), template)
    return rules.base_url


@cache
def _families() -> Json:
    return tomllib.loads((_FOLDER.parent / "families.toml").read_text(encoding="utf-8"))


@cache
def _built_in_names() -> frozenset[str]:
    return frozenset(path.stem for path in _FOLDER.iterdir() if path.suffix == ".toml")


@cache
def _built_in(name: str) -> Json:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
