"""Add cache markers for a model that caches nothing without them, where the request has none of its own."""

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Text, ToolResult
from thinkcli.core.model.request import Request, Tool
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.portability import keeps_cache_markers

_MARKER = {"type": "ephemeral"}


def fit(request: Request, context: TranslationContext) -> Request:
    """Mark the end of the system prompt, of the last request and of this one, so that the next finds its cache."""
    is_wanted = request.wants_cache and context.rules.needs_cache_markers and keeps_cache_markers(request, context)
    if not is_wanted or _has_markers(request):
        return request
    roles = [message.role for message in request.messages]
    system_end = next((position for position, role in enumerate(roles) if role != "system"), len(roles)) - 1
    last_reply = max((position for position, role in enumerate(roles) if role == "assistant"), default=0)
    messages = list(request.messages)
    for position in {system_end, last_reply - 1, len(messages) - 1} - {-1}:
        messages[position] = _marked(messages[position])
    return replace(request, messages=tuple(messages))


def _has_markers(request: Request) -> bool:
    if "cache_control" in request.extra or any(isinstance(tool, Tool) and tool.cache for tool in request.tools):
        return True
    for message in request.messages:
        for part in message.parts:
            if part.cache or (isinstance(part, ToolResult) and any(inner.cache for inner in part.parts)):
                return True
    return False


def _marked(message: Message) -> Message:
    """Mark the last part that can hold a marker, which blank text cannot."""
    parts = list(message.parts)
    for position, part in reversed(list(enumerate(parts))):
        if isinstance(part, ToolResult) or (isinstance(part, Text) and part.text.strip()):
            parts[position] = replace(part, cache=_MARKER)
            break
    return replace(message, parts=tuple(parts))
