"""Summarise a conversation's older turns, so that it fits the model's context again."""

from collections.abc import Iterator, Sequence

from thinkcli.client.step import Show
from thinkcli.conversation import history
from thinkcli.conversation.conversation import Conversation
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import Event, Finish, ReasoningDelta, Started
from thinkcli.core.model.messages import Message, Text, ToolCall, ToolResult
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.usage import Usage, total_usage

_INSTRUCTION = (
    "Summarise the conversation above for yourself, so that you can go on with it from the summary alone. Keep every "
    "fact, name, number, decision, instruction and open question, and any code that is still needed. Write in the "
    "conversation's language, and write only the summary."
)
_SMALLEST_PIECE = 500  # characters
_MAX_REQUESTS = 40


def compact(conversation: Conversation, show: Show) -> int:
    """Summarise all but the last answered turn. Returns how many turns the summary covers."""
    if conversation.agent:
        raise UsageError("An agent keeps its own context.")
    messages = conversation.messages
    earlier = history.latest_summary(messages)
    start = earlier.summarises if earlier else 0
    end = _end_of_older_turns(messages, start)

    summary, usage = _summarise(conversation, earlier.text if earlier else "", _as_text(messages[start:end]), show)
    conversation.messages = [*messages, Message("system", (Text(summary),), usage=usage, summarises=end)]
    conversation.save(show)
    return sum(message.role == "user" for message in messages[:end])


def _end_of_older_turns(messages: Sequence[Message], start: int) -> int:
    """The last answered turn stays whole, unless it is the only one."""
    answers = [at for at in range(start, len(messages)) if history.is_answer(messages[at])]
    if not answers:
        raise UsageError("There is nothing to summarise yet.")
    last_turn = history.last_prompt(messages[: answers[-1]]) or 0
    if answers[0] < last_turn:
        return last_turn
    prompts_after = [at for at in range(answers[-1], len(messages)) if messages[at].role == "user"]
    return prompts_after[0] if prompts_after else len(messages)


def _summarise(conversation: Conversation, summary: str, transcript: str, show: Show) -> tuple[str, Usage]:
    """Ask for a summary. A transcript that is too long goes in halves, each with the summary of what came before."""
    pieces = [transcript]
    replies: list[Reply] = []
    while pieces:
        piece = pieces.pop(0)
        so_far = f"[summary of the earlier part]\n{summary}\n\n" if summary else ""
        reply = conversation.ask_separately(f"{so_far}{piece}\n\n{_INSTRUCTION}", _progress_only(show))
        replies.append(reply)
        too_long = reply.found("context-too-long")
        if too_long and len(piece) > _SMALLEST_PIECE and len(replies) < _MAX_REQUESTS:
            pieces[:0] = [piece[: len(piece) // 2], piece[len(piece) // 2 :]]
        elif reply.ok and reply.answer.strip():
            summary = reply.answer.strip()
        else:
            raise UsageError(
                f"The summary failed, so nothing has changed: {reply.error or f'it ended with {reply.finish}'}"
            )
    return summary, total_usage(reply.usage for reply in replies)


def _progress_only(show: Show) -> Show:
    """Show that a summary is being made, and not its text."""

    def filtered(event: Event) -> None:
        if isinstance(event, Started):
            show(Started("summarising"))
        elif isinstance(event, ReasoningDelta) or (isinstance(event, Finish) and event.reply.finish == "cancelled"):
            show(event)

    return filtered


def _as_text(messages: Sequence[Message]) -> str:
    spoken = [message for message in messages if message.role != "system"]
    return "\n\n".join(f"[{message.role}]\n{text}" for message in spoken for text in _texts(message))


def _texts(message: Message) -> Iterator[str]:
    if message.text:
        yield message.text
    for part in message.parts:
        if isinstance(part, ToolCall):
            yield f"Called {part.name} {part.raw_arguments}"
        elif isinstance(part, ToolResult):
            yield part.text
