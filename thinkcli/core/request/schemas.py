"""Reduce a JSON Schema to what a provider takes.

No step changes its input. A constraint that a step removes is written into the description, for the model to read.
"""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.rules import SchemaStep

_NAMED_CHILDREN = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
_CHILDREN = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
)
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("maxItems", "uniqueItems", "minProperties", "maxProperties"),
)
_COMMON_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_ALLOWED_BESIDE_REF = ("$ref", "description", "$defs", "definitions")
_MAX_INLINED = 2000  # references that refer to each other can double the schema at each level
_MAX_DEPTH = 20


class IrreducibleError(Exception):
    """The step would change what the schema means. The message says why."""


def reduce(schema: Json, steps: Iterable[SchemaStep]) -> tuple[Json, str]:
    """Apply the steps. Returns the schema and the reasons why it changed, as in "takes no oneOf"."""
    reasons = []
    for step in steps:
        change, reason = _STEPS[step]
        reduced = _keeping_references(change, schema)
        if reduced != schema:
            reasons.append(reason)
        schema = reduced
    return schema, " and ".join(reasons)


def without_keywords(schema: Json, keywords: tuple[str, ...]) -> tuple[Json, str]:
    """Move the given keywords into descriptions. Returns the schema and the reason why it changed, as `reduce` does."""
    if not keywords:
        return schema, ""

    def remove(node: Json) -> Json:
        constraints = {key: node[key] for key in keywords if key in node and not key.startswith("$")}
        return _described({key: value for key, value in node.items() if key not in keywords}, constraints)

    reduced = _keeping_references(lambda root: _map(root, remove), schema)
    return reduced, "" if reduced == schema else f"takes no {' or '.join(keywords)}"


def _keeping_references(change: Callable[[Json], Json], schema: Json) -> Json:
    """Apply a step. If it would take away what a `$ref` points at, inline the references first, or else skip it."""
    changed = change(schema)
    if changed == schema or not _breaks_references(schema, changed):
        return changed
    changed = change(_inline_refs(schema))
    return schema if _breaks_references(schema, changed) else changed


def _breaks_references(before: Json, after: Json) -> bool:
    unresolved = [reference for reference in _references_in(after) if _resolve(reference, after) is None]
    return any(_resolve(reference, before) is not None for reference in unresolved)


def _references_in(schema: Json) -> set[str]:
    """Every reference, also under keywords that are not known here."""
    references = set()
    values: list[Any] = [schema]
    while values:
        value = values.pop()
        if isinstance(value, list):
            values += value
        elif isinstance(value, dict):
            values += value.values()
            references |= {value[key] for key in ("$ref", "$dynamicRef") if isinstance(value.get(key), str)}
    return references


def is_closed(schema: Json) -> bool:
    """Whether every object lists all its keys, and requires them."""
    open_objects = []

    def check(node: Json) -> Json:
        all_required = set(as_object(node.get("properties"))) <= set(map(str, as_list(node.get("required"))))
        if _is_object(node) and not (node.get("additionalProperties") is False and all_required):
            open_objects.append(node)
        return node

    _map(schema, check)
    return not open_objects


def _map(schema: Any, change: Callable[[Json], Json]) -> Any:
    """Apply `change` to every schema within `schema`, the inner ones first."""
    if isinstance(schema, list):
        return [_map(item, change) for item in schema]
    if not isinstance(schema, dict):
        return schema
    node = dict(schema)
    for key, value in schema.items():
        if key in _NAMED_CHILDREN and isinstance(value, dict):
            node[key] = {name: _map(child, change) for name, child in value.items()}
        elif key in _CHILDREN:
            node[key] = _map(value, change)
    return change(node)


def _is_object(node: Json) -> bool:
    return "properties" in node or node.get("type") == "object" or "object" in as_list(node.get("type"))


def _described(node: Json, constraints: Json) -> Json:
    """Add constraints that the provider will not enforce to a node's description."""
    if not constraints:
        return node
    return node | {
        "description": f"{node.get('description') or ''} Must satisfy: {jsontext.dumps(constraints)}".strip()
    }


def _object_root(schema: Json) -> Json:
    if schema.get("type") == "object":
        return schema
    if "type" in schema and "object" not in as_list(schema["type"]):
        return {"type": "object", "properties": {}} | _described({}, schema)
    return {"properties": {}} | schema | {"type": "object"}


def _plain_root(schema: Json) -> Json:
    """Turn alternatives at the root into one object that has the properties of them all."""
    alternatives = {key: schema[key] for key in ("anyOf", "oneOf", "allOf") if key in schema}
    if not alternatives:
        return schema
    found: dict[str, list[Any]] = {}
    for branches in alternatives.values():
        for branch in as_list(branches):
            branch = _target_of(as_object(branch), schema) or as_object(branch)
            for name, child in as_object(branch.get("properties")).items():
                if child not in found.setdefault(name, []):
                    found[name].append(child)
    merged = {name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in found.items()}
    plain = {key: value for key, value in schema.items() if key not in alternatives}
    plain |= {"type": "object", "properties": merged | as_object(schema.get("properties"))}
    return _described(plain, {str(key): branches for key, branches in alternatives.items()})


def _target_of(node: Json, root: Json) -> Json | None:
    target = _resolve(as_text(node.get("$ref")), root)
    return target if isinstance(target, dict) else None


def _resolve(reference: str, root: Json) -> Any:
    """Follow a JSON pointer such as `#/$defs/Room`. Returns None for any other kind of reference."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(target, list):
            target = {str(position): item for position, item in enumerate(target)}
        target = as_object(target).get(step.replace("~1", "/").replace("~0", "~"))
    return target


def _inlined(schema: Json) -> Json:
    """Replace each `$ref` with its target. Raises IrreducibleError for a schema that refers to itself."""
    count = 0

    def inline(node: Json, trail: tuple[str, ...]) -> Json:
        nonlocal count
        target = _target_of(node, schema)
        if target is None:
            return node
        count += 1
        if node["$ref"] in trail or count > _MAX_INLINED or len(trail) > _MAX_DEPTH:
            raise IrreducibleError("it refers to itself, or has too many references")
        expanded: Json = _map(target, lambda inner: inline(inner, (*trail, node["$ref"])))
        return expanded | {key: value for key, value in node.items() if key != "$ref"}

    body = {key: value for key, value in schema.items() if key not in ("$defs", "definitions")}
    try:
        result: Json = _map(body, lambda node: inline(node, ()))
    except RecursionError:
        raise IrreducibleError("it is nested too deeply") from None
    if not count:
        return schema
    if _references_in(result):  # those that could not be inlined may need the definitions
        return schema | result
    return result


def _inline_refs(schema: Json) -> Json:
    try:
        return _inlined(schema)
    except IrreducibleError:
        return schema


def _closed(schema: Json) -> Json:
    """Forbid additional properties in every object."""
    _inlined(schema)  # providers that close objects take no recursion either

    def close(node: Json) -> Json:
        if not _is_object(node) or node.get("additionalProperties") is False:
            return node
        describes_other_keys = isinstance(node.get("additionalProperties"), dict) or "patternProperties" in node
        if describes_other_keys or not node.get("properties"):
            raise IrreducibleError("it has an object whose keys are free")
        return node | {"additionalProperties": False}

    closed: Json = _map(schema, close)
    return closed


def _no_bounds(schema: Json) -> Json:
    def loosen(node: Json) -> Json:
        bounds = {key: node[key] for key in _BOUNDS if key in node}
        if node.get("minItems", 0) not in (0, 1):
            bounds["minItems"] = node["minItems"]
        return _described({key: value for key, value in node.items() if key not in bounds}, bounds)

    loosened: Json = _map(schema, loosen)
    return loosened


def _any_of(schema: Json) -> Json:
    def rename(node: Json) -> Json:
        if "anyOf" in node:
            return node
        return {"anyOf" if key == "oneOf" else key: value for key, value in node.items()}

    renamed: Json = _map(schema, rename)
    return renamed


def _common_formats(schema: Json) -> Json:
    """Move patterns, tuples and the string formats that Claude does not know into the description."""

    def loosen(node: Json) -> Json:
        moved: Json = {key: node[key] for key in ("pattern", "prefixItems") if key in node}
        if "format" in node and node["format"] not in _COMMON_FORMATS:
            moved["format"] = node["format"]
        return _described({key: value for key, value in node.items() if key not in moved}, moved)

    loosened: Json = _map(schema, loosen)
    return loosened


def _lone_refs(schema: Json) -> Json:
    """Leave no keyword beside a `$ref`, which Kimi refuses: inline the references, or else describe the keywords."""

    def isolate(node: Json) -> Json:
        if "$ref" not in node:
            return node
        siblings = {key: value for key, value in node.items() if key not in _ALLOWED_BESIDE_REF}
        return _described({key: value for key, value in node.items() if key not in siblings}, siblings)

    if _map(schema, isolate) == schema:
        return schema
    isolated: Json = _map(_inline_refs(schema), isolate)
    return isolated


_STEPS: dict[SchemaStep, tuple[Callable[[Json], Json], str]] = {
    "object-root": (_object_root, "needs an object at the root"),
    "plain-root": (_plain_root, "takes no anyOf, oneOf or allOf at the root"),
    "inline-refs": (_inline_refs, "misreads $ref"),
    "closed": (_closed, "needs every object closed"),
    "no-bounds": (_no_bounds, "takes no bounds on numbers or lengths"),
    "any-of": (_any_of, "takes no oneOf"),
    "common-formats": (_common_formats, "takes no pattern, prefixItems or uncommon format"),
    "lone-refs": (_lone_refs, "takes no keyword beside $ref"),
}
