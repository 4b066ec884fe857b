"""Apply the rules that work around a refused signature, block, schema keyword or unstreamed request."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.model.messages import Message, Part, Reasoning, Text, ToolResult, WireOnly
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.request import schemas, send_back
from thinkcli.core.request.context import TranslationContext


def fit(request: Request, context: TranslationContext) -> Request:
    """Change what the target's rules list as refused. Most targets list nothing."""
    rules = context.rules
    if rules.fields.stream_only and request.stream is False:
        context.notice("field-respelled", f"{context.model} answers only in a stream; one is asked for.", "stream")
        request = replace(request, stream=True)
    if rules.history.refused_signatures:
        request = replace(request, messages=tuple(_without_refused_signatures(request.messages, context)))
    if rules.history.refused_blocks:
        request = replace(request, messages=tuple(_with_blocks_as_text(request.messages, context)))
    if rules.tools.refused_keywords:
        request = replace(request, tools=tuple(_without_keywords(tool, context) for tool in request.tools))
    return request


def signatures_in(message: Message) -> Iterator[str]:
    """Yield every signature and encrypted block of a message."""
    for part in message.parts:
        if part.opaque:
            yield from part.opaque.signatures


def can_be_text(block: WireOnly) -> bool:
    """Whether a model can read the block just as well in text form, which is not so for media or a directive."""
    return bool(block.text) or block.kind == "other"


def _without_refused_signatures(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    refused = set(context.rules.history.refused_signatures)
    for message in messages:
        if refused.isdisjoint(map(send_back.digest, signatures_in(message))):
            yield message
            continue
        context.notice("history-changed", f"Signatures that {context.model} has refused were left out.", message.path)
        # With no origin, the message is checked for missing reasoning as any caller's message is.
        yield replace(message, parts=tuple(map(_unsigned, message.parts)), origin=None)


def _unsigned(part: Part) -> Part:
    """Remove all opaque data, since OpenAI refuses a call's item id without the reasoning item before it."""
    if isinstance(part, Reasoning):
        return Reasoning(part.text)
    return replace(part, opaque=None)


def _with_blocks_as_text(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    for message in messages:
        parts: list[Part] = []
        for part in message.parts:
            if isinstance(part, ToolResult):
                content = [
                    _block_or_text(inner, message.path, context) if isinstance(inner, WireOnly) else inner
                    for inner in part.parts
                ]
                part = replace(part, parts=tuple(content))
            elif isinstance(part, WireOnly):
                part = _block_or_text(part, message.path, context)
            parts.append(part)
        yield replace(message, parts=tuple(parts))


def _block_or_text(block: WireOnly, path: str, context: TranslationContext) -> WireOnly | Text:
    if block.data.get("type") not in context.rules.history.refused_blocks or not can_be_text(block):
        return block
    context.notice("history-changed", f"{context.model} takes no {block.data['type']} block; it went as text.", path)
    return Text(block.text or jsontext.dumps(block.data), cache=block.cache)


def _without_keywords(tool: Tool | HostedTool, context: TranslationContext) -> Tool | HostedTool:
    if not isinstance(tool, Tool) or not tool.parameters:
        return tool
    schema, reason = schemas.without_keywords(tool.parameters, context.rules.tools.refused_keywords)
    if not reason:
        return tool
    context.notice("schema-reduced", f"{context.model} {reason}, so the schema of {tool.name} was changed.", tool.path)
    return replace(tool, parameters=schema)
