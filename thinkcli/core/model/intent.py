"""The user's thinking options, before they are translated into any provider's fields."""

from collections.abc import Iterable
from math import log
from typing import get_args

from msgspec import Struct
from msgspec.structs import asdict

from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.model.choices import Effort, Level, Thinking

TOKENS: dict[Level, int] = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 32768}
"""The budget that stands for each effort where a model takes only one of the two."""
LEVELS = tuple(TOKENS)


class Intent(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The thinking that the user asks for: on or off, an effort, or a budget in tokens. It is false if none is set."""

    thinking: Thinking | None = None
    effort: Effort | None = None
    budget: int | None = None

    def __post_init__(self) -> None:
        for name, value, choices in (("thinking", self.thinking, Thinking), ("effort", self.effort, Effort)):
            if value is not None and value not in get_args(choices):
                hint = did_you_mean(str(value), get_args(choices))
                raise UsageError(f"{name} is one of {', '.join(get_args(choices))}, not '{value}'.{hint}")
        if self.budget is not None and self.budget < 1:
            raise UsageError("A thinking budget is at least 1 token. To stop thinking, set thinking to off.")
        if self.mode == "off" and (self.thinking == "on" or self.level or self.budget):
            raise UsageError(f"These contradict each other: {self}.")

    def __bool__(self) -> bool:
        return bool(self.thinking or self.effort or self.budget)

    def __str__(self) -> str:
        settings = [f"{name} {value}" for name, value in asdict(self).items() if value]
        return ", ".join(settings) or "thinking auto"

    @property
    def mode(self) -> Thinking:
        """Whether thinking is on, off or left to the model. An effort or a budget implies on."""
        if "off" in (self.thinking, self.effort):
            return "off"
        if self.effort or self.budget:
            return "on"
        return self.thinking or "auto"

    @property
    def level(self) -> Level | None:
        """The effort, unless it is "off"."""
        return None if self.effort == "off" else self.effort


def nearest_level(wanted: Level, offered: Iterable[Level]) -> Level:
    """Return the offered level that is closest to `wanted`, or the higher of two that are equally close."""
    highest_first = sorted(offered, key=LEVELS.index, reverse=True)
    return min(highest_first, key=lambda level: abs(LEVELS.index(level) - LEVELS.index(wanted)))


def level_for_budget(budget: int, offered: Iterable[Level]) -> Level:
    """Return the offered level whose tokens are closest to `budget` by ratio, or the higher in a tie."""
    return min(offered, key=lambda level: (abs(log(TOKENS[level]) - log(budget)), -TOKENS[level]))
