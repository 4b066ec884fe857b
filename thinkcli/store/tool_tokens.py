"""Keep the tokens of hosted tools, which a message can define, out of what is stored."""

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Opaque, Part, WireOnly, directive_in
from thinkcli.core.secrets import Redactor, without_masked


def without_tool_tokens(message: Message) -> Message:
    """Return the message without the secrets of any tool definitions in it."""
    if not any(map(directive_in, message.parts)):
        return message
    return replace(message, parts=tuple(map(_without_tokens, message.parts)))


def _without_tokens(part: Part) -> Part:
    directive = directive_in(part)
    if directive is None:
        return part
    data = without_masked(directive, Redactor().tools(directive), set())
    if isinstance(part, WireOnly):
        return replace(part, data=data)
    assert part.opaque
    return replace(part, opaque=Opaque(part.opaque.wire, data))
