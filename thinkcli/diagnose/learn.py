"""Learn an unknown server's rules by trying every spelling in the catalog.

Only a complete reply or a refusal is evidence. If a request that matters failed or was cut, or if the entry then fails
its own checks, no entry is offered.
"""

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
_PADDED_FIELDS = ("reasoning_content", "reasoning")
_CHECKS_OF_THE_ENTRY = ("default", "on", "off", "followup", "send-back")


class SwitchSpelling(NamedTuple):
    on: Json
    off: Json


class Learned(NamedTuple):
    rules: Json | None
    """None if there is no entry to offer."""
    checks: list[Check]
    why_not: str = ""


class _NoEvidenceError(Exception):
    """The message says what is missing."""


def spellings(wire: Wire) -> list[SwitchSpelling]:
    """One for each way to say off, the most widely used first."""
    users: dict[str, list[SwitchSpelling]] = {}
    for provider in Catalog().providers():
        for model in [*provider.models, "any"] if wire in provider.wires else []:
            target = provider.target(model, wire)
            off = ThinkingFields(Intent("off"), target).fields if target.rules.can_stop else {}
            if off:
                users.setdefault(jsontext.dumps(off), []).append(
                    SwitchSpelling(ThinkingFields(Intent("on"), target).fields, off)
                )
    return [same[0] for same in sorted(users.values(), key=len, reverse=True)]


def most_requests(target: Target) -> int:
    search = _CONFIRMATIONS + len(_SEPARATORS) + len(spellings(target.wire)) * (_CONFIRMATIONS + 1) + len(LEVELS) + 1
    return search + live.most_requests(target)


def learn(client: ProbeClient) -> Learned:
    """The model's rules, and the usual checks run with them."""
    learner = _Learner(client)
    generic = client.target
    try:
        rules = learner.rules()
    except _NoEvidenceError as missing:
        result: Result = "fail" if client.samples[0].refused else "unsure"
        return Learned(None, [Check("off", generic.model, result, str(missing), generic.provider)], str(missing))

    learned = Catalog({"learned": rules | {"wire": generic.wire}}).provider("learned").target(generic.model).rules
    address = {name: getattr(generic.rules, name) for name in ("base_url", "path", "headers", "key_header")}
    client.target = replace(generic, rules=replace(learned, **address))
    probe = live.LiveProbe(client, learning=True)
    checks = probe.run()

    results = {check.name: check.result for check in checks}
    if probe.demands_reasoning:
        rules["history"] = learner.history(demanded=True)
    if not (learner.checks_efforts or results.get("efforts-effective") == "pass"):
        rules.pop("effort", None)  # it takes any word, and none has shown an effect
    if not any(sample.thoughts for sample in client.samples):
        return Learned(None, checks, "No reasoning was seen.")
    claims = [name for name in _CHECKS_OF_THE_ENTRY if name != "off" or learned.can_stop]
    failed = [name for name in claims if results.get(name) == "fail"]
    if failed:
        return Learned(None, checks, f"What was learned failed its own check: {', '.join(failed)}.")
    return Learned(rules, checks)


class _Learner:
    def __init__(self, client: ProbeClient) -> None:
        self._client = client
        self._always: Json = {}
        self.checks_efforts = False
        """The server refuses some words for an effort, so accepting one means something."""

    def rules(self) -> Json:
        defaults = [self._try({})]
        while not defaults[-1].thoughts and len(defaults) < _CONFIRMATIONS:
            defaults.append(self._try({}))
        if not defaults[-1].accepted:
            raise _NoEvidenceError(f"A plain request failed. {defaults[-1].problem}")
        if INLINE in defaults[-1].reply.sources:
            self._find_separator({})

        thinking = self._switch_when_on() if defaults[-1].thoughts else self._switch_when_off(defaults)
        rules: Json = {"source": "thinkcli probe --live", "standing": "recorded", "opener_in_prompt": True}
        rules |= {"thinking": thinking, "history": self.history(demanded=False)}
        if self._always:
            rules["fields"] = {"set": self._always}
        if thinking["default"] != "unknown":
            rules |= self._efforts(thinking.get("on", {}).get("set", {}))
        return rules

    def history(self, demanded: bool) -> Json:
        sources = next((sample.reply.sources for sample in reversed(self._client.samples) if sample.reply.sources), ())
        history: Json = {"send": ["inline" if sources == (INLINE,) else "as-received"], "drop_when_off": not demanded}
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
        question = Question(brief=brief or self._client.separates_reasoning, extra=paths.merge(self._always, fields))
        return self._client.ask(f"try {jsontext.dumps(fields)}", question)

    def _find_separator(self, on: Json) -> None:
        for fields in _SEPARATORS if self._wire.reasoning_fields else ():
            sources = self._try(paths.merge(on, fields)).reply.sources
            if sources and INLINE not in sources:
                self._always = fields
                return

    def _thinks(self, fields: Json) -> bool:
        sample = self._try(fields)
        if sample.failed:
            raise _NoEvidenceError(f"Request {sample.number} failed, which proves nothing. {sample.problem}")
        return bool(sample.thoughts)

    def _stops(self, fields: Json) -> bool:
        for _ in range(_CONFIRMATIONS):
            sample = self._try(fields)
            if sample.thoughts or sample.refused:
                return False
            if not self._client.answered_outright(sample):
                why = sample.problem if sample.failed else "Its reply was cut off or empty; raise --max-tokens."
                raise _NoEvidenceError(f"Request {sample.number} proves nothing. {why}")
        return True

    def _switch_when_on(self) -> Json:
        """A spelling without evidence does not stop the search, but it does forbid saying that none works."""
        missing = None
        for on, off in spellings(self._client.target.wire):
            try:
                stops = self._stops(off)
            except _NoEvidenceError as error:
                missing = missing or error
                continue
            if stops:
                return {"default": "on", "on": {"set": on if on and self._thinks(on) else {}}, "off": {"set": off}}
        if missing:
            raise missing
        return {"default": "on", "off": {"unsupported": "ignored"}}

    def _switch_when_off(self, defaults: list[Sample]) -> Json:
        missing = None
        for on, off in spellings(self._client.target.wire):
            try:
                thinks = on and self._thinks(on)
            except _NoEvidenceError as error:
                missing = missing or error
                continue
            if thinks:
                if not self._client.separates_reasoning:
                    self._find_separator(on)
                complete = all(sample.reply.finish == "stop" for sample in defaults)
                if not (complete or (self._client.separates_reasoning and not self._always)):
                    break
                return {"default": "off", "on": {"set": on}, "off": {"set": off if self._stops(off) else {}}}
        if missing:
            raise missing
        if any(sample.reply.finish != "stop" for sample in defaults):
            raise _NoEvidenceError(
                "With no switch the reply was cut off, so it may be all reasoning. Raise --max-tokens."
            )
        return {"default": "unknown", "off": {"unsupported": "ignored"}}

    def _efforts(self, on: Json) -> Json:
        field = self._client.target.rules.effort.field
        if not field:
            return {}
        samples = {
            word: self._try(paths.merge(on, paths.nest(field, word)), brief=True)
            for word in (*LEVELS, "no-such-effort")
        }
        levels = [level for level in LEVELS if samples[level].accepted]
        self.checks_efforts = any(sample.refused for sample in samples.values())
        if not levels or any(samples[level].failed for level in LEVELS):
            return {}
        return {"effort": {"field": field, "levels": levels}}
