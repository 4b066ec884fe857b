"""Fit earlier turns to the model that is about to read them, so that the host accepts the request."""

import re
from collections.abc import Iterable, Iterator
from zlib import crc32

from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Message, Origin, Part, Reasoning, Text, ToolCall, ToolResult, only
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import HistoryRules, Target

NOT_RUN = "The call was interrupted, and has no result."


def origin_of(target: Target, messages: Iterable[Message], fields: Json) -> Origin:
    """What to record beside a reply to these messages."""
    prefix = ""
    if target.rules.history.bound_to_prefix:
        prefix = _digest(jsontext.dumps([[m.text for m in messages if m.role == "system"], fields.get("tools")]))
    return Origin(target.provider, target.model, target.wire, prefix)


def fit(messages: Iterable[Message], reader: Origin, rules: HistoryRules) -> tuple[list[Message], list[Notice]]:
    changes: list[str] = []
    readable = (_readable_by(reader, message, changes) for message in _without_dead_ends(messages, changes))
    fitted = list(_pair_calls(readable, rules.call_ids, changes))
    return fitted, [Notice("history-changed", change) for change in dict.fromkeys(changes)]


def _without_dead_ends(messages: Iterable[Message], changes: list[str]) -> list[Message]:
    """Leave out replies that ended before any answer. A message that only ever drew an error goes with its reply."""
    kept: list[Message] = []
    unanswered = just_dropped = False
    for message in messages:
        if message.finish and not (message.text or _calls(message)):
            if message.finish == "error" and kept and kept[-1].role == "user" and not unanswered:
                kept.pop()
                just_dropped = True
            else:
                unanswered = bool(kept) and kept[-1].role == "user"
            continue
        if unanswered and message.role == "user":  # many chat templates insist that roles alternate
            message = replace(message, parts=(*kept.pop().parts, Text("\n\n"), *message.parts))
        unanswered, just_dropped = False, just_dropped and message.role != "assistant"
        kept.append(message)
    if just_dropped:
        changes.append("The message before this one only drew an error, so it was left out.")
    return kept


def _readable_by(reader: Origin, message: Message, changes: list[str]) -> Message:
    if message.role != "assistant":
        return message
    parts: list[Part] = []
    for part in message.parts:
        if isinstance(part, ToolResult) or (isinstance(part, ToolCall) and part.delegated):
            continue  # an agent's own work
        if isinstance(part, ToolCall) and not isinstance(part.arguments, dict):
            changes.append(f"The broken arguments of an earlier call to {part.name} went back as {{}}.")
            part = replace(part, raw_arguments="{}")
        if message.origin not in (None, reader) and isinstance(part, Text | Reasoning | ToolCall):
            if part.native:
                changes.append("Signatures made by another model, or under another prompt or tools, were left out.")
            part = Reasoning(part.text) if isinstance(part, Reasoning) else replace(part, native=None)
        parts.append(part)
    return replace(message, parts=tuple(parts))


def _pair_calls(messages: Iterable[Message], id_pattern: str, changes: list[str]) -> Iterator[Message]:
    """Give each call an id that the host accepts, and a result before the conversation moves on."""
    open_calls: dict[str, list[ToolCall]] = {}  # by the id that their results will quote
    used: set[str] = set()
    strays: list[Message] = []

    def renamed(call: ToolCall) -> ToolCall:
        new_id = call.id
        if new_id in used or not re.fullmatch(id_pattern or ".+", new_id):
            new_id = f"c{_digest(f'{call.id} {len(used)}')}"
        used.add(new_id)
        open_calls.setdefault(call.id, []).append(call := replace(call, id=new_id))
        return call

    def answer(message: Message, result: ToolResult) -> Iterator[Message]:
        if open_calls.get(result.call_id):
            call = open_calls[result.call_id].pop(0)
            yield replace(message, parts=(replace(result, call_id=call.id, name=call.name),))
        else:
            changes.append(f"The result for {result.call_id} follows no such call, so it went as a user message.")
            strays.append(Message("user", (Text(f"Result of tool call {result.call_id}: {result.text}"),)))

    def loose_ends() -> Iterator[Message]:
        for call in (call for calls in open_calls.values() for call in calls):
            changes.append(f"The call to {call.name} had no result, so the model is told that it was interrupted.")
            yield Message("tool", (ToolResult(call.id, call.name, NOT_RUN, failed=True),))
        yield from strays
        open_calls.clear()
        strays.clear()

    for message in messages:
        if message.role == "tool":
            for result in only(ToolResult, message.parts):
                yield from answer(message, result)
        else:
            yield from loose_ends()
            yield replace(message, parts=tuple(renamed(p) if isinstance(p, ToolCall) else p for p in message.parts))
    yield from loose_ends()


def _calls(message: Message) -> list[ToolCall]:
    return [call for call in only(ToolCall, message.parts) if not call.delegated]


def _digest(text: str) -> str:
    return f"{crc32(text.encode()):08x}"
