"""The dates on which providers stop serving models, and the warnings that follow from them."""

import datetime

from msgspec.structs import replace

from thinkcli.core.model.rules import Rules, Section

_WARNING_DAYS = 60


class Retirement(Section, frozen=True):
    """One entry of a provider's `retirements`: the models that it stops serving on a date."""

    match: list[str]
    date: datetime.date
    advice: str = ""

    def applied_to(self, rules: Rules, today: datetime.date) -> Rules:
        """Return the rules with the model marked as retired, or as retiring if the date is near."""
        days_left = (self.date - today).days
        if days_left <= 0:
            return replace(rules, retired=f"Its date was {self.date}. {self.advice}".strip())
        if days_left <= _WARNING_DAYS:
            return replace(rules, retiring=f"Its date is {self.date}. {self.advice}".strip())
        return rules
