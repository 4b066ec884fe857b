"""Hold an answer to a JSON Schema, whether or not the host can."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from msgspec.structs import replace
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.limits import LimitError
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target
from thinkcli.core.request.read import Request
from thinkcli.store import files

_ATTEMPTS_AT_A_BRACKET = 20


class Schema:
    def __init__(self, path: Path) -> None:
        given = files.read_json(path)
        if not isinstance(given, dict):
            raise UsageError(f"{path} is no JSON Schema: it is not an object.")
        # People also save the whole `response_format`, or the named schema inside it.
        self._schema = paths.get(given, "json_schema.schema") or given.get("schema") or given
        registry: Registry[Any] = Registry()  # it has no way to retrieve anything
        try:
            validator = validators.validator_for(self._schema, default=Draft202012Validator)
            validator.check_schema(self._schema)
            resource = Resource.from_contents(self._schema, default_specification=DRAFT202012)
            _resolve_references(resource, registry.resolver_with_root(resource))
        except SchemaError as error:
            raise UsageError(f"{path} is no valid JSON Schema: {error.message} (at {error.json_path}).") from None
        except (AttributeError, TypeError):
            raise UsageError(f"{path} is no valid JSON Schema: '$schema' or '$id' is not text.") from None
        except Unresolvable as error:
            raise UsageError(f"{path}: $ref '{error.ref}' is not in the file, and nothing is ever fetched.") from None
        self._validator = validator(self._schema, registry=registry)

    def demand(self, request: Request, target: Target | None) -> tuple[Request, list[Notice]]:
        """The request, changed so that it asks for this schema."""
        support = target.rules.structured if target else "prompt"
        if support == "schema":
            native = {"type": "json_schema", "json_schema": {"name": "answer", "schema": self._schema}}
            return replace(request, fields=request.fields | {"response_format": native}), []
        wording = "Answer with JSON only, with no code fence and no other text. It must match this JSON Schema:\n"
        instruction = wording + jsontext.dumps(self._schema)
        first, *rest = request.messages
        if first.role == "system":  # some chat templates take only one
            instruction = f"{first.text}\n\n{instruction}"
        else:
            rest.insert(0, first)
        json_mode = support == "json" and self._schema.get("type") == "object"
        fields = request.fields | ({"response_format": {"type": "json_object"}} if json_mode else {})
        who = target.provider if target else "An agent"
        notice = Notice("schema-fallback", f"{who} is not known to enforce a JSON Schema, so it goes in the prompt.")
        return replace(request, messages=(Message("system", (Text(instruction),)), *rest), fields=fields), [notice]

    def extract(self, answer: str) -> str:
        """The JSON text in an answer, as the model wrote it. Raises ValueError."""
        problem = None
        for text in _candidates(answer.strip()):
            try:
                error = best_match(self._validator.iter_errors(msgspec.json.decode(text)))
            except (msgspec.DecodeError, RecursionError):
                continue
            if error is None:
                return text
            problem = problem or f"at {error.json_path}, {error.message[:500]}"
        raise ValueError(problem or "it is not JSON")


def _candidates(answer: str) -> Iterator[str]:
    yield answer
    yield from (block.partition("\n")[2].strip() for block in answer.split("```")[1::2])
    # A value inside a broken or refused one is never the answer, so stop at the first that does not parse.
    position = 0
    for _ in range(_ATTEMPTS_AT_A_BRACKET):
        if not (bracket := re.compile(r"[{\[]").search(answer, position)):
            return
        try:
            position = jsontext.end_of_document(answer, bracket.start())
        except (ValueError, LimitError):
            return
        yield answer[bracket.start() : position]


def _resolve_references(resource: Resource[Any], resolver: Any) -> None:
    if isinstance(resource.contents, dict):
        for keyword in ("$ref", "$dynamicRef"):
            if keyword in resource.contents:
                resolver.lookup(resource.contents[keyword])
    for inner in resource.subresources():
        _resolve_references(inner, resolver.in_subresource(inner))
