"""Read the input items of a Responses request that only OpenAI understands, such as a change of tools."""

from typing import Any

from msgspec.structs import replace

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.request import Resolved, ToolChoice, functions_in
from thinkcli.core.validate import convert
from thinkcli.core.wires.common import reading
from thinkcli.core.wires.common.reading import Node
from thinkcli.core.wires.common.tool_set import ToolSet
from thinkcli.core.wires.responses.read_tools import read_tool

_SETTING_ITEMS = ("additional_tools", "tool_search_output", "configuration_update")
_CIPHERTEXT_START = "gAAAAA"


def resolve(body: Node, declared: list[Node], items: list[Any], tool_choice: ToolChoice | None) -> Resolved | None:
    """Apply the items that change the request's settings, in order. Return None if nothing changes."""
    tool_set = ToolSet(read_tool, declared)
    settings: Json = {}
    for position, fields in enumerate(items):
        if not isinstance(fields, dict) or fields.get("type") not in _SETTING_ITEMS:
            continue
        item = Node(fields, f"input[{position}]")
        if fields["type"] == "configuration_update":
            _update_tools(tool_set, item.child("tools"))
            settings |= _read_settings(item)
        else:
            tool_set.add(item.children("tools"))
    tool_set.limit_to(body.peek("tool_choice"))

    resolved = tool_set.resolved(tool_choice)
    if resolved is None:
        return None
    return replace(resolved, **settings)


def _read_settings(update: Node) -> Json:
    """Read the effort and the output format of a `configuration_update`, as fields of `Resolved`."""
    settings: Json = {}
    effort = update.child("reasoning").take("effort", str)
    if effort == "none":
        effort = "off"
    if effort:
        settings["intent"] = convert({"effort": effort}, Intent, update.at("reasoning"))
    if update.peek("text") is not None:
        settings["changes_output"] = True
        settings["output"] = reading.read_output(update.child("text"), "format")
    return settings


def _update_tools(tool_set: ToolSet, update: Node) -> None:
    """Apply an update's `replace`, `remove` and `add` lists. An entry defines a tool or refers to an earlier one."""
    if update.peek("replace") is not None:
        tool_set.remove_all()
    for reference in update.children("remove"):
        tool_set.remove(reference.raw)
    entries = [*update.children("replace"), *update.children("add")]
    tool_set.add(entry for entry in entries if entry.peek("reference") is None)
    for entry in entries:
        if entry.peek("reference") is not None:
            tool_set.enable(entry.peek("reference"))


def found_tools(item: Node) -> str:
    """Describe the result of a tool search, for a model that called the search as a plain function."""
    names = [function.name for function in functions_in(map(read_tool, item.children("tools")))]
    return f"These tools can now be called: {', '.join(names)}." if names else "No tools were found."


def agent_text(item: Node) -> str:
    """Return the text of a message from another agent, or an empty string if only OpenAI can decrypt it."""
    texts = []
    for part in map(as_object, as_list(item.raw.get("content"))):
        # Codex puts plain text into `encrypted_content` when the sender was not one of OpenAI's models.
        encrypted = as_text(part.get("encrypted_content"))
        if encrypted.startswith(_CIPHERTEXT_START):
            return ""
        texts.append(as_text(part.get("text")) or encrypted)
    body = "\n".join(text.removesuffix("\n") for text in texts if text) or as_text(item.raw.get("content"))
    return f"Message from the agent {as_text(item.raw.get('author'))}:\n{body}"
