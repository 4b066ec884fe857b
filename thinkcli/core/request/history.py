"""Fit the shape of earlier turns to the model that is about to read them, so that the provider accepts the request."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Origin, Part, Reasoning, Text, ToolCall, ToolResult, text_message
from thinkcli.core.model.reply import is_output
from thinkcli.core.model.request import Request
from thinkcli.core.request import pairing, send_back
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.portability import STORED_STATE
from thinkcli.core.wires.common.writing import split_system

_NAMES_AN_ERROR = re.compile(r"\W*(tool_use_)?error\b", re.IGNORECASE)


def fit(request: Request, reader: Origin, thinks: bool, context: TranslationContext) -> Request:
    rules = context.rules.history
    messages = [_without_agents_work(message) for message in _without_dead_ends(request.messages, context)]
    if rules.no_empty:
        messages = list(_without_empty_replies(messages, context))
    messages = send_back.fit(messages, request, reader, thinks, context)
    messages = pairing.pair(messages, context, any(name in request.extra for name in STORED_STATE))

    if not context.wire.flags_failed_results:
        messages = [_with_failure_in_words(message) for message in messages]
    if not context.wire.takes_files_in_results:
        messages = list(_with_text_results(messages, context))
    if not _takes_later_system_messages(request, context):
        messages = _with_one_system_prompt(messages, context)
    if rules.reply_after_results:
        messages = list(_with_reply_after_results(messages, context))
    if rules.no_prefill and _ends_with_prefill(messages):
        said = f"{context.model} refuses a request that ends with the assistant's words, so it is asked to go on."
        context.notice("history-changed", said, messages[-1].path)
        messages.append(text_message("user", "Continue from exactly where you stopped."))
    return replace(request, messages=tuple(messages))


def _takes_later_system_messages(request: Request, context: TranslationContext) -> bool:
    if context.rules.history.one_system:
        return False
    if context.wire.later_system_messages == "own clients only":
        return request.wire == context.wire.name
    return context.wire.later_system_messages == "always"


def _without_dead_ends(messages: Iterable[Message], context: TranslationContext) -> list[Message]:
    """Leave out replies that ended before any answer, and decide what becomes of the message that drew each.

    One that was stopped or refused goes with its reply. One whose reply broke off is joined to the next, since many
    chat templates insist that roles alternate.
    """
    kept: list[Message] = []
    unanswered = False
    change: tuple[str, str] | None = None  # only a change since the last reply is news
    for message in messages:
        if message.finish and not any(map(is_output, message.parts)):
            asked = bool(kept) and kept[-1].role == "user"
            if asked and not unanswered and message.finish in ("error", "cancelled"):
                why = "only drew an error" if message.finish == "error" else "was stopped before its answer"
                change = (f"The message before this one {why}, so it was left out.", kept.pop().path)
            else:
                unanswered = asked
            continue
        if unanswered and message.role == "user":
            earlier = kept.pop()
            message = replace(message, parts=(*earlier.parts, *message.parts))
            change = ("The message before this one got no answer, so it goes again with this one.", earlier.path)
        unanswered = False
        if message.role == "assistant":
            change = None
        kept.append(message)
    if change:
        context.notice("history-changed", *change)
    return kept


def _without_agents_work(message: Message) -> Message:
    """Leave out the calls that an agent ran by itself, and their results."""
    if not any(isinstance(part, ToolCall) and part.delegated for part in message.parts):
        return message
    return replace(message, parts=tuple(part for part in message.parts if not isinstance(part, ToolCall | ToolResult)))


def _without_empty_replies(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    for message in messages:
        if message.role == "assistant" and not any(map(is_output, message.parts)):
            said = f"{context.model} refuses an assistant message with no content; it was left out."
            context.notice("history-changed", said, message.path)
        else:
            yield message


def _with_failure_in_words(message: Message) -> Message:
    """OpenAI's wires have no flag for a failed tool, so the text itself has to say so."""
    result = message.parts[0] if message.role == "tool" else None
    if not (isinstance(result, ToolResult) and result.failed) or _NAMES_AN_ERROR.match(result.text):
        return message
    files = [part for part in result.parts if not isinstance(part, Text)]
    return replace(message, parts=(replace(result, parts=(Text(f"Error: {result.text}"), *files)),))


def _with_text_results(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    """On Chat Completions a result is only text, so its images and files follow in a user's message."""
    moved: list[Part] = []
    for message in messages:
        if moved and message.role != "tool":
            yield Message("user", tuple(moved))
            moved = []
        result = message.parts[0] if message.role == "tool" else None
        if isinstance(result, ToolResult) and not all(isinstance(part, Text) for part in result.parts):
            said = "A tool's result can only be text on this wire, so its files follow in a user message."
            context.notice("history-changed", said, message.path)
            moved.append(Text(f"From tool call {result.call_id}:"))
            moved += [part for part in result.parts if not isinstance(part, Text)]
            text = Text(result.text or "The result is in the next user message.")
            message = replace(message, parts=(replace(result, parts=(text,)),))
        yield message
    if moved:
        yield Message("user", tuple(moved))


def _with_one_system_prompt(messages: list[Message], context: TranslationContext) -> list[Message]:
    """A later system message keeps its place as the user's, so that the prompt before it can stay cached."""
    system, rest = split_system(tuple(messages))
    if len(system) > 1:
        if context.rules.history.one_system:
            said = f"{context.model} takes one system message, so those at the start were joined."
            context.notice("history-changed", said, system[1].path)
        system = [replace(system[0], parts=tuple(part for message in system for part in message.parts))]

    fitted = system
    moved = False
    for message in rest:
        was_system = message.role == "system"
        if was_system:
            said = f"{context.model} takes a system message only at the start; a later one went as the user's."
            context.notice("history-changed", said, message.path)
            message = replace(message, role="user")
        if (was_system or moved) and message.role == "user" and fitted and fitted[-1].role == "user":
            fitted[-1] = replace(fitted[-1], parts=fitted[-1].parts + message.parts)
        else:
            fitted.append(message)
        moved = was_system
    return fitted


def _with_reply_after_results(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    previous_role = ""
    for message in messages:
        if previous_role == "tool" and message.role in ("user", "system"):
            said = f"{context.model} needs a reply between a tool's result and the next message, so 'OK.' was put in."
            context.notice("history-changed", said, message.path)
            yield text_message("assistant", "OK.")
        previous_role = message.role
        yield message


def _ends_with_prefill(messages: list[Message]) -> bool:
    """A turn that hosted tools paused does end with the assistant's message."""
    last = messages[-1] if messages else None
    return bool(last and last.role == "assistant" and all(isinstance(part, Text | Reasoning) for part in last.parts))
