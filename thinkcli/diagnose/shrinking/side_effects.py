"""Take out of a request whatever would make the provider do more than begin a reply."""

from typing import Any

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.diagnose.shrinking.pieces import Piece

_ACTING_FIELDS = (
    *("mcp_servers", "container", "web_search_options", "enable_search", "search_parameters", "plugins"),
    *("enable_code_interpreter", "background", "conversation"),
)
_RUN_BY_THE_CLIENT = ("function", "custom", "namespace", "local_shell", "apply_patch", "bash", "text_editor", "memory")
_CHOICES_OF_FUNCTIONS = (None, "auto", "any", "none", "tool", "function", "custom")
_KEYS_OF_A_FUNCTION = {"name", "function", "functionDeclarations", "function_declarations"}


def acting_pieces(body: Json) -> list[Piece]:
    """Return the hosted tools, and the fields that start a search, a background job or a change to a conversation."""
    fields = [Piece(((name,),)) for name in _ACTING_FIELDS if body.get(name) not in (None, False)]
    hosted = {index: tool for index, tool in enumerate(as_list(body.get("tools"))) if _is_hosted(tool)}
    choice = as_object(body.get("tool_choice"))
    names_hosted = "name" in choice and any(as_object(tool).get("name") == choice["name"] for tool in hosted.values())
    if hosted and (names_hosted or choice.get("type") not in _CHOICES_OF_FUNCTIONS):
        fields.append(Piece((("tool_choice",),)))
    return [*fields, *(Piece((("tools", index),)) for index in hosted)]


def _is_hosted(tool: Any) -> bool:
    """A tool of an unknown type counts as hosted."""
    tool = as_object(tool)
    kind = as_text(tool.get("type"))
    if kind:
        return not (kind.startswith(_RUN_BY_THE_CLIENT) or tool.get("execution") == "client")
    has_function = "name" in tool or "function" in tool
    return not has_function and bool(tool.keys() - _KEYS_OF_A_FUNCTION)
