"""Fit the output format to a provider. A schema that it cannot enforce goes in the prompt."""

from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.model.messages import Text, text_message
from thinkcli.core.model.request import OutputFormat, Request
from thinkcli.core.request import schemas
from thinkcli.core.request.context import TranslationContext

_INSTRUCTION = "Answer with JSON only, with no code fence and no other text."


def fit(request: Request, wanted: OutputFormat | None, context: TranslationContext) -> Request:
    """Ask for the output format in a way that the provider takes.

    `wanted` is the format as the user gave it. The request has lost it by now if the provider refuses the field.
    """
    if wanted is None:
        return request
    path = request.path_of("response_format")

    def fall_back(reason: str) -> Request:
        message = f"{context.model} {reason}, so it is asked for in the prompt."
        context.notice("schema-fallback", message, path, harmless=True)
        return in_prompt(request, wanted, json_mode=context.rules.structured == "json")

    if request.output is None or (wanted.schema is None and not context.wire.has_json_mode):
        return fall_back("cannot be held to this output format")
    if wanted.schema is None:
        return request
    try:
        schema, reasons = schemas.reduce(wanted.schema, context.rules.output.schema)
    except schemas.IrreducibleError as error:
        return fall_back(f"cannot enforce this schema, as {error}")
    if reasons:
        context.notice("schema-reduced", f"{context.model} {reasons}, so the answer's schema was reduced.", path)

    schema, reason = schemas.without_keywords(schema, context.rules.output.refused_keywords)
    if reason:
        context.notice("schema-reduced", f"{context.model} {reason}, so the answer's schema was reduced.", path)

    strict = wanted.strict
    if strict is None and context.rules.output.strict_by_default and not schemas.is_closed(schema):
        strict = False
        if request.wire == context.wire.name:
            context.notice("field-respelled", f"{context.model} refuses an open schema unless strict is false.", path)
    return replace(request, output=replace(wanted, schema=schema, strict=strict))


def in_prompt(request: Request, output: OutputFormat, json_mode: bool) -> Request:
    """The request with the format in its system prompt, and in JSON mode if the provider has one that fits."""
    instruction = _INSTRUCTION
    if output.schema is not None:
        instruction += f" It must match this JSON Schema:\n{jsontext.dumps(output.schema)}"
    messages = list(request.messages)
    if messages and messages[0].role == "system":  # some chat templates take only one
        messages[0] = replace(messages[0], parts=(*messages[0].parts, Text(instruction)))
    else:
        messages.insert(0, text_message("system", instruction))
    is_object = output.schema is not None and output.schema.get("type") == "object"
    return replace(request, messages=tuple(messages), output=OutputFormat() if json_mode and is_object else None)
