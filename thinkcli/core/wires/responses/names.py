"""The names that reading and writing Responses share."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import ToolCall

WIRE = "openai-responses"
SAMPLING = {"max_tokens": "max_output_tokens", "temperature": "temperature", "top_p": "top_p"}


def flat_name(namespace: str | None, name: str) -> str:
    """What a tool in a namespace is called where there are no namespaces."""
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name


def custom_arguments(text: str) -> str:
    """A custom tool takes free text. As a function, it has that text as its one argument."""
    return jsontext.dumps({"input": text})


def write_call(call: ToolCall, own_fields: Json) -> Json:
    """`own_fields` may give the call another type, name or namespace than a plain function's."""
    item = {"type": "function_call", "call_id": call.id, "name": call.name} | own_fields
    if item["type"] != "custom_tool_call":
        return item | {"arguments": call.raw_arguments or "{}"}
    text = as_object(call.arguments).get("input")
    return item | {"input": text if isinstance(text, str) else call.raw_arguments}
