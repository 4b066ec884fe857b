"""Find an unknown host's thinking switch by trying every spelling in the catalog."""

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.catalog.abilities import spell
from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import INLINE
from thinkcli.diagnose import live
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.probe_client import BRIEF, Asker, Exchange

Switch = tuple[Json, Json]
"""The fields that turn thinking on, and those that turn it off."""

_CONFIRMATIONS = 2  # a model may skip thinking once by its own choice


def spellings(wire: Wire) -> list[Switch]:
    """One for each way to say off, the most widely used first."""
    catalog, users = Catalog(), dict[str, list[Switch]]()
    for host in map(catalog.host, catalog.names):
        targets = [host.target(model, wire) for model in [*host.models, "any"]] if wire in host.wires else []
        for target in targets:
            if target.rules.can_stop and (off := spell(Intent("off"), target).fields):
                users.setdefault(jsontext.dumps(off), []).append((spell(Intent("on"), target).fields, off))
    return [same[0] for same in sorted(users.values(), key=len, reverse=True)]


def most_learning_requests(asker: Asker) -> int:
    search = _CONFIRMATIONS + len(spellings(asker.target.wire)) * (_CONFIRMATIONS + 1)
    return search + live.most_requests(asker.target) - len(asker.target.rules.effort.offered)


def learn(asker: Asker) -> tuple[Json | None, list[Check]]:
    """The host's catalog entry, if it was seen to think, and the usual checks run with that entry."""
    generic = asker.target
    entry: Json = {"base_url": generic.rules.base_url, "wire": generic.wire, "default_model": generic.model}
    entry |= {"path": generic.rules.path} if generic.rules.path else {}
    entry |= {"keys": list(generic.key_variables), "key_optional": generic.key_optional, "any_model": True}
    entry |= {"source": "thinkcli probe --live", "standing": "recorded", "opener_in_prompt": True}
    entry["thinking"] = _find_switch(asker)
    sources = {source for exchange in asker.exchanges for source in exchange.reply.sources}
    entry["history"] = {"send": ["inline" if sources == {INLINE} else "as-received"], "drop_when_off": True}
    if generic.wire != "openai-chat":
        entry["history"]["unsigned"] = True

    asker.target = replace(generic, rules=Catalog({"learned": entry}).host("learned").target().rules)
    probe = live.LiveProbe(asker, learning=True)
    checks = probe.run()
    if probe.demands_reasoning:
        entry["history"] |= {"required": True, "drop_when_off": False}
    return entry if any(exchange.thoughts for exchange in asker.exchanges) else None, checks


def _find_switch(asker: Asker) -> Json:
    def attempt(fields: Json) -> Exchange:
        # Reasoning shows at once, unless it is only known by its closer.
        brief = bool(asker.exchanges) and not any(earlier.found("opener-missing") for earlier in asker.exchanges)
        return asker.ask(f"try {jsontext.dumps(fields)}", fields=BRIEF if brief else None, extra=fields)

    def thinks(fields: Json) -> bool:
        return bool(attempt(fields).thoughts)

    def stops(fields: Json) -> bool:
        return all(attempt(fields).answered_outright for _ in range(_CONFIRMATIONS))

    by_default = any(thinks({}) for _ in range(_CONFIRMATIONS))
    if asker.exchanges[-1].accepted:
        for on, off in spellings(asker.target.wire):
            if by_default and stops(off):
                return {"default": "on", "on": {"set": on if on and thinks(on) else {}}, "off": {"set": off}}
            if not by_default and on and thinks(on):
                return {"default": "off", "on": {"set": on}, "off": {"set": off if stops(off) else {}}}
    return {"default": "on" if by_default else "unknown", "off": {"unsupported": "ignored"}}
