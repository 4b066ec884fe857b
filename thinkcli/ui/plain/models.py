"""Show what hosts and models can do."""

from msgspec import to_builtins

from thinkcli.catalog import Host
from thinkcli.catalog.abilities import COLUMNS, Abilities, settings
from thinkcli.core import jsontext
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import mask_url
from thinkcli.ui.plain.output import say, say_json, say_table

_ANY_MODEL = "(any)"


def of_host(host: Host, wire: Wire | None = None) -> list[Abilities]:
    names = host.models + [_ANY_MODEL] * (host.facts.any_model or not host.models)
    return [Abilities.of(host.target(name, wire)) for name in names]


def hosts(all_hosts: list[Host], as_json: bool) -> None:
    if as_json:
        say_json({"models": [abilities for host in all_hosts for abilities in of_host(host)]})
        return
    rows = []
    for host in all_hosts:
        model = host.facts.default_model or _ANY_MODEL
        rows.append([host.name, model, "yes" if host.target(model).rules.can_stop else "no"])
    say_table(["provider", "default model", "off"], rows)
    say("\n`thinkcli models PROVIDER` shows each of a host's models, with its efforts.", "dim")


def host(one: Host, wire: Wire | None, as_json: bool) -> None:
    found = of_host(one, wire)
    if as_json:
        say_json({"models": found})
        return
    say(one.facts.title or one.name, "bold")
    address = mask_url(one.target(found[0].model, wire).rules.base_url) or "give --base-url"
    say(f"{address} · key: {' or '.join(one.facts.keys) or 'none'} · wires: {', '.join(one.wires)}\n", "dim")
    say_table(["model", *COLUMNS], [[abilities.model, *abilities.cells()] for abilities in found])
    say(f"\n`thinkcli models {one.name}:MODEL` shows what each setting sends.", "dim")


def model(target: Target, as_json: bool) -> None:
    abilities, spellings = Abilities.of(target), settings(target)
    if as_json:
        say_json(to_builtins(abilities) | {"settings": spellings})
        return
    say(f"{target} on {target.wire}", "bold")
    source = abilities.source if target.known_model else "not in the catalog, so these are the host's usual rules"
    say(f"Thinking by default: {abilities.default}. Standing: {abilities.standing} ({source}).\n", "dim")
    rows = [
        [it["setting"], "\n".join([jsontext.dumps(it["sends"]), *(notice.message for notice in it["notices"])])]
        for it in spellings
    ]
    say_table(["setting", "sends"], rows)
