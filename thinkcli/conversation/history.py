"""Choose which of a conversation's messages the model is sent.

The store keeps every message. A summary is a message too, which stands in for the first so many of them.
"""

from collections.abc import Sequence

from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.reply import is_output


def context(messages: Sequence[Message], system: str | None) -> tuple[Message, ...]:
    """The system prompt with the latest summary, and the messages that the summary does not cover."""
    prompts = [Text(system)] if system else []
    summary = latest_summary(messages)
    if summary:
        prompts += [Text(message.text) for message in messages[: summary.summarises] if _is_prompt(message)]
        prompts.append(Text(f"A summary of the conversation so far:\n\n{summary.text}"))
        messages = [message for message in messages[summary.summarises :] if not message.summarises]
    if not prompts:
        return tuple(messages)
    return (Message("system", tuple(prompts)), *messages)


def latest_summary(messages: Sequence[Message]) -> Message | None:
    return next((message for message in reversed(messages) if message.summarises), None)


def last_prompt(messages: Sequence[Message]) -> int | None:
    """The position of the last user message."""
    return next((at for at in reversed(range(len(messages))) if messages[at].role == "user"), None)


def cut_at(messages: Sequence[Message], end: int) -> list[Message]:
    """The messages before `end`, and any later summary that covers only those."""
    return [*messages[:end], *(message for message in messages[end:] if 0 < message.summarises <= end)]


def is_answer(message: Message) -> bool:
    """Whether a message is a reply with more in it than reasoning."""
    return message.role == "assistant" and any(map(is_output, message.parts))


def _is_prompt(message: Message) -> bool:
    return message.role == "system" and not message.summarises
