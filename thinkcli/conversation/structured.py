"""Hold an answer to a JSON Schema, whether or not the provider can."""

from pathlib import Path
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from msgspec.structs import replace
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from thinkcli.client.step import Show
from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import AnswerDelta, Event, Finish, Retraction, Started
from thinkcli.core.model.messages import Text
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.model.request import OutputFormat, Request
from thinkcli.core.model.rules import Target
from thinkcli.core.reply.code import code_blocks, fenced_json
from thinkcli.core.request.output import in_prompt
from thinkcli.store import files


class MismatchError(Exception):
    """The answer is not what the schema describes. The message says how."""


class Schema:
    """A JSON Schema that answers are checked against. `source` names it in errors."""

    def __init__(self, schema: Json, source: str) -> None:
        self._schema = schema
        registry: Registry[Any] = Registry()  # it has no way to retrieve anything
        try:
            validator = validators.validator_for(self._schema, default=Draft202012Validator)
            validator.check_schema(self._schema)
            resource = Resource.from_contents(self._schema, default_specification=DRAFT202012)
            _resolve_references(resource, registry.resolver_with_root(resource))
        except SchemaError as error:
            raise UsageError(f"{source} is no valid JSON Schema: {error.message} (at {error.json_path}).") from None
        except (AttributeError, TypeError):
            raise UsageError(f"{source} is no valid JSON Schema: '$schema' or '$id' is not text.") from None
        except RecursionError:
            raise UsageError(f"{source} is nested too deeply to be checked.") from None
        except Unresolvable as error:
            raise UsageError(f"{source}: $ref '{error.ref}' is not in the file, and nothing is ever fetched.") from None
        self._validator = validator(self._schema, registry=registry)

    @classmethod
    def from_file(cls, path: Path) -> "Schema":
        given = files.read_json(path)
        if not isinstance(given, dict):
            raise UsageError(f"{path} is no JSON Schema: it is not an object.")
        # People also save the whole `response_format`, or the named schema inside it.
        return cls(paths.get(given, "json_schema.schema") or given.get("schema") or given, str(path))

    def demand(self, request: Request, target: Target | None) -> tuple[Request, list[Notice]]:
        """The request, changed so that it asks for this schema."""
        output = OutputFormat(self._schema)
        support = target.rules.structured if target else "prompt"
        if support == "schema":
            return replace(request, output=output), []
        who = target.model if target else "An agent"
        message = f"{who} is not known to enforce a JSON Schema, so it goes in the prompt."
        return in_prompt(request, output, support == "json"), [
            Notice("schema-fallback", message, path="response_format")
        ]

    def validated(self, reply: Reply) -> Reply:
        """The reply with its JSON alone as the answer, or with no answer and an error."""
        if reply.finish != "stop":
            return reply
        others = tuple(part for part in reply.parts if not isinstance(part, Text))
        try:
            text, value = _json_in(reply.answer.strip())
            self.check(value)
        except MismatchError as mismatch:
            failure = Failure(f"The answer does not match the schema: {mismatch}.", cause="reply")
            return replace(reply, parts=others, finish="error", failure=failure)
        return replace(reply, parts=(*others, Text(text)))

    def check(self, value: Any) -> None:
        """Raise MismatchError if a parsed value does not match."""
        try:
            error = best_match(self._validator.iter_errors(value))
        except (ArithmeticError, ValueError):
            raise MismatchError("it holds a number that is too large to be checked") from None
        except RecursionError:
            raise MismatchError("it is nested too deeply to be checked") from None
        if error:
            raise MismatchError(f"at {error.json_path}, {error.message[:500]}")


class AnswerFilter:
    """Passes a turn's events on, but holds the answer back until it is known to match the schema."""

    def __init__(self, schema: Schema, show: Show, will_retry: bool) -> None:
        """With `will_retry`, an answer that does not match is only a notice, because the model is asked again."""
        self._schema = schema
        self._show = show
        self._will_retry = will_retry
        self.validated: Reply | None = None
        """The result of `Schema.validated`, once a reply has ended with an answer."""

    def show(self, event: Event) -> None:
        if isinstance(event, Started):
            self._show(replace(event, json_answer=True))
        elif isinstance(event, Finish) and event.reply.finish == "stop":
            self._finish(event.reply)
        elif not isinstance(event, AnswerDelta | Retraction):
            self._show(event)

    def _finish(self, reply: Reply) -> None:
        self.validated = validated = self._schema.validated(reply)
        if validated.failure and self._will_retry:
            self._show(Notice("schema-retry", f"{validated.error} Asking once more."))
            self._show(Finish(replace(reply, parts=validated.parts)))
        else:
            self._show(AnswerDelta(validated.answer))
            self._show(Finish(validated))


def _json_in(answer: str) -> tuple[str, Any]:
    """The whole answer, or its one fenced value."""
    text = fenced_json(answer) or answer
    try:
        return text, msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        several = len(code_blocks(answer)) > 1
        raise MismatchError("it holds more than one fenced block" if several else "it is not JSON") from None


def _resolve_references(resource: Resource[Any], resolver: Any) -> None:
    if isinstance(resource.contents, dict):
        for keyword in ("$ref", "$dynamicRef"):
            if keyword in resource.contents:
                resolver.lookup(resource.contents[keyword])
    for inner in resource.subresources():
        _resolve_references(inner, resolver.in_subresource(inner))
