"""Fit the shape of earlier turns to the model that is about to read them, so that the provider accepts the request."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Origin, Part, Reasoning, Text, ToolCall, ToolResult, text_message
from thinkcli.core.model.reply import is_output
from thinkcli.core.model.request import Request
from thinkcli.core.request import pairing, send_back
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.portability import has_stored_state
from thinkcli.core.wires.common.writing import split_system

_NAMES_AN_ERROR = re.compile(r"\W*(tool_use_)?error\b", re.IGNORECASE)


def fit(request: Request, reader: Origin, thinks: bool, context: TranslationContext) -> Request:
    """Repair a request's messages. `reader` is the model that will read them, and `thinks` whether it will think."""
    rules = context.rules.history
    messages = list(request.messages)
    if any(message.finish for message in messages):  # only a stored conversation's replies say how they ended
        messages = [_without_agents_work(message) for message in _without_dead_ends(messages, context)]
    if rules.no_empty:
        messages = list(_without_empty_replies(messages, context))
    messages = send_back.fit(messages, request, reader, thinks, context)
    messages = pairing.pair(messages, context, has_stored_state(request))

    if not context.wire.flags_failed_results:
        messages = [_with_failure_in_words(message) for message in messages]
    if not context.wire.takes_files_in_results:
        messages = list(_with_text_results(messages, context))
    if not _takes_later_system_messages(request, context):
        messages = _with_one_system_prompt(messages, context)
    if rules.reply_after_results:
        messages = list(_with_reply_after_results(messages, context))
    if rules.no_prefill and _ends_with_prefill(messages):
        notice = f"{context.model} refuses a request that ends with the assistant's words, so it is asked to go on."
        context.notice("history-changed", notice, messages[-1].path)
        messages.append(text_message("user", "Continue from exactly where you stopped."))
    if not context.wire.takes_system_alone and not has_stored_state(request) and not any(map(_has_content, messages)):
        notice = f"{context.model} refuses a request with no words from the user, so 'Begin.' was put in."
        context.notice("history-changed", notice, request.path_of("messages"))
        messages.append(text_message("user", "Begin."))
    return replace(request, messages=tuple(messages))


def _has_content(message: Message) -> bool:
    """Whether a message holds more than blank text, and is no system message."""
    if message.role == "system":
        return False
    return any(not isinstance(part, Text) or part.text.strip() for part in message.parts)


def _takes_later_system_messages(request: Request, context: TranslationContext) -> bool:
    if context.rules.history.one_system:
        return False
    if context.wire.later_system_messages == "own clients only":
        return request.wire == context.wire.name
    return context.wire.later_system_messages == "always"


def _without_dead_ends(messages: Iterable[Message], context: TranslationContext) -> list[Message]:
    """Leave out the replies that ended before any answer.

    If the reply was stopped or refused, the user's message goes with it. If it broke off, that message is joined to
    the next one, since many chat templates insist that roles alternate.
    """
    kept: list[Message] = []
    unanswered = False
    change: tuple[str, str] | None = None  # only a change since the last reply is news
    for message in messages:
        if message.finish and not any(map(is_output, message.parts)):
            follows_user = bool(kept) and kept[-1].role == "user"
            if follows_user and not unanswered and message.finish in ("error", "cancelled"):
                why = "only drew an error" if message.finish == "error" else "was stopped before its answer"
                change = (f"The message before this one {why}, so it was left out.", kept.pop().path)
            else:
                unanswered = follows_user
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
            notice = f"{context.model} refuses an assistant message with no content; it was left out."
            context.notice("history-changed", notice, message.path)
        else:
            yield message


def _with_failure_in_words(message: Message) -> Message:
    """Begin a failed tool's result with "Error:", for a wire that has no flag for failure."""
    result = message.parts[0] if message.role == "tool" else None
    if not (isinstance(result, ToolResult) and result.failed) or _NAMES_AN_ERROR.match(result.text):
        return message
    files = [part for part in result.parts if not isinstance(part, Text)]
    return replace(message, parts=(replace(result, parts=(Text(f"Error: {result.text}"), *files)),))


def _with_text_results(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    """Move the images and files of tool results to a user message, for a wire whose results are only text."""
    moved: list[Part] = []
    for message in messages:
        if moved and message.role != "tool":
            yield Message("user", tuple(moved))
            moved = []
        result = message.parts[0] if message.role == "tool" else None
        if isinstance(result, ToolResult) and not result.is_text:
            notice = "A tool's result can only be text on this wire, so its files follow in a user message."
            context.notice("history-changed", notice, message.path, harmless=True)
            moved.append(Text(f"From tool call {result.call_id}:"))
            moved += [part for part in result.parts if not isinstance(part, Text)]
            text = Text(result.text or "The result is in the next user message.")
            message = replace(message, parts=(replace(result, parts=(text,)),))
        yield message
    if moved:
        yield Message("user", tuple(moved))


def _with_one_system_prompt(messages: list[Message], context: TranslationContext) -> list[Message]:
    """Join the opening system messages, and send later ones as the user's, in place, so the prompt stays cached."""
    system, rest = split_system(tuple(messages))
    if len(system) > 1:
        if context.rules.history.one_system:
            notice = f"{context.model} takes one system message, so those at the start were joined."
            context.notice("history-changed", notice, system[1].path, harmless=True)
        system = [replace(system[0], parts=tuple(part for message in system for part in message.parts))]

    fitted = system
    follows_system = False
    for message in rest:
        was_system = message.role == "system"
        if was_system:
            notice = f"{context.model} takes a system message only at the start; a later one went as the user's."
            context.notice("history-changed", notice, message.path, harmless=True)
            message = replace(message, role="user")
        follows_user = bool(fitted) and fitted[-1].role == "user"
        if (was_system or follows_system) and follows_user and message.role == "user":
            fitted[-1] = replace(fitted[-1], parts=fitted[-1].parts + message.parts)
        else:
            fitted.append(message)
        follows_system = was_system
    return fitted


def _with_reply_after_results(messages: Iterable[Message], context: TranslationContext) -> Iterator[Message]:
    previous_role = ""
    for message in messages:
        if previous_role == "tool" and message.role in ("user", "system"):
            notice = f"{context.model} needs a reply between a tool's result and the next message, so 'OK.' was put in."
            context.notice("history-changed", notice, message.path)
            yield text_message("assistant", "OK.")
        previous_role = message.role
        yield message


def _ends_with_prefill(messages: list[Message]) -> bool:
    """Whether the last message is the start of an answer. A turn that hosted tools have paused is not one."""
    if not messages or messages[-1].role != "assistant":
        return False
    return all(isinstance(part, Text | Reasoning) for part in messages[-1].parts)
