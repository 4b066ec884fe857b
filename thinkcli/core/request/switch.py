"""Turn a thinking intent into a provider's own fields.

Where the model cannot do what is asked, the nearest thing that it can do is sent, with a notice.
"""

from thinkcli.core import paths, wires
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Level
from thinkcli.core.model.intent import TOKENS, Intent, level_for_budget, nearest_level
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target

_ROOM_TO_ANSWER = 8192
_SMALLEST_USEFUL_BUDGET = 128


class ThinkingFields:
    """The request fields that give one target an intent, and what they come to."""

    def __init__(self, intent: Intent, target: Target, limit: int | None = None) -> None:
        """`limit` is the user's own token limit, if there is one."""
        rules = self._rules = target.rules
        self._model = target.model
        self._limit_is_users = limit is not None
        usual_limit = rules.fields.default_limit or wires.named(target.wire).required_limit
        self.limit = usual_limit if limit is None else limit
        self.fields: Json = {}
        """The switch itself. It overrides the request's own fields."""
        self.visible: Json = {}
        """Fields that ask for the thoughts' text. The request's own fields override them."""
        self.notices: list[Notice] = []
        self.level: Level | None = None
        self.budget: int | None = None
        self.stopped = intent.mode == "off" and rules.can_stop
        left_off = intent.mode == "auto" and rules.thinking.default != "on"
        self.thinks = rules.reasons and not (self.stopped or left_off)

        if not rules.reasons:
            if intent.mode == "on":
                self._notice("on-unsupported", "does not reason, so no switch is sent")
        elif self.stopped:
            self._stop()
        elif intent.mode == "off":
            self._think_least()
        elif intent.mode == "on":
            self._think(intent.level, intent.budget)
        if self.thinks:
            self.visible = rules.thinking.visible.set

    @property
    def all_fields(self) -> Json:
        return paths.merge(self.visible, self.fields)

    def _stop(self) -> None:
        self._add(self._rules.thinking.off.set)
        if self._rules.effort.off:
            self._add(paths.nest(self._rules.effort.field, self._rules.effort.off))

    def _think_least(self) -> None:
        """Come as near to "off" as a model that cannot stop thinking allows."""
        levels = self._rules.effort.offered
        instead = "no switch is sent"
        if levels:
            self._think(levels[0], None)
            instead = f"using its lowest effort, {levels[0]}"
        elif self._rules.budget.field:
            least = max(self._rules.budget.min, _SMALLEST_USEFUL_BUDGET)
            self._think(None, least)
            instead = f"using a budget of {least} tokens"
        self._notice("off-unsupported", f"cannot stop thinking; {instead}")

    def _think(self, level: Level | None, budget: int | None) -> None:
        on = self._rules.thinking.on
        effort = self._rules.effort
        if not on.unsupported:
            self._add(on.set)
        level, budget = self._convert(level, budget)
        if level:
            self._set_level(level)
        elif not budget and effort.on and effort.offered:
            self._set_level(nearest_level(effort.on, effort.offered))
        if budget or self._rules.budget.default:
            self._set_budget(budget, level)
        if not self.fields and self._rules.thinking.default != "on":
            self._notice("on-unsupported", "has no switch that turns thinking on")

    def _convert(self, level: Level | None, budget: int | None) -> tuple[Level | None, int | None]:
        """Convert between effort and budget, for a model that takes only one of the two."""
        levels = self._rules.effort.offered
        budgets = self._rules.budget
        if level and not levels:
            if budgets.field and not budget:
                budget = self._in_range(TOKENS[level])
                self._notice("effort-changed", f"takes a budget, not an effort; {level} became {budget} tokens")
            else:
                self._notice("effort-unsupported", f"has no effort levels; {level} was left out")
            level = None
        if budget and not budgets.field and levels and not level:
            level = level_for_budget(budget, levels)
            self._notice("budget-changed", f"takes an effort, not a budget; {budget} tokens became {level}")
            return level, None
        if budget and not budgets.field:
            self._notice("budget-unsupported", f"takes no budget; {budget} tokens was left out")
            return level, None
        if budget and level and not budgets.with_effort:
            self._notice("budget-unsupported", f"takes no budget beside an effort; {budget} tokens was left out")
            return level, None
        return level, budget

    def _set_level(self, wanted: Level) -> None:
        effort = self._rules.effort
        level = self.level = nearest_level(wanted, effort.offered)
        if level != wanted:
            self._notice("effort-changed", f"takes effort {', '.join(effort.offered)}; {wanted} became {level}")
        self._add(paths.nest(effort.field, level.upper() if effort.upper_case else level))

    def _set_budget(self, wanted: int | None, level: Level | None) -> None:
        rules = self._rules.budget
        usual = TOKENS[level] if level else rules.default or rules.min
        budget = self._below_limit(self._in_range(wanted or usual))
        if wanted and budget != wanted:
            self._notice("budget-changed", f"cannot take a budget of {wanted} here; it became {budget}")
        self.budget = budget
        self._add(rules.set)
        self._add(paths.nest(rules.field, budget))

    def _below_limit(self, budget: int) -> int:
        """Where the budget counts against the token limit, leave room to answer."""
        if not (self._rules.budget.below_max_tokens and self.limit and budget >= self.limit):
            return budget
        if not self._limit_is_users:
            self.limit = budget + _ROOM_TO_ANSWER
            return budget
        budget = max(self._rules.budget.min, self.limit // 2)
        if budget >= self.limit:
            self.limit += budget
            self._notice("field-changed", f"needs room to think; max_tokens became {self.limit}")
        return budget

    def _in_range(self, budget: int) -> int:
        rules = self._rules.budget
        return max(rules.min, min(budget, rules.max or budget))

    def _add(self, fields: Json) -> None:
        self.fields = paths.merge(self.fields, fields)

    def _notice(self, code: str, predicate: str) -> None:
        self.notices.append(Notice(code, f"{self._model} {predicate}."))
