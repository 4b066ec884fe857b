"""Map an intent to an agent's own option, by writing that option as a catalog rule."""

from typing import Any

from thinkcli.core import paths
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.intent import LEVELS, Intent
from thinkcli.core.model.rules import EffortRules, Rules, SwitchPosition, Target, ThinkingRules
from thinkcli.core.request.switch import ThinkingFields


def find_option(result: Json) -> Json:
    """The option for thinking among a result's `configOptions`; empty if there is none."""
    options = (as_object(holder[key]) for holder, key in paths.find(result, "configOptions.*"))
    named = ("reasoning_effort", "effort")
    return next((it for it in options if it.get("category") == "thought_level" or it.get("id") in named), {})


def fields_for(intent: Intent, option: Json, agent_name: str) -> ThinkingFields:
    """Choose the option's value for an intent. The result has it under `value`, unless the default will do."""
    places = (*paths.find(option, "options.*.value"), *paths.find(option, "options.*.options.*.value"))
    values: list[Any] = [holder[key] for holder, key in places]
    off = next((value for value in values if value in ("none", "off")), "")
    starts_off = bool(off) and option.get("currentValue") == off
    on = SwitchPosition(set={"value": "on"} if "on" in values else {})
    levels = tuple(level for level in LEVELS if level in values)
    rules = Rules(
        thinking=ThinkingRules(default="on" if option and not starts_off else "unknown", on=on),
        effort=EffortRules(field="value", levels=levels, on="medium" if starts_off else None, off=off),
    )
    return ThinkingFields(intent, Target(provider="acp", model=agent_name, wire="openai-chat", rules=rules))
