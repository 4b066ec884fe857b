"""What the catalog says about one model on one host and wire. docs/hosts.md describes each key."""

import re
from typing import Any, Literal

from msgspec import Struct

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Level, Wire
from thinkcli.core.model.intent import LEVELS

Standing = Literal["documented", "recorded", "peer", "unconfirmed"]
SendBack = Literal[
    "reasoning_content", "reasoning", "reasoning_details", "encrypted_content", "as-received", "inline", "tags", "parts"
]


class Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A TOML table in which an unknown key is a mistake."""


class Switch(Table, frozen=True):
    set: Json = {}
    unsupported: Literal["ignored", "refused", ""] = ""


class ThinkingRules(Table, frozen=True):
    default: Literal["on", "off", "unknown"] = "unknown"
    on: Switch = Switch()
    off: Switch = Switch()
    visible: Switch = Switch()


class EffortRules(Table, frozen=True):
    field: str = ""
    levels: tuple[Level, ...] = ()
    refused: tuple[Level, ...] = ()
    on: Level | None = None
    off: str = ""
    upper_case: bool = False

    @property
    def offered(self) -> list[Level]:
        return [level for level in LEVELS if level in self.levels and level not in self.refused]


class BudgetRules(Table, frozen=True):
    field: str = ""
    min: int = 1
    max: int | None = None
    set: Json = {}
    default: int | None = None
    with_effort: bool = False
    below_max_tokens: bool = False


class Restrictions(Table, frozen=True):
    drop: tuple[str, ...] = ()
    clamp: dict[str, tuple[float, float]] = {}
    allow: dict[str, tuple[Any, ...]] = {}
    refuse: dict[str, str] = {}


class FieldRules(Restrictions, frozen=True):
    set: Json = {}
    with_tools: Json = {}
    limit: str = "max_tokens"
    ask_for_usage: bool = True
    while_thinking: Restrictions = Restrictions()
    without_thinking: Restrictions = Restrictions()
    with_effort: Restrictions = Restrictions()
    with_budget: Restrictions = Restrictions()


class HistoryRules(Table, frozen=True):
    send: tuple[SendBack, ...] = ()
    unsigned: bool = False
    pad: bool = False
    required: bool = False
    drop_when_off: bool = False
    bound_to_prefix: bool = False
    call_ids: str = ""
    needs_user: bool = False

    def __post_init__(self) -> None:
        try:
            re.compile(self.call_ids)
        except re.error as error:
            raise ValueError(f"call_ids is no regular expression ({error})") from None


class ErrorRules(Table, frozen=True):
    retry: tuple[str, ...] = ()
    final: tuple[str, ...] = ()
    key: tuple[str, ...] = ()


class Rules(Table, frozen=True):
    source: str = ""
    standing: Standing = "unconfirmed"
    retired: str = ""
    base_url: str = ""
    path: str = ""
    headers: dict[str, str] = {}
    thinking: ThinkingRules = ThinkingRules()
    effort: EffortRules = EffortRules()
    budget: BudgetRules = BudgetRules()
    fields: FieldRules = FieldRules()
    history: HistoryRules = HistoryRules()
    errors: ErrorRules = ErrorRules()
    structured: Literal["schema", "json", "prompt"] = "prompt"
    opener_in_prompt: bool = False

    def __post_init__(self) -> None:
        if (self.effort.levels or self.effort.off) and not self.effort.field:
            raise ValueError("effort.levels and effort.off need effort.field")

    @property
    def can_stop(self) -> bool:
        off = self.thinking.off
        return not off.unsupported and bool(off.set or self.effort.off or self.thinking.default == "off")


class Target(Struct, frozen=True, kw_only=True):
    """One model, and how to reach it."""

    provider: str
    model: str
    wire: Wire
    rules: Rules
    known_model: bool = True
    key_variables: tuple[str, ...] = ()
    key_command: str = ""
    key_optional: bool = False

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"
