"""Fit the fields of an OpenAI-style request to what a host accepts."""

from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Restrictions


def restrict(fields: Json, rules: Restrictions, model: str, when: str = "") -> list[Notice]:
    """Change `fields` in place. `when` ends the reason given, as in " while thinking"."""
    notices = []
    no_tools = fields.get("tool_choice") == "none"
    for path, advice in rules.refuse.items():
        if paths.get(fields, path):
            raise UsageError(f"{model} refuses {path}{when} here. {advice}")
    for path in rules.drop:
        if places := list(paths.find(fields, path)):
            for holder, key in places:
                del holder[key]
            notices.append(Notice("field-removed", f"{model} takes no {path}{when}; it was removed."))
    for path, allowed in rules.allow.items():
        for holder, key in list(paths.find(fields, path)):
            if holder[key] not in allowed:
                said, field = jsontext.dumps(holder[key]), path.partition(".")[0]
                fields.pop(field, None)
                notices.append(Notice("field-removed", f"{model} refuses {path} {said}{when}; {field} was removed."))
    for path, (low, high) in rules.clamp.items():
        for holder, key in paths.find(fields, path):
            if isinstance(value := holder[key], int | float) and not low <= value <= high:
                bound = low if value < low else high
                holder[key] = int(bound) if bound.is_integer() else bound
                takes = f"{model} takes {path} from {low:g} to {high:g}{when}"
                notices.append(Notice("field-changed", f"{takes}; {value:g} became {bound:g}."))
    if no_tools and "tool_choice" not in fields and fields.pop("tools", None):
        notices.append(Notice("field-removed", "The tools were left out, which is what tool_choice none means."))
    return notices
