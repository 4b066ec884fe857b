"""Decide which earlier reasoning goes back. A signature only ever goes to the model that made it."""

import re
from collections.abc import Iterable
from zlib import crc32

from msgspec.structs import replace

from thinkcli.core import jsontext, wires
from thinkcli.core.model.messages import INLINE, Message, Origin, Part, Reasoning, Text, WireOnly, only
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.wires.common.writing import split_system


def origin_of(target: Target, request: Request) -> Origin:
    """The origin to record with a reply to this request, which decides who may be sent its signatures."""
    prefix = prefix_digest(request) if target.rules.history.bound_to_prefix else ""
    return Origin(target.provider, target.model, target.wire, prefix)


def prefix_digest(request: Request) -> str:
    """Hash the system prompt and the tools, to which some providers bind their signatures."""
    from thinkcli.core.wires.chat.write_request import write_tool

    system, _ = split_system(request.messages)
    return digest([[message.text for message in system], [write_tool(tool) for tool in request.tools] or None])


def digest(value: object) -> str:
    return f"{crc32(jsontext.dumps(value).encode()):08x}"


def fit(
    messages: Iterable[Message], request: Request, reader: Origin, thinks: bool, context: TranslationContext
) -> list[Message]:
    """Remove the signatures that `reader`, the model about to read the messages, did not make, and check the rest."""
    fitted = []
    for message in messages:
        if message.role == "assistant":
            if message.origin is None:
                message = _with_tags_read(message, context)
                _check_given_reasoning(message, request, context)
            elif not _same_reader(message.origin, reader):
                message = _unsigned(message, context)
        fitted.append(message)
    if thinks and context.rules.history.required:
        _check_nothing_is_missing(fitted, request, context)
    return fitted


def needs_signature(target: Target) -> bool:
    """Whether a tool loop can only go on thinking with the signed reasoning of its first step."""
    return wires.named(target.wire).needs_signed_reasoning and not target.rules.history.unsigned


def without_reasoning(message: Message) -> Message:
    return replace(message, parts=tuple(part for part in message.parts if not isinstance(part, Reasoning)))


def _same_reader(maker: Origin, reader: Origin) -> bool:
    return maker == reader or maker == replace(reader, prefix="")


def _unsigned(message: Message, context: TranslationContext) -> Message:
    """The message without its signatures, and without the parts that only its own model can read."""
    parts: list[Part] = []
    for part in message.parts:
        if part.opaque or isinstance(part, WireOnly):
            notice = "Signatures made by another model, or under another prompt or tools, were left out."
            context.notice("history-changed", notice, message.path)
        if isinstance(part, Reasoning):
            parts.append(Reasoning(part.text))
        elif not isinstance(part, WireOnly):
            parts.append(replace(part, opaque=None))
    # With no origin, the message is checked for the signed reasoning that this wire needs, as any caller's is.
    return replace(message, parts=tuple(parts), origin=None if needs_signature(context.target) else message.origin)


def _with_tags_read(message: Message, context: TranslationContext) -> Message:
    """Move a `<think>` block out of the text, where the provider takes reasoning in a place of its own."""
    first = message.parts[0] if message.parts else None
    if not isinstance(first, Text) or "</think>" not in first.text:
        return message
    found = re.match(r"\s*<think>(.*?)</think>\s*", first.text, re.DOTALL)
    rules = context.rules.history
    if not found or {"inline", "tags"} & set(rules.send):
        return message
    thought = Reasoning(found[1].strip(), INLINE)
    if not context.wire.takes_reasoning(thought, rules):
        return message
    notice = (
        f"{message.path} has its reasoning inline, in <think> tags; {context.model} reads it from {_place(context)}."
    )
    context.notice("reasoning-respelled", notice, f"{message.path}.content")
    return replace(message, parts=(thought, replace(first, text=first.text[found.end() :]), *message.parts[1:]))


def _check_given_reasoning(message: Message, request: Request, context: TranslationContext) -> None:
    """Give notice of reasoning in a caller's message that is dropped, or sent in another field."""
    rules = context.rules.history
    for part in only(Reasoning, message.parts):
        in_field = part.source in wires.named(request.wire).reasoning_fields
        path = f"{message.path}.{part.source}" if in_field else message.path
        if not (part.text or part.opaque):
            continue
        if not context.wire.takes_reasoning(part, rules):
            notice = f"{context.model} takes no earlier reasoning of this kind; it was left out."
            context.notice("reasoning-dropped", notice, path)
        elif part.opaque and part.opaque.wire != context.wire.name and part.opaque.signatures:
            notice = f"A signature from the {part.opaque.wire} wire cannot be sent here; only the reasoning's text is."
            context.notice("reasoning-dropped", notice, path)
        elif in_field and part.text and _reads_another_field(part.source, context):
            notice = (
                f"{message.path} has its reasoning in {part.source}; {context.model} reads it from {_place(context)}."
            )
            context.notice("reasoning-respelled", notice, path)


def _reads_another_field(field: str, context: TranslationContext) -> bool:
    return field in context.wire.reasoning_fields and {field, "as-received"}.isdisjoint(context.rules.history.send)


def _check_nothing_is_missing(messages: list[Message], request: Request, context: TranslationContext) -> None:
    """Give notice of each reply that lacks reasoning which the provider requires."""
    pads = context.rules.history.pad
    for message in _replies_checked(messages, pads):
        needs_reasoning = message.calls or (pads and request.tools)
        if needs_reasoning and not message.origin and not _has_reasoning(message, context):
            _report_missing(message, context)


def _replies_checked(messages: list[Message], pads: bool) -> list[Message]:
    """Providers that need padding check every earlier reply. Others check the first step of the current turn."""
    if pads:
        return [message for message in messages if message.role == "assistant"]
    turn_start = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
    return [message for message in messages[turn_start:] if message.role == "assistant"][:1]


def _report_missing(message: Message, context: TranslationContext) -> None:
    place = _place(context)
    has = "has tool calls but no" if message.calls else "has no"
    if context.rules.history.pad:
        effect = "answers 400 without it. An empty one gets past that."
    else:
        effect = "wants it back. It may answer 400, or forget its plan."
    path = f"{message.path}.{place}" if place in context.wire.reasoning_fields else message.path
    context.notice("reasoning-missing", f"{message.path} {has} {place}; {context.target.provider} {effect}", path)


def _has_reasoning(message: Message, context: TranslationContext) -> bool:
    if needs_signature(context.target):
        return any(context.wire.takes_reasoning(part, context.rules.history) for part in only(Reasoning, message.parts))
    signed_call = any(call.opaque and call.opaque.signatures for call in message.calls)
    return signed_call or bool(only(Reasoning, message.parts)) or "</think>" in message.text


def _place(context: TranslationContext) -> str:
    """The name of the field or block from which this provider reads earlier reasoning."""
    forms = context.rules.history.send
    return forms[0] if forms and context.wire.reasoning_fields else context.wire.reasoning_place
