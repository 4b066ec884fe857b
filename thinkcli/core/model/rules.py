"""The catalog's rules for one model at one provider, on one wire. docs/catalog.md describes each key."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Level, Wire
from thinkcli.core.model.intent import LEVELS
from thinkcli.core.model.notices import CODES
from thinkcli.core.model.usage import Usage

Standing = Literal["documented", "recorded", "peer", "unconfirmed"]
SendBack = Literal[
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "encrypted_content",
    "thinking_blocks",
    "as-received",
    "inline",
    "tags",
    "parts",
]
SchemaStep = Literal[
    "object-root", "plain-root", "inline-refs", "closed", "no-bounds", "any-of", "common-formats", "lone-refs"
]

InputKind = Literal["image", "pdf"]

REPLACED_WHOLE = ("set", "with_tools", "allow", "search")
"""Tables that a later layer of rules replaces, where it merges all others key by key."""


def _check_pattern(name: str, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{name} is no regular expression ({error})") from None


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A TOML table in which an unknown key is a mistake."""


class SwitchPosition(Section, frozen=True):
    """The fields to send for one position of the thinking switch, or how the provider fails to support it."""

    set: Json = {}
    unsupported: Literal["ignored", "refused", ""] = ""


class ThinkingRules(Section, frozen=True):
    """Whether a model thinks by default, and how to turn its thinking on and off."""

    default: Literal["on", "off", "unknown", "never"] = "unknown"
    on: SwitchPosition = SwitchPosition()
    off: SwitchPosition = SwitchPosition()
    visible: SwitchPosition = SwitchPosition()
    also_reads: tuple[str, ...] = ()
    keeps: tuple[str, ...] = ()


class EffortRules(Section, frozen=True):
    """The field that sets a model's effort, and the levels that it takes."""

    field: str = ""
    levels: tuple[Level, ...] = ()
    refused: tuple[Level, ...] = ()
    on: Level | None = None
    off: str = ""
    upper_case: bool = False

    @property
    def offered(self) -> list[Level]:
        """The levels that can be sent, from lowest to highest."""
        return [level for level in LEVELS if level in self.levels and level not in self.refused]


class BudgetRules(Section, frozen=True):
    """The field that sets a model's thinking budget, and the range that it takes."""

    field: str = ""
    min: int = 1
    max: int | None = None
    set: Json = {}
    default: int | None = None
    with_effort: bool = False
    below_max_tokens: bool = False


class Restrictions(Section, frozen=True):
    """The request fields that a provider refuses, or accepts only with certain values."""

    drop: tuple[str, ...] = ()
    clamp: dict[str, tuple[float, float]] = {}
    allow: dict[str, tuple[Any, ...]] = {}
    refuse: dict[str, str] = {}
    one_of: tuple[str, ...] = ()


class FieldRules(Restrictions, frozen=True):
    """The request fields to add, rename or restrict, always or only under certain thinking options."""

    set: Json = {}
    with_tools: Json = {}
    only: tuple[str, ...] = ()
    extra_body: tuple[str, ...] = ()
    rename: dict[str, str] = {}
    limit: str = "max_tokens"
    limit_only: bool = False
    default_limit: int | None = None
    ask_for_usage: bool = True
    cache_markers: bool = False
    stream_only: bool = False
    while_thinking: Restrictions = Restrictions()
    without_thinking: Restrictions = Restrictions()
    with_effort: Restrictions = Restrictions()
    with_budget: Restrictions = Restrictions()


class ToolRules(Section, frozen=True):
    """The tool names, tool schemas and hosted tools that a provider accepts."""

    names: str = ""
    schema: tuple[SchemaStep, ...] = ()
    refused_keywords: tuple[str, ...] = ()
    hosted: tuple[str, ...] = ("*",)
    search: Json = {}

    def __post_init__(self) -> None:
        _check_pattern("names", self.names)


class OutputRules(Section, frozen=True):
    """The form in which a provider accepts a schema for the answer."""

    schema: tuple[SchemaStep, ...] = ()
    refused_keywords: tuple[str, ...] = ()
    strict_by_default: bool = False


class HistoryRules(Section, frozen=True):
    """How earlier reasoning is sent back, and what a provider demands of the earlier messages."""

    send: tuple[SendBack, ...] = ()
    set: Json = {}
    unsigned: bool = False
    pad: bool = False
    required: bool = False
    drop_when_off: bool = False
    bound_to_prefix: bool = False
    call_ids: str = ""
    numbered_call_ids: bool = False
    needs_user: bool = False
    one_system: bool = False
    no_empty: bool = False
    no_prefill: bool = False
    reply_after_results: bool = False
    results_alone: bool = False
    refused_blocks: tuple[str, ...] = ()
    refused_signatures: tuple[str, ...] = ()
    refused_files: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check_pattern("call_ids", self.call_ids)


class ErrorRules(Section, frozen=True):
    """Patterns for a provider's error codes: those to retry, those never to retry, and those for a bad key."""

    retry: tuple[str, ...] = ()
    final: tuple[str, ...] = ()
    key: tuple[str, ...] = ()


CALL_INDEX_MISSING = "call-index-missing"
"""The quirk of a provider whose streamed calls have no index. It draws no notice."""


class ReplyRules(Section, frozen=True):
    """What a live probe expects of a provider's replies."""

    reasoning_in: tuple[str, ...] = ()
    """The fields of a Chat Completions reply in which its clients look for reasoning. If empty, any will do."""
    quirks: tuple[str, ...] = ()
    """The codes of the notices that its replies are known to draw, and perhaps `CALL_INDEX_MISSING`."""
    models: tuple[str, ...] = ()
    """Patterns for other names that a reply may give for the model."""

    def __post_init__(self) -> None:
        for code in self.quirks:
            if code not in (*CODES, CALL_INDEX_MISSING):
                raise ValueError(f"quirks has '{code}', which is no notice code")


class Cures(Section, frozen=True):
    """Advice for one provider, which replaces a notice's general cure."""

    separate: str = ""


class Inputs(Section, frozen=True):
    """Whether a model takes each kind of file. None means that it is not known, and so the file is sent."""

    image: bool | None = None
    pdf: bool | None = None

    @property
    def names(self) -> list[str]:
        """The kinds of input that may be sent, which are all that are not known to be refused."""
        return ["text", *(name for name, taken in asdict(self).items() if taken is not False)]


class Price(Section, frozen=True):
    """A model's prices for a million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]
    cached: Annotated[float, Meta(ge=0)] | None = None
    cache_write: Annotated[float, Meta(ge=0)] | None = None
    currency: str = ""

    def applied_to(self, usage: Usage) -> Usage:
        """Add the cost to `usage`, unless it has one or lacks token counts. With a currency, that is an estimate."""
        if usage.cost is not None or not (usage.input_tokens or usage.output_tokens):
            return usage
        if usage.input_tokens is None or usage.output_tokens is None:
            return usage
        read = usage.cached_tokens or 0
        written = usage.cache_write_tokens or 0
        total = max(usage.input_tokens - read - written, 0) * self.input + usage.output_tokens * self.output
        total += read * (self.input if self.cached is None else self.cached)
        total += written * (self.input if self.cache_write is None else self.cache_write)
        if self.currency:
            return replace(usage, estimated_cost={self.currency: round(total / 1e6, 10)})
        return replace(usage, cost=total / 1e6)


class Rules(Section, frozen=True):
    """All the rules for one model, after the layers of the catalog and the settings have been merged."""

    source: str = ""
    standing: Standing = "unconfirmed"
    retired: str = ""
    retiring: str = ""
    base_url: str = ""
    base_url_from: tuple[str, ...] = ()
    path: str = ""
    headers: dict[str, str] = {}
    key_header: str = ""
    thinking: ThinkingRules = ThinkingRules()
    effort: EffortRules = EffortRules()
    budget: BudgetRules = BudgetRules()
    fields: FieldRules = FieldRules()
    tools: ToolRules = ToolRules()
    output: OutputRules = OutputRules()
    history: HistoryRules = HistoryRules()
    errors: ErrorRules = ErrorRules()
    replies: ReplyRules = ReplyRules()
    cures: Cures = Cures()
    price: Price | None = None
    context_window: Annotated[int, Meta(ge=1)] | None = None
    inputs: Inputs = Inputs()
    facts_source: str = ""
    needs_cache_markers: bool = False
    structured: Literal["schema", "json", "prompt"] = "prompt"
    opener_in_prompt: bool = False
    owns_wire: bool = False
    cuts_prompt: bool = False

    def __post_init__(self) -> None:
        if (self.effort.levels or self.effort.off) and not self.effort.field:
            raise ValueError("effort.levels and effort.off need effort.field")

    @property
    def max_output(self) -> int | None:
        """The most tokens that the model writes in one reply, if that is known."""
        limits = self.fields.clamp.get("max_tokens")
        return int(limits[1]) if limits else None

    @property
    def reasons(self) -> bool:
        """Whether the model can reason at all."""
        return self.thinking.default != "never"

    @property
    def can_stop(self) -> bool:
        """Whether the model can answer without thinking."""
        if not self.reasons:
            return True
        has_switch = bool(self.thinking.off.set or self.effort.off or self.thinking.default == "off")
        return has_switch and not self.thinking.off.unsupported


class Target(Struct, frozen=True, kw_only=True):
    """One model at one provider on one wire, with its rules and the places to look for its key."""

    provider: str
    model: str
    wire: Wire
    rules: Rules
    known_model: bool = True
    key_variables: tuple[str, ...] = ()
    key_command: str = ""
    key_optional: bool = False
    stored_key_name: str = ""
    """The name of the provider's entry in the key file; empty if that file must not be used."""

    def owns(self, wire: str) -> bool:
        """Whether this is the provider that made the wire, and so takes all that its clients send."""
        return self.rules.owns_wire and self.wire == wire

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"
