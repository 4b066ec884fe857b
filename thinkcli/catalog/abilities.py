"""What a model can do, read off its rules."""

from msgspec import Struct

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Level, Wire
from thinkcli.core.model.intent import TOKENS, Intent
from thinkcli.core.model.rules import Standing, Target
from thinkcli.core.request.switch import ThinkingFields


class Abilities(Struct, frozen=True):
    provider: str
    model: str
    wire: Wire
    default: str
    can_stop: bool
    efforts: list[Level]
    budget: tuple[int, int | None] | None
    standing: Standing
    source: str

    @classmethod
    def of(cls, target: Target) -> "Abilities":
        rules = target.rules
        return cls(
            target.provider,
            target.model,
            target.wire,
            rules.thinking.default,
            rules.can_stop,
            rules.effort.offered,
            (rules.budget.min, rules.budget.max) if rules.budget.field else None,
            rules.standing if target.known_model else "unconfirmed",
            rules.source,
        )

    @property
    def lacks(self) -> list[str]:
        has = {"off": self.can_stop, "effort": self.efforts, "budget": self.budget}
        return [ability for ability, present in has.items() if not present]

    def cells(self) -> list[str]:
        """A table row, under `COLUMNS`."""
        budget = f"{self.budget[0]}..{self.budget[1] or ''}" if self.budget else "-"
        return [self.default, "yes" if self.can_stop else "no", " ".join(self.efforts) or "-", budget, self.standing]


COLUMNS = ("default", "off", "efforts", "budget", "standing")


def settings(target: Target) -> list[Json]:
    """The fields that each setting adds to a request."""
    efforts = [Intent(effort=level) for level in TOKENS]
    rows = []
    for intent in (Intent("auto"), Intent("on"), Intent("off"), *efforts, Intent(budget=4096)):
        thinking = ThinkingFields(intent, target)
        rows.append({"setting": f"--{intent}", "sends": thinking.all_fields, "notices": thinking.notices})
    return rows
