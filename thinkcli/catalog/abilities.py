"""Summarise what a model can do from its rules, for tables and JSON output."""

from msgspec import Struct

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Level, Wire
from thinkcli.core.model.intent import TOKENS, Intent
from thinkcli.core.model.rules import Inputs, Price, Standing, Target
from thinkcli.core.request.switch import ThinkingFields


class Abilities(Struct, frozen=True):
    """One model's thinking controls, and its window, output limit, inputs and price."""

    provider: str
    model: str
    wire: Wire
    default: str
    can_stop: bool
    efforts: list[Level]
    budget: tuple[int, int | None] | None
    standing: Standing
    source: str
    context_window: int | None
    max_output: int | None
    inputs: Inputs
    price: Price | None
    facts_source: str

    @classmethod
    def of(cls, target: Target) -> "Abilities":
        rules = target.rules
        return cls(
            provider=target.provider,
            model=target.model,
            wire=target.wire,
            default=rules.thinking.default,
            can_stop=rules.can_stop,
            efforts=rules.effort.offered,
            budget=(rules.budget.min, rules.budget.max) if rules.budget.field else None,
            standing=rules.standing if target.known_model else "unconfirmed",
            source=rules.source,
            context_window=rules.context_window,
            max_output=rules.max_output,
            inputs=rules.inputs,
            price=rules.price,
            facts_source=rules.facts_source,
        )

    @property
    def lacks(self) -> list[str]:
        """The controls that the model does not have, out of "off", "effort" and "budget"."""
        has = {"off": self.can_stop, "effort": self.efforts, "budget": self.budget}
        return [ability for ability, present in has.items() if not present]

    def cells(self) -> list[str]:
        """Return a table row, with one cell for each of `COLUMNS`."""
        can_stop = "yes" if self.can_stop else "no"
        efforts = " ".join(self.efforts) or "-"
        budget = "-"
        if self.budget:
            lowest, highest = self.budget
            budget = f"{lowest}..{highest or ''}"
        return [self.default, can_stop, efforts, budget, self.standing]

    def fact_cells(self) -> list[str]:
        """Return a table row, with one cell for each of `FACT_COLUMNS`."""
        sizes = [f"{tokens:,}" if tokens else "?" for tokens in (self.context_window, self.max_output)]
        inputs = "?" if self.inputs == Inputs() else " ".join(self.inputs.names)
        price = "?"
        if self.price:
            price = f"{self.price.input:g} / {self.price.output:g} {self.price.currency}".strip()
        return [*sizes, inputs, price]


FACT_COLUMNS = ("window", "output", "inputs", "price in / out")
COLUMNS = ("default", "off", "efforts", "budget", "standing")


def settings(target: Target) -> list[Json]:
    """Return a row for each thinking option, with the fields that it adds to a request and its notices."""
    efforts = [Intent(effort=level) for level in TOKENS]
    rows = []
    for intent in (Intent("auto"), Intent("on"), Intent("off"), *efforts, Intent(budget=4096)):
        thinking = ThinkingFields(intent, target)
        rows.append({"setting": f"--{intent}", "sends": thinking.all_fields, "notices": thinking.notices})
    return rows
