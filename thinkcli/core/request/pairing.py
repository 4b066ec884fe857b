"""Pair tool calls with their results.

Afterwards every call has an id that the provider accepts and no other call has, arguments that are an object, and
exactly one result, which follows its message directly.
"""

import re
from collections import deque
from collections.abc import Iterable
from zlib import crc32

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Text, ToolCall, ToolResult, WireOnly, result_message
from thinkcli.core.request import surrogates
from thinkcli.core.request.context import TranslationContext

NOT_RUN = "Error: the call was interrupted, and has no result."
STILL_RUNNING = "The call is still running. Its result will come in a later message."


def pair(messages: Iterable[Message], context: TranslationContext, calls_are_stored: bool) -> list[Message]:
    """Pair each call with its result.

    With `calls_are_stored`, the provider holds earlier turns, so a result may answer a call that is not here.
    """
    pairing = _Pairing(context, calls_are_stored)
    for message in messages:
        pairing.add(message)
    pairing.end_step()
    return pairing.messages


class _Pairing:
    """Takes messages in order, and keeps track of the calls that still wait for a result."""

    def __init__(self, context: TranslationContext, calls_are_stored: bool) -> None:
        self._context = context
        self._calls_are_stored = calls_are_stored
        rules = context.rules.history
        self._accepted_id = re.compile(r"functions\..+:\d+" if rules.numbered_call_ids else rules.call_ids or ".+")
        self._used_ids: set[str] = set()
        self._open: dict[str, deque[ToolCall]] = {}  # by the id that their results will quote
        self._other_calls: set[str] = set()  # calls of a kind that only their own wire has
        self._step_path = ""
        self._deferred: list[Message] = []  # what stands between a call and its result
        self.messages: list[Message] = []

    def add(self, message: Message) -> None:
        if message.role == "tool":
            for part in message.parts:
                if type(part) is ToolResult:
                    self._add_result(message, part)
        elif message.role == "assistant":
            self._add_reply(message)
        elif self._open:
            self._deferred.append(message)
        else:
            self.end_step()
            self.messages.append(message)

    def end_step(self) -> None:
        """Close each call that still waits for a result, and then add the messages that were held back."""
        for calls in self._open.values():
            for call in calls:
                self._leave_unanswered(call)
        self._open.clear()
        if self._deferred:
            self.messages += self._deferred
            self._deferred.clear()

    def _leave_unanswered(self, call: ToolCall) -> None:
        if call.data_for(self._context.wire.name).get("async"):  # this wire lets the result come later
            self._other_calls.add(call.id)
            return
        if call.opaque and call.opaque.data.get("async"):
            state = "is still running"
            self.messages.append(result_message(call, STILL_RUNNING))
        else:
            state = "was interrupted"
            self.messages.append(result_message(call, NOT_RUN, failed=True))
        notice = f"The call to {call.name} had no result, so the model is told that it {state}."
        self._context.notice("history-changed", notice, self._step_path)

    def _add_reply(self, message: Message) -> None:
        # Some clients write each of a step's parallel calls as a message of its own.
        goes_on = self._follows_open_calls() and bool(message.calls)
        if not goes_on:
            self.end_step()
            self._step_path = message.path
        parts = []
        for part in message.parts:
            if type(part) is ToolCall:
                part = self._call(part, message)
            elif type(part) is WireOnly:
                self._other_calls.add(str(part.data.get("call_id")))
            parts.append(part)
        message = replace(message, parts=tuple(parts))
        if goes_on:
            self._context.notice("history-changed", "Parallel calls were joined into one message.", message.path)
            self.messages[-1] = replace(self.messages[-1], parts=self.messages[-1].parts + message.parts)
        else:
            self.messages.append(message)

    def _follows_open_calls(self) -> bool:
        if not self._open or self._deferred:
            return False
        return self.messages[-1].role == "assistant"

    def _call(self, call: ToolCall, message: Message) -> ToolCall:
        if not isinstance(call.arguments, dict):
            notice = f"The broken arguments of an earlier call to {call.name} went back as {{}}."
            self._context.notice("history-changed", notice, message.path)
            call = replace(call, raw_arguments="{}")
        call = surrogates.replace_in_arguments(call, message.path, self._context)
        fitted = replace(call, id=self._id_for(call, message))
        self._used_ids.add(fitted.id)
        self._open.setdefault(call.id, deque()).append(fitted)
        return fitted

    def _id_for(self, call: ToolCall, message: Message) -> str:
        """The call's own id if the provider accepts it and it is still free, or else a new one."""
        rules = self._context.rules.history
        number = len(self._used_ids)
        accepted = self._accepted_id.fullmatch(call.id)
        if accepted and call.id not in self._used_ids:
            return call.id
        if call.id and not (accepted and message.origin):
            notice = f"Call ids that {self._context.model} would refuse, or that repeat, were replaced."
            self._context.notice("name-changed", notice, message.path, harmless=True)
        if not rules.numbered_call_ids:
            return f"c{crc32(f'{call.id} {number}'.encode(errors='replace')):08x}"
        while f"functions.{call.name}:{number}" in self._used_ids:
            number += 1
        return f"functions.{call.name}:{number}"

    def _add_result(self, message: Message, result: ToolResult) -> None:
        call = self._take_call(result)
        if call:
            if self._deferred:
                notice = "A message between a call and its result was moved after the result."
                self._context.notice("history-changed", notice, self._deferred[0].path)
            self.messages.append(replace(message, parts=(replace(result, call_id=call.id, name=call.name),)))
        elif self._calls_are_stored or result.call_id in self._other_calls:
            self.messages.append(replace(message, parts=(result,)))
        else:
            notice = f"The result for {result.call_id} follows no such call, so it went as a user message."
            self._context.notice("history-changed", notice, message.path)
            parts = (Text(f"Result of tool call {result.call_id}:\n"), *result.parts)
            self._deferred.append(Message("user", parts, path=message.path))

    def _take_call(self, result: ToolResult) -> ToolCall | None:
        """Find the waiting call that a result answers. Without ids, as on Gemini's wire, it is found by its name."""
        quoted = result.call_id
        if quoted not in self._open:
            if quoted and "" not in self._open:
                return None
            quoted = "" if quoted else next(iter(self._open), "")
        calls = self._open.get(quoted)
        if not calls:
            return None
        call = calls[0]
        if result.name and len(calls) > 1:
            call = next((waiting for waiting in calls if waiting.name == result.name), call)
        calls.remove(call)
        if not calls:
            del self._open[quoted]
        return call
