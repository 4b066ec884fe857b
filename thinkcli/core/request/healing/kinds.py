"""The table of refusals that heal: each row is a pattern of the provider's words, and the rule that they imply."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import ToolResult, WireOnly
from thinkcli.core.model.reply import Failure
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import SchemaStep
from thinkcli.core.request import send_back, workarounds
from thinkcli.core.request.healing import limits, thinking
from thinkcli.core.request.healing.refusal import Refusal
from thinkcli.core.request.translate import Translation

_NEVER_HEALED = ("context-too-long", "quota-exhausted", "key-refused", "rate-limited", "call-invalid")
"""Failures that say nothing about what the model takes, whatever fields and numbers they mention."""

_LONGEST_MESSAGE = 2000
_MAX_EARLIER_SIGNATURES = 1000
_ANSWER_SCHEMA = r"response.?(format|schema|json)|output_(config|format)|text\.format"
_REMOVABLE_KEYWORDS = (
    *("pattern", "format", "minLength", "maxLength", "contentEncoding", "contentMediaType", "const"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "contains", "prefixItems", "not"),
    *("minProperties", "maxProperties", "propertyNames", "patternProperties", "additionalProperties"),
    *("dependentRequired", "default", "examples", "title", "deprecated", "$schema", "$id", "$comment"),
)
"""Schema keywords that a description can stand in for. Those that give a schema its shape are not among them."""


class Kind(NamedTuple):
    """A kind of refusal that heals."""

    pattern: str
    """A regular expression, searched for in the provider's message in lower case."""
    change: Json | Callable[[Refusal], Json | None]
    """A rule in the catalog's form, or a function that makes one from the refusal's details."""


def rules_for(sent: Translation, failure: Failure) -> Iterator[Json]:
    """Yield the rules that a failure may imply, in the order in which to try them."""
    if sent.request is None or failure.cause != "provider" or failure.kind in _NEVER_HEALED:
        return
    refusal = Refusal(failure.message[:_LONGEST_MESSAGE].lower(), failure.kind, sent.request, sent)
    for pattern, change in KINDS:
        if re.search(pattern, refusal.message, re.DOTALL):
            rule = change(refusal) if callable(change) else change
            if rule:
                yield rule


def _schema_section(refusal: Refusal) -> str:
    """The table of rules for the schema that was refused: the answer's, or a tool's."""
    return "output" if re.search(_ANSWER_SCHEMA, refusal.message) else "tools"


def _add_to_list(path: str, values: list[str], refusal: Refusal) -> Json | None:
    """Make a rule that extends one of the target's lists, which a rule would otherwise replace whole."""
    section, key = path.split(".")
    known = getattr(getattr(refusal.rules, section), key)
    new = [value for value in values if value not in known]
    return paths.nest(path, [*known, *new]) if new else None


def _schema_step(step: SchemaStep, refusal: Refusal) -> Json | None:
    # A strict tool's schema is closed by the rule for an answer's.
    section = "output" if step == "closed" else _schema_section(refusal)
    return _add_to_list(f"{section}.schema", [step], refusal)


def _keywords(keywords: list[str], refusal: Refusal) -> Json | None:
    return _add_to_list(f"{_schema_section(refusal)}.refused_keywords", keywords, refusal)


def _named_keywords(refusal: Refusal) -> Json | None:
    # OpenAI also quotes the tool's name and the path to the keyword, which may hold a property such as "title".
    message = re.sub(r"in context=\(.*?\)|(function|response_format) '.*?'|response format", "", refusal.message)
    named = []
    for keyword in _REMOVABLE_KEYWORDS:
        word = re.escape(keyword.lower())
        quoted = rf"['\"`]{word}\\?['\"`]"
        in_a_sentence = rf"keywords?:? {word}\b|(^| ){word}(, \w+)* (is|are) not (supported|permitted|allowed)"
        if re.search(f"{quoted}|{in_a_sentence}", message):
            named.append(keyword)
    return _keywords(named, refusal)


def _signatures(refusal: Refusal) -> Json | None:
    """Refuse every signature that was sent, since a provider names at most the first bad one. Later ones still go."""
    body = jsontext.dumps(refusal.sent.body)
    digests = []
    for message in refusal.request.messages:
        digests += [send_back.digest(value) for value in workarounds.signatures_in(message) if value in body]
    if not digests:
        return None
    earlier = refusal.rules.history.refused_signatures[-_MAX_EARLIER_SIGNATURES:]
    return {"history": {"refused_signatures": [*earlier, *digests]}}


def _blocks(refusal: Refusal) -> Json | None:
    """Refuse the types of block that the message names, or points at by a path."""
    complaint = refusal.message.partition("expected")[0]
    named = set(re.findall(r"['\"`](\w+)\\?['\"`]", complaint))
    path = re.search(r"\b(messages|input)(\[\d+\]|\.\d+|\.content|\.output)+", complaint)
    if path:
        dotted = path[0].replace("[", ".").replace("]", "")
        named.add(jsontext.as_text(paths.get(refusal.sent.body, f"{dotted}.type")))
    present = {jsontext.as_text(block.data.get("type")) for block in _blocks_that_can_be_text(refusal.request)}
    return _add_to_list("history.refused_blocks", sorted(named & present), refusal)


def _blocks_that_can_be_text(request: Request) -> Iterator[WireOnly]:
    for message in request.messages:
        for part in message.parts:
            content = part.parts if isinstance(part, ToolResult) else (part,)
            yield from (block for block in content if isinstance(block, WireOnly) and workarounds.can_be_text(block))


_SCHEMA = r"(schema|parameters|function.?declarations)"
_NOT_TAKEN = r"(not (be )?(support|permit|allow|a valid)|unsupported|unknown|unrecogni[sz]ed|invalid|unexpected)"

KINDS = (
    # Only in a stream. Qwen words this as a refusal of thinking, so it comes before that.
    Kind(
        r"only (support|available|work)\w* (in |with |for )?(a )?stream|non.?stream|streaming is required"
        r"|stream\W{0,3}(must be (set to )?\W?true|=\W?(true|false)|is false)|(enable|must use) (the )?stream",
        {"fields": {"stream_only": True}},
    ),
    # A token limit
    Kind(r"max_tokens.{0,60}use .?max_completion_tokens", {"fields": {"limit": "max_completion_tokens"}}),
    Kind(r"max(imum)?.?((completion|output|new).?)?tokens", limits.rule),
    # A thinking setting, which the refusal's notice code identifies
    Kind("", thinking.rule),
    # A signature
    Kind(
        r"(invalid|corrupt\w*|bad) .{0,12}signature|signature.{0,30}(invalid|not valid)"
        r"|encrypted.content.{0,80}(verif|decrypt)|decrypt.{0,40}encrypted.content|thinking.{0,60}cannot be modified"
        r"|(invalid .data. in|unknown variant) .redacted_thinking",
        _signatures,
    ),
    # A tool's name
    Kind(
        r"(tool|function|input\[)\S*[ ._]name\b.{0,80}(pattern|too long|characters|letter|a-z|at most|max\w* length)"
        r"|invalid (tool|function).name",
        {"tools": {"names": "[a-zA-Z][a-zA-Z0-9_-]{0,63}"}},
    ),
    # A schema
    Kind(
        r"is not a \W{0,2}regex|(invalid|unsupported) (regex|regular expression)|look.?(around|ahead|behind)"
        rf"|{_SCHEMA}.*(regex|(invalid|unsupported) pattern|pattern must)",
        partial(_keywords, ["pattern"]),
    ),
    Kind(rf"{_SCHEMA}.*(not a valid format|(unsupported|unknown) (string )?format)", partial(_keywords, ["format"])),
    Kind(r"(oneof|anyof|allof).{0,60}(top.level|root)", partial(_schema_step, "plain-root")),
    Kind(
        r"(input_schema|parameters)\.type\b.{0,40}(required|object)|schema must be .{0,30}type\W{1,5}object"
        r"|parameters\W? (must be valid json|is required|field required)",
        partial(_schema_step, "object-root"),
    ),
    Kind(r"additionalproperties.{0,60}(set to|to be|must be) .?false", partial(_schema_step, "closed")),
    Kind(rf"oneof.{{0,20}}{_NOT_TAKEN}|{_NOT_TAKEN}.{{0,20}}oneof", partial(_schema_step, "any-of")),
    Kind(
        rf"\$(ref|defs).{{0,30}}{_NOT_TAKEN}|{_NOT_TAKEN}.{{0,30}}\$(ref|defs)|when using \$ref",
        partial(_schema_step, "inline-refs"),
    ),
    Kind(
        rf"^(?=.*{_SCHEMA})(?!.*(set to|to be|must be) .?false)"
        r".*(not (support|permit|allow)|unsupported|unknown (name|field|keyword))",
        _named_keywords,
    ),
    # A system message after the start
    Kind(
        r"system (message|prompt|role)s?.{0,40}(beginning|first|start)|only (have )?one system"
        r"|(unknown variant|(unexpected|invalid|unsupported) (message )?role:?) \W{0,2}system\b"
        r"|role \W{0,2}system\W{0,2} is not (supported|allowed)"
        r"|\.role\W.{0,30}(should be|expected|must be) \W{0,2}user\W{0,2} or \W{0,2}assistant",
        {"history": {"one_system": True}},
    ),
    # A block that the provider does not know
    Kind(
        r"unknown variant|input tag|invalid (literal|discriminator)|\.type\b"
        rf"|{_NOT_TAKEN}.{{0,30}}(type|block)|(type|block).{{0,40}}{_NOT_TAKEN}",
        _blocks,
    ),
)
