"""The names that reading and writing Responses share."""

from typing import Final

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import ToolCall

WIRE: Final = "openai-responses"
SAMPLING = {"max_tokens": "max_output_tokens", "temperature": "temperature", "top_p": "top_p"}
TOOL_SEARCH = "tool_search"
TOOL_SEARCH_CALL = {"type": "tool_search_call", "execution": "client"}
CALL_FIELDS = "as_called"
"""The key, in a stand-in function's opaque data, of the fields that a call to the real tool has."""

_DEFAULT_NAMESPACE = "functions"


def flat_name(namespace: str | None, name: str) -> str:
    """What a tool in a namespace is called where there are no namespaces."""
    if not namespace or namespace == _DEFAULT_NAMESPACE:
        return name
    return f"{namespace.removesuffix('__')}__{name}"


def custom_arguments(text: str) -> str:
    """A custom tool takes free text. As a function, it has that text as its one argument."""
    return jsontext.dumps({"input": text})


def write_call(call: ToolCall, own_fields: Json) -> Json:
    """`own_fields` may give the call another type, name or namespace than a plain function's."""
    item = {"type": "function_call", "call_id": call.id, "name": call.name} | own_fields
    if item["type"] == TOOL_SEARCH_CALL["type"]:
        del item["name"]
        return item | {"arguments": as_object(call.arguments)}
    if item["type"] != "custom_tool_call":
        return item | {"arguments": call.raw_arguments or "{}"}
    text = as_object(call.arguments).get("input")
    return item | {"input": text if isinstance(text, str) else call.raw_arguments}
