"""The table of refusals that heal: each row is a pattern of the provider's words, and the rule that they imply."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.core.model.reply import Failure
from thinkcli.core.request.healing import changes, limits, thinking
from thinkcli.core.request.healing.refusal import Refusal
from thinkcli.core.request.translate import Translation

_NEVER_HEALED = ("quota-exhausted", "key-refused", "rate-limited", "call-invalid")
"""Failures that say nothing about what the model takes, whatever fields and numbers they mention."""

_LONGEST_MESSAGE = 2000


class Kind(NamedTuple):
    """A kind of refusal that heals."""

    pattern: str
    """A regular expression, searched for in the provider's message in lower case."""
    change: Json | Callable[[Refusal], Json | None]
    """A rule in the catalog's form, or a function that makes one from the refusal's details."""
    lasts: bool = True
    """Whether the rule is about the model, rather than only about this request."""


def rules_for(sent: Translation, failure: Failure, may_drop_files: bool) -> Iterator[tuple[Json, bool]]:
    """Yield each rule that a failure may imply and whether it lasts, in the order in which to try them."""
    if sent.request is None or failure.cause != "provider" or failure.kind in _NEVER_HEALED:
        return
    refusal = Refusal(failure.message[:_LONGEST_MESSAGE].lower(), failure.kind, sent.request, sent)
    kinds: tuple[Kind, ...] = (*KINDS, *FILE_KINDS) if may_drop_files else KINDS
    for pattern, change, lasts in _FULL_CONTEXT_KINDS if failure.kind == "context-too-long" else kinds:
        if re.search(pattern, refusal.message, re.DOTALL):
            rule = change(refusal) if callable(change) else change
            if rule:
                yield rule, lasts


_ANY_WORDS = ""
_ABOUT_THE_PROMPT = r"(inputs?\W+tokens|prompt)"
_LIMIT = r"max(imum)?.?((completion|output|new).?)?tokens"
_SCHEMA = r"(schema|parameters|function.?declarations)"
_NOT_TAKEN = r"(not (be )?(support|permit|allow|a valid)|unsupported|unknown|unrecogni[sz]ed|invalid|unexpected)"

_NO_ROOM = Kind(_ANY_WORDS, limits.within_room, lasts=False)
_FULL_CONTEXT_KINDS = (_NO_ROOM,)

KINDS = (
    # Only in a stream. Qwen words this as a refusal of thinking, so it comes before that.
    Kind(
        r"^(?!.*(stream_options|timed? ?out|only supports? non)).*("
        r"only (support|available|work)\w* (in |with |for )?(a )?stream|only streaming|streaming is required"
        r"|non.?stream|\bstream\W{0,3}(must be (set to )?\W?true|is false|true|false)|(enable|must use) (the )?stream)",
        {"fields": {"stream_only": True}},
    ),
    # A token limit
    Kind(r"max_tokens.{0,60}use .?max_completion_tokens", {"fields": {"limit": "max_completion_tokens"}}),
    _NO_ROOM,
    Kind(rf"^(?!.*{_ABOUT_THE_PROMPT}).*{_LIMIT}", limits.within_range),
    Kind(rf"^(?!.* \+ ).*{_LIMIT}", limits.within_range, lasts=False),  # a bound on a sum is not the limit's own
    # A thinking setting, which the refusal's notice code identifies
    Kind(_ANY_WORDS, thinking.rule),
    # A signature
    Kind(
        r"(invalid|corrupt\w*|bad) .{0,12}signature|signature.{0,30}(invalid|not valid)"
        r"|encrypted.content.{0,80}(verif|decrypt)|decrypt.{0,40}encrypted.content|thinking.{0,60}cannot be modified"
        r"|(invalid .data. in|unknown variant) .redacted_thinking|encrypted.content.{0,40}not match"
        r"|item with id .rs_.{0,80}not found",
        changes.signatures,
    ),
    # A tool's name
    Kind(
        r"(tool|function|input\[)\S*[ ._]name\b.{0,80}(pattern|too long|characters|letter|a-z|at most|max\w* length)"
        r"|invalid (tool|function).name",
        changes.plain_names,
    ),
    # A schema
    Kind(
        r"is not a \W{0,2}regex|(invalid|unsupported) (regex|regular expression)|look.?(around|ahead|behind)"
        rf"|{_SCHEMA}.*(regex|(invalid|unsupported) pattern|pattern must)",
        partial(changes.keywords, ["pattern"]),
    ),
    Kind(
        rf"{_SCHEMA}.*(not a valid format|(unsupported|unknown) (string )?format)",
        partial(changes.keywords, ["format"]),
    ),
    Kind(r"(oneof|anyof|allof).{0,60}(top.level|root)", partial(changes.schema_step, "plain-root")),
    Kind(
        r"(input_schema|parameters)\.type\b.{0,40}(required|object)|schema must be .{0,30}type\W{1,5}object"
        r"|parameters\W? (must be valid json|is required|field required)",
        partial(changes.schema_step, "object-root"),
    ),
    Kind(r"additionalproperties.{0,60}(set to|to be|must be) .?false", partial(changes.schema_step, "closed")),
    Kind(rf"oneof.{{0,20}}{_NOT_TAKEN}|{_NOT_TAKEN}.{{0,20}}oneof", partial(changes.schema_step, "any-of")),
    Kind(
        rf"\$(ref|defs).{{0,30}}{_NOT_TAKEN}|{_NOT_TAKEN}.{{0,30}}\$(ref|defs)|when using \$ref",
        partial(changes.schema_step, "inline-refs"),
    ),
    Kind(  # any keyword that the message names, unless it only demands `additionalProperties: false`
        rf"^(?=.*({_SCHEMA}|tools\.\d|grammar))(?!.*(set to|to be|must be) .?false)"
        r".*(not (support|permit|allow)|unsupported|unimplemented|are supported|unknown (name|field|keyword))",
        changes.named_keywords,
    ),
    # A system message after the start
    Kind(
        r"system (message|prompt|role)s?.{0,40}(beginning|first|start)|only (have )?one system"
        r"|only the first message|roles must alternate|system role (is )?not supported"
        r"|(unknown variant|(unexpected|invalid|unsupported) (message )?role:?) \W{0,2}system\b"
        r"|role \W{0,2}system\W{0,2} is not (supported|allowed)"
        r"|\.role\W.{0,30}(should be|expected|must be) \W{0,2}user\W{0,2} or \W{0,2}assistant",
        {"history": {"one_system": True}},
    ),
    # A block that the provider does not know
    Kind(
        r"unknown variant|input tag|invalid (literal|discriminator)|\.type\b"
        rf"|{_NOT_TAKEN}.{{0,30}}(type|block)|(type|block).{{0,40}}{_NOT_TAKEN}",
        changes.blocks,
    ),
)

FILE_KINDS = (
    Kind(
        r"^(?!.*(format|size|large|pixel|decod|is valid|corrupt))"
        r"(?=.*(image|pdf|document|file|vision|multi.?modal|content|图片))"
        r".*(unknown variant|not (a )?(support|multi.?modal|vision)|unsupported|text.only|only support|no endpoints"
        r"|must be a string|at most 0|content\S*\.type|不支持)",
        changes.no_such_files,
    ),
    Kind(r"image|pdf|document|file.data|图片", changes.newest_files),  # one is damaged or too large
)
"""Refusals of a file. Leaving it out changes the task, so that is only for a client that would keep resending it."""
