"""Learn an unknown server's rules by trying every thinking switch in the catalog.

Only a complete reply or a refusal is evidence. If a request that matters failed or was cut, or if the entry then fails
its own checks, no entry is offered.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.core import jsontext, paths, wires
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.intent import LEVELS, Intent
from thinkcli.core.model.messages import INLINE
from thinkcli.core.model.rules import Target
from thinkcli.core.request.switch import ThinkingFields
from thinkcli.core.wires.common.formats import ProviderFormat
from thinkcli.diagnose import live
from thinkcli.diagnose.checks import Check, Result
from thinkcli.diagnose.probe_client import ProbeClient, Question, Sample

_CONFIRMATIONS = 2  # a model may skip thinking once by its own choice
_SEPARATORS: tuple[Json, ...] = (
    {"reasoning_split": True},
    {"reasoning_format": "deepseek"},
    {"reasoning_format": "parsed"},
)
"""Fields that make some servers send reasoning in a field of its own, and not inline."""

_PADDED_FIELDS = ("reasoning_content", "reasoning")
_CHECKS_OF_THE_ENTRY = ("default", "on", "off", "followup", "send-back")


class Switch(NamedTuple):
    """The request fields with which some provider turns thinking on and off."""

    on: Json
    off: Json


class Learned(NamedTuple):
    """The outcome of learning a server: its rules, and the checks that were run with them."""

    rules: Json | None
    """None if there is no entry to offer."""
    checks: list[Check]
    why_not: str = ""
    """The reason why there is no entry."""


class _NoEvidenceError(Exception):
    """A request that learning depends on failed or was cut off. The message says which."""


def known_switches(wire: Wire) -> list[Switch]:
    """List the catalog's switches on `wire`, one for each way to turn thinking off, the most widely used first."""
    by_off_fields: dict[str, list[Switch]] = {}
    for target in _catalog_targets(wire):
        if not target.rules.can_stop:
            continue
        off = ThinkingFields(Intent("off"), target).fields
        if off:
            on = ThinkingFields(Intent("on"), target).fields
            by_off_fields.setdefault(jsontext.dumps(off), []).append(Switch(on, off))
    groups = sorted(by_off_fields.values(), key=len, reverse=True)
    return [group[0] for group in groups]


def most_requests(target: Target) -> int:
    """Return an upper bound on the requests that learning `target` sends, with the checks that follow."""
    defaults = _CONFIRMATIONS
    switches = len(known_switches(target.wire)) * (_CONFIRMATIONS + 1)
    efforts = len(LEVELS) + 1
    levels_found = len(LEVELS) - len(target.rules.effort.offered)  # the checks try each one again
    return defaults + len(_SEPARATORS) + switches + efforts + levels_found + live.most_requests(target)


def learn(client: ProbeClient) -> Learned:
    """Work out the rules of the client's target, and then run the usual live checks with them."""
    learner = _Learner(client)
    generic = client.target
    try:
        rules = learner.find_rules()
    except _NoEvidenceError as missing:
        result: Result = "fail" if client.samples[0].refused else "unsure"
        return Learned(None, [Check("off", generic.model, result, str(missing), generic.provider)], str(missing))

    client.target = _with_rules(generic, rules)
    probe = live.LiveProbe(client, learning=True)
    checks = probe.run()

    results = {check.name: check.result for check in checks}
    if probe.demands_reasoning:
        rules["history"] = learner.history_rules(demanded=True)
    if not learner.validates_efforts and results.get("efforts-effective") != "pass":
        rules.pop("effort", None)  # the server takes any word, and none has shown an effect
    if not any(sample.thoughts for sample in client.samples):
        return Learned(None, checks, "No reasoning was seen.")
    failed = [name for name in _CHECKS_OF_THE_ENTRY if results.get(name) == "fail"]
    if "off" in failed and not client.target.rules.can_stop:
        failed.remove("off")  # the entry does not claim that thinking can be turned off
    if failed:
        return Learned(None, checks, f"What was learned failed its own check: {', '.join(failed)}.")
    return Learned(rules, checks)


def _catalog_targets(wire: Wire) -> Iterator[Target]:
    """Yield a target on `wire` for each model in the catalog, and one with each provider's usual rules."""
    for provider in Catalog().providers():
        if wire in provider.wires:
            for model in [*provider.models, "any"]:
                yield provider.target(model, wire)


def _with_rules(generic: Target, rules: Json) -> Target:
    """Return the target with learned `rules`, at the same address."""
    catalog = Catalog({"learned": rules | {"wire": generic.wire}})
    learned = catalog.provider("learned").target(generic.model).rules
    address = {name: getattr(generic.rules, name) for name in ("base_url", "path", "headers", "key_header")}
    return replace(generic, rules=replace(learned, **address))


class _Learner:
    """Tries fields on a server, and writes down what works as tables of a catalog entry."""

    def __init__(self, client: ProbeClient) -> None:
        self._client = client
        self._separator: Json = {}
        """The one of `_SEPARATORS` that works, if one is needed. It goes into every later request."""
        self.validates_efforts = False
        """The server refuses some words for an effort, so accepting one means something."""

    def find_rules(self) -> Json:
        """Find the server's default, switch and effort levels. Raise _NoEvidenceError if the replies cannot tell."""
        defaults = [self._try({})]
        while not defaults[-1].thoughts and len(defaults) < _CONFIRMATIONS:
            defaults.append(self._try({}))
        default = defaults[-1]
        if not default.accepted:
            raise _NoEvidenceError(f"A plain request failed. {default.problem}")
        if INLINE in default.reply.sources:
            self._find_separator({})

        thinking = self._find_off_switch() if default.thoughts else self._find_on_switch(defaults)
        rules: Json = {
            "source": "thinkcli probe --live",
            "standing": "recorded",
            "opener_in_prompt": True,
            "thinking": thinking,
            "history": self.history_rules(demanded=False),
        }
        if self._separator:
            rules["fields"] = {"set": self._separator}
        if thinking["default"] != "unknown":
            on_fields = thinking.get("on", {}).get("set", {})
            rules |= self._find_efforts(on_fields)
        return rules

    def history_rules(self, demanded: bool) -> Json:
        """Build the `history` table. `demanded` means that the server refuses a follow-up without its reasoning."""
        sources = self._client.latest_sources
        send = "inline" if sources == (INLINE,) else "as-received"
        history: Json = {"send": [send], "drop_when_off": not demanded}
        if not self._wire.reasoning_fields:
            history["unsigned"] = True
        if demanded:  # then it also needs the field where there was no reasoning, or another model's
            history["send"] += [name for name in _PADDED_FIELDS if name in sources][:1]
            history |= {"required": True, "pad": True}
        return history

    @property
    def _wire(self) -> ProviderFormat:
        return wires.named(self._client.target.wire)

    def _try(self, fields: Json, brief: bool = False) -> Sample:
        """Ask the usual question with `fields` added to the request."""
        brief = brief or self._client.separates_reasoning
        question = Question(brief=brief, extra=paths.merge(self._separator, fields))
        return self._client.ask(f"try {jsontext.dumps(fields)}", question)

    def _find_separator(self, on: Json) -> None:
        """Look for fields that move inline reasoning to a field of its own. `on` turns thinking on."""
        if not self._wire.reasoning_fields:
            return
        for fields in _SEPARATORS:
            sources = self._try(paths.merge(on, fields)).reply.sources
            if sources and INLINE not in sources:
                self._separator = fields
                return

    def _thinks(self, fields: Json) -> bool:
        """Whether the model reasons when it is sent `fields`."""
        sample = self._try(fields)
        if sample.failed:
            raise _NoEvidenceError(f"Request {sample.number} failed, which proves nothing. {sample.problem}")
        return bool(sample.thoughts)

    def _stops(self, fields: Json) -> bool:
        """Whether `fields` are accepted and stop the reasoning, each of several times."""
        for _ in range(_CONFIRMATIONS):
            sample = self._try(fields)
            if sample.thoughts or sample.refused:
                return False
            if not self._client.answered_outright(sample):
                why = sample.problem if sample.failed else "Its reply was cut off or empty; raise --max-tokens."
                raise _NoEvidenceError(f"Request {sample.number} proves nothing. {why}")
        return True

    def _find_off_switch(self) -> Json:
        """Build the `thinking` table for a model that thinks by default.

        If one switch gives no evidence, the search goes on, but it can no longer conclude that none works.
        """
        missing = None
        for on, off in known_switches(self._client.target.wire):
            try:
                stops = self._stops(off)
            except _NoEvidenceError as error:
                missing = missing or error
                continue
            if stops:
                on_works = bool(on) and self._thinks(on)
                return {"default": "on", "on": {"set": on if on_works else {}}, "off": {"set": off}}
        if missing:
            raise missing
        return {"default": "on", "off": {"unsupported": "ignored"}}

    def _find_on_switch(self, defaults: list[Sample]) -> Json:
        """Build the `thinking` table for a model that showed no reasoning in `defaults`, which had no switch."""
        defaults_complete = all(sample.reply.finish == "stop" for sample in defaults)
        missing = None
        for on, off in known_switches(self._client.target.wire):
            try:
                thinks = bool(on) and self._thinks(on)
            except _NoEvidenceError as error:
                missing = missing or error
                continue
            if not thinks:
                continue
            if not self._client.separates_reasoning:
                self._find_separator(on)
            # A default reply that was cut off proves something only if reasoning would have had its own field there.
            always_separates = self._client.separates_reasoning and not self._separator
            if not defaults_complete and not always_separates:
                break
            return {"default": "off", "on": {"set": on}, "off": {"set": off if self._stops(off) else {}}}
        if missing:
            raise missing
        if not defaults_complete:
            raise _NoEvidenceError(
                "With no switch the reply was cut off, so it may be all reasoning. Raise --max-tokens."
            )
        return {"default": "unknown", "off": {"unsupported": "ignored"}}

    def _find_efforts(self, on: Json) -> Json:
        """Try each effort level and one made-up word. Return the `effort` rule, or nothing if it is not certain."""
        field = self._client.target.rules.effort.field
        if not field:
            return {}
        samples = {
            word: self._try(paths.merge(on, paths.nest(field, word)), brief=True)
            for word in (*LEVELS, "no-such-effort")
        }
        levels = [level for level in LEVELS if samples[level].accepted]
        self.validates_efforts = any(sample.refused for sample in samples.values())
        if not levels or any(samples[level].failed for level in LEVELS):
            return {}
        return {"effort": {"field": field, "levels": levels}}
