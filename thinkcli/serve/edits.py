"""Tell whether a client has edited a reply that it sends back. White space and the types of values count."""

import json
from collections.abc import Sequence

from thinkcli.core.model.messages import Message, Reasoning, Text, ToolCall, only


def same_content(given: Message, original: Message) -> bool:
    """Whether the text and the calls are the original's, and nothing has been added."""
    if given.text != original.text or len(given.calls) != len(original.calls):
        return False
    if _other_parts(given) > _other_parts(original):
        return False
    return all(map(_same_call, given.calls, original.calls))


def same_reasoning(given: Message, blocks: Sequence[Reasoning]) -> bool:
    """Whether the message has the text of these blocks, or none. Clients join and trim blocks in their own ways."""
    text = "".join(part.text for part in only(Reasoning, given.parts))
    if not text.strip():
        return True
    position = 0
    for block in blocks:
        while text[position : position + 1].isspace():
            position += 1
        if not text.startswith(block.text.strip(), position):
            return False
        position += len(block.text.strip())
    return not text[position:].strip()


def _same_call(given: ToolCall, original: ToolCall) -> bool:
    if given.name != original.name:
        return False
    if given.raw_arguments == original.raw_arguments:
        return True
    if given.arguments is None:
        return False
    # They are compared as JSON text, since Python holds 1 equal to True.
    return json.dumps(given.arguments, sort_keys=True) == json.dumps(original.arguments, sort_keys=True)


def _other_parts(message: Message) -> int:
    return sum(not isinstance(part, Text | Reasoning | ToolCall) for part in message.parts)
