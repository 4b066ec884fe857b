"""Divide a request's messages into steps, of which any can be left out without making the rest invalid.

This works on the JSON of any wire, because a refused request may be one that cannot be read.
"""

from typing import Any

from thinkcli.core.jsontext import Json, as_list, as_object, as_text

NEUTRAL_TEXT = "Say hi in json."
"""It draws a short reply, and has the word that JSON mode demands of a prompt."""

_CONVERSATION_FIELDS = ("messages", "input", "contents")


def conversation_field(body: Json) -> str | None:
    return next((name for name in _CONVERSATION_FIELDS if isinstance(body.get(name), list)), None)


def steps_in(messages: list[Any]) -> list[list[int]]:
    """Group the indices of the messages. A turn with tool calls stays with its results."""
    steps: list[list[int]] = []
    for index, message in enumerate(messages):
        if steps and _belongs_to(messages[index - 1], message):
            steps[-1].append(index)
        else:
            steps.append([index])
    return steps


def is_call_or_result(part: Any) -> bool:
    part = as_object(part)
    return as_text(part.get("type")).endswith("tool_use") or "functionCall" in part or _is_result(part)


def with_gaps_closed(kept: dict[int, Any], count: int, field: str) -> list[Any]:
    """List the messages that are left of `count`, with a neutral turn where a gap breaks the order of roles."""
    messages = []
    last_role = "assistant"  # so that the conversation begins with the user
    last_index = -1
    has_gap = False
    for index, message in kept.items():
        role = _role(message)
        has_gap = has_gap or index != last_index + 1
        last_index = index
        if role in ("user", "assistant"):
            if has_gap and role == last_role:
                messages.append(_neutral_message("assistant" if role == "user" else "user", field))
            has_gap = False
        if role in ("user", "assistant", "tool"):
            last_role = role
        messages.append(message)
    if (has_gap or last_index != count - 1) and last_role == "assistant":
        messages.append(_neutral_message("user", field))
    return messages


def _belongs_to(previous: Any, message: Any) -> bool:
    """Whether a message is a tool's result, or one more item of a turn that the Responses wire has split up."""
    if _role(message) == "tool":
        return True
    both_have_roles = "role" in as_object(previous) and "role" in as_object(message)
    return _role(previous) == _role(message) == "assistant" and not both_have_roles


def _role(message: Any) -> str:
    """A message's role, which is `tool` for results on any wire."""
    message = as_object(message)
    parts = as_list(message.get("content") or message.get("parts"))
    if message.get("role") == "function" or as_text(message.get("type")).endswith("_output"):
        return "tool"
    if message.get("role") == "user" and any(map(_is_result, parts)):
        return "tool"
    role = as_text(message.get("role")) or ("user" if "parts" in message else "assistant")
    return "assistant" if role == "model" else role


def _is_result(part: Any) -> bool:
    part = as_object(part)
    return as_text(part.get("type")).endswith("tool_result") or "functionResponse" in part


def _neutral_message(role: str, field: str) -> Json:
    if field == "contents":
        return {"role": "model" if role == "assistant" else role, "parts": [{"text": NEUTRAL_TEXT}]}
    return {"role": role, "content": NEUTRAL_TEXT}
