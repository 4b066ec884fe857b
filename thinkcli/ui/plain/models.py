"""Show what providers and models can do."""

from collections.abc import Mapping

from msgspec import to_builtins

from thinkcli.catalog.abilities import COLUMNS, FACT_COLUMNS, Abilities, settings
from thinkcli.catalog.provider import Provider
from thinkcli.client import keys
from thinkcli.core import jsontext
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor
from thinkcli.ui.plain.output import say, say_json, say_table

_ANY_MODEL = "(any)"


def abilities_of(provider: Provider, wire: Wire | None = None) -> list[Abilities]:
    """List what each of a provider's models can do, with an entry for any other model where that applies."""
    names = provider.models
    if provider.facts.any_model or not names:
        names = [*names, _ANY_MODEL]
    return [Abilities.of(provider.target(name, wire)) for name in names]


def providers(every: list[Provider], stored: Mapping[str, str], as_json: bool) -> None:
    """Show each provider with the state of its key and its default model. Those with a key come first."""
    targets = [one.target(one.facts.default_model or _ANY_MODEL) for one in every]
    targets.sort(key=lambda target: not keys.source(target, stored))
    if as_json:
        models = [abilities for one in every for abilities in abilities_of(one)]
        say_json({"models": models, "keys": {target.provider: keys.source(target, stored) for target in targets}})
        return
    rows = [
        [target.provider, _key_state(target, stored), _yes_or_no(target.rules.can_stop), target.model]
        for target in targets
    ]
    say_table(["provider", "key", "off", "default model"], rows)
    say("\n`thinkcli models PROVIDER` shows each of its models. `thinkcli config key PROVIDER` stores a key.", "dim")


def provider(one: Provider, wire: Wire | None, stored: Mapping[str, str], as_json: bool) -> None:
    """Show one provider's address and key, and what each of its models can do."""
    found = abilities_of(one, wire)
    target = one.target(found[0].model, wire)
    source = keys.source(target, stored)
    if as_json:
        say_json({"models": found, "keys": {one.name: source}})
        return
    say(one.facts.title or one.name, "bold")
    address = Redactor().url(target.rules.base_url) or "give --base-url"
    key = f"set ({source})" if source else f"not set ({' or '.join(one.facts.keys) or 'none needed'})"
    say(f"{address} · key: {key} · wires: {', '.join(one.wires)}\n", "dim")
    say_table(["model", *COLUMNS], [[abilities.model, *abilities.cells()] for abilities in found])
    _say_facts(found)
    say(f"\n`thinkcli models {one.name}:MODEL` shows what each setting sends.", "dim")


def served(one: Provider, listed: list[str], wire: Wire | None, as_json: bool) -> None:
    """Show the models that a provider has `listed`, and then those that only the catalog has."""
    in_lower_case = {name.lower() for name in listed}
    names = [*listed, *(name for name in one.models if name.lower() not in in_lower_case)]
    found = [(Abilities.of(one.target(name, wire)), name.lower() in in_lower_case, one.knows(name)) for name in names]
    if as_json:
        models = [
            to_builtins(abilities) | {"served": is_served, "known": known} for abilities, is_served, known in found
        ]
        say_json({"models": models})
        return
    rows = [
        [abilities.model, _yes_or_no(is_served), _yes_or_no(known), *abilities.cells()[1:3]]
        for abilities, is_served, known in found
    ]
    say_table(["model", "served", "in catalog", *COLUMNS[1:3]], rows)
    _say_facts([abilities for abilities, _, _ in found])
    say(f"\nA model that is not in the catalog gets {one.name}'s usual rules. `probe --live` checks them.", "dim")


def model(target: Target, as_json: bool) -> None:
    """Show what each thinking setting sends for one model."""
    abilities = Abilities.of(target)
    thinking_settings = settings(target)
    if as_json:
        say_json(to_builtins(abilities) | {"settings": thinking_settings})
        return
    say(f"{target} on {target.wire}", "bold")
    source = abilities.source if target.known_model else "not in the catalog, so these are the provider's usual rules"
    say(
        f"Thinking by default: {abilities.default}. Evidence for these rules: {abilities.standing} ({source}).\n", "dim"
    )
    rows = []
    for setting in thinking_settings:
        lines = [jsontext.dumps(setting["sends"]), *(notice.message for notice in setting["notices"])]
        rows.append([setting["setting"], "\n".join(lines)])
    say_table(["setting", "sends"], rows)
    _say_facts([abilities])


def _say_facts(found: list[Abilities]) -> None:
    """Show the window, output limit, inputs and price of the models that have any, and where those come from."""
    rows = [[one.model, *one.fact_cells()] for one in found if one.context_window or one.price]
    if not rows:
        return
    say("")
    say_table(["model", *FACT_COLUMNS], rows)
    sources = dict.fromkeys(one.facts_source for one in found if one.facts_source)
    say(f"Prices are for a million tokens. From {'; '.join(sources) or 'your settings'}.", "dim")


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _key_state(target: Target, stored: Mapping[str, str]) -> str:
    if keys.source(target, stored):
        return "set"
    return "optional" if target.key_optional else "-"
