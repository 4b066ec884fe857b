"""Find the fields that a provider ignores without a word, and those that it needs and the request lacks.

A translation passes unknown fields on as they are, so only `lint` looks for these.
"""

from difflib import get_close_matches

from thinkcli.core import jsontext, paths, wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target
from thinkcli.core.request import read
from thinkcli.core.request.translate import Translation

_SEPARATING_FIELDS = ("reasoning_split", "reasoning_format", "separate_reasoning")
_KNOWN_PATHS = [
    path.split(".")
    for path in (*read.ON_OR_OFF, *read.EFFORT, *read.BUDGET, *_SEPARATING_FIELDS, "extra_body")
    if not path.startswith(("generationConfig.", "extra_body."))  # Google reads its fields in either case
]
_LEAST_LIKENESS = 0.87  # `thinknig` is `thinking`, and `disable_thinking` is not `enable_thinking`


def respelled(body: Json, target: Target) -> tuple[Json, list[Notice]]:
    """Return the body as its author meant it, and a notice for each field that had to be moved or renamed."""
    notices: list[Notice] = []
    body = _with_known_names(body, [], target, notices)
    read_as_it_is = target.rules.fields.extra_body
    wrapped = as_object(body.get("extra_body"))
    unread = {name: value for name, value in wrapped.items() if not {name, "*"} & set(read_as_it_is)}
    if unread:
        message = f"{target.model} does not read extra_body, so it misses {', '.join(unread)}."
        notices.append(Notice("extra-body-literal", message, path="extra_body"))
        body = paths.merge(body, _with_known_names(unread, [], target, notices))
        body["extra_body"] = jsontext.without(wrapped, unread)
        if not body["extra_body"]:
            del body["extra_body"]
    return body, notices


def missing(body: Json, translation: Translation) -> list[Notice]:
    """Return a notice for each field that the provider needs, and that the translation has added without a word."""
    target = translation.target
    rules = target.rules
    notices = []
    if rules.reasons and not translation.split.thinking_off:
        for name, value in rules.fields.set.items():
            if name in _SEPARATING_FIELDS and type(body.get(name)) is not type(value):
                field = f"{name}: {jsontext.dumps(value)}"
                message = f"Without {field}, {target.model} leaves its reasoning in the answer."
                notices.append(Notice("field-missing", message, path=name))
    if target.owns(target.wire) and wires.named(target.wire).required_limit:
        for path in ("max_tokens", rules.budget.field):
            if path and paths.get(translation.body, path) and paths.get(body, path) is None:
                notices.append(Notice("field-missing", f"{target.model} refuses this without {path}.", path=path))
    return notices


def _with_known_names(fields: Json, parent: list[str], target: Target, notices: list[Notice]) -> Json:
    """Rename each key that is a thinking field in another case or with a slip of the pen."""
    depth = len(parent)
    known = {_letters(path[depth]): path[depth] for path in _KNOWN_PATHS if path[:depth] == parent and path[depth:]}
    if not known:
        return fields
    renamed = {}
    for name, value in fields.items():
        near = get_close_matches(_letters(name[:100]), known, 1, _LEAST_LIKENESS)
        meant = known[near[0]] if near else name
        if meant != name:
            path = ".".join([*parent, name])
            notices.append(
                Notice("field-misspelt", f"{target.model} does not read {path}; it means {meant}.", path=path)
            )
        if meant == name or meant not in fields:
            is_object = isinstance(value, dict)
            renamed[meant] = _with_known_names(value, [*parent, meant], target, notices) if is_object else value
    return renamed


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
