"""Convert messages of format 1, as found in older stored conversations and under the `thinkcli` key of scripts."""

from typing import Any

from thinkcli.core.jsontext import Json, as_list, as_object


def upgrade_message(stored: Json) -> Json:
    """Return a stored message in the current format. One that is already current comes back unchanged."""
    wire = as_object(stored.get("origin")).get("wire", "openai-chat")
    message = dict(stored)
    message["parts"] = [_upgrade_part(as_object(part), wire) for part in as_list(stored.get("parts"))]
    extra = message.pop("extra", None)
    if extra:
        message["opaque"] = {"wire": "openai-chat", "data": extra}
    return message


def _upgrade_part(stored: Json, wire: Any) -> Json:
    part = dict(stored)
    if part.get("type") == "verbatim":
        content = as_object(part.get("content"))
        name = str(content.get("type"))
        return {"type": "wire_only", "wire": "openai-chat", "name": name, "data": content, "essential": True}
    if part.get("type") == "tool_result" and "text" in part:
        part["parts"] = [{"type": "text", "text": part.pop("text")}]

    native = dict(as_object(part.pop("native", None)))
    if "cache_control" in native:
        part["cache"] = native.pop("cache_control")
    if native.get("type") in ("thinking", "redacted_thinking"):
        wire = "anthropic"  # such a block could also stand in a Chat Completions request
    if native:
        part["opaque"] = {"wire": wire, "data": native}
    return part
