"""Remove the billing line that Claude Code puts before its system prompt.

The line changes with every request, so it would defeat the provider's prompt cache.
"""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.request import Request
from thinkcli.core.request.context import TranslationContext

_PREFIX = "x-anthropic-billing-header:"


def remove(request: Request, context: TranslationContext) -> Request:
    """Return the request without the line, with a notice if it had one."""
    opening = list(takewhile(lambda message: message.role == "system", request.messages))
    if not any(map(_begins_with_line, opening)):
        return request
    notice = "The client's attribution line was left out, since it changes and so defeats the prompt cache."
    context.notice("history-changed", notice, "system[0]", harmless=True)
    kept = [message for message in without_lines(opening) if message.parts]
    return replace(request, messages=(*kept, *request.messages[len(opening) :]))


def without_lines(messages: Sequence[Message]) -> list[Message]:
    """Return the messages, with the billing line taken out of the system prompt."""
    result = list(messages)
    for position, message in enumerate(takewhile(lambda message: message.role == "system", messages)):
        if _begins_with_line(message):
            result[position] = replace(message, parts=message.parts[1:])
    return result


def _begins_with_line(message: Message) -> bool:
    if message.role != "system" or not message.parts:
        return False
    first = message.parts[0]
    return isinstance(first, Text) and first.text.startswith(_PREFIX) and "\n" not in first.text
