"""The names and the forms of tool calls that reading and writing Responses share."""

from typing import Final

from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.wires.common import custom_tools

WIRE: Final = "openai-responses"
SAMPLING = {"max_tokens": "max_output_tokens", "temperature": "temperature", "top_p": "top_p"}
TOOL_SEARCH = "tool_search"
TOOL_SEARCH_CALL = {"type": "tool_search_call", "execution": "client"}
CALL_FIELDS = "as_called"
"""The key in a stand-in function's opaque data that holds the fields which the client expects in a call to it."""

ERROR_CODES = (
    *("server_error", "rate_limit_exceeded", "vector_store_timeout", "data_residency_mismatch"),
    *("invalid_prompt", "bio_policy", "misalignment_policy_violation", "image_content_policy_violation"),
    *("invalid_image", "invalid_image_format", "invalid_image_mode", "invalid_image_url", "invalid_base64_image"),
    *("image_too_large", "image_too_small", "image_file_too_large", "image_file_not_found", "image_parse_error"),
    *("empty_image_file", "failed_to_download_image", "unsupported_image_media_type"),
    *("context_length_exceeded", "insufficient_quota"),  # OpenAI's SDK does not list these, but Codex acts on them
)
"""The codes that a failed response can have."""

_DEFAULT_NAMESPACE = "functions"


def flat_name(namespace: str | None, name: str) -> str:
    """Return the name of a namespaced tool on a wire that has no namespaces."""
    if not namespace or namespace == _DEFAULT_NAMESPACE:
        return name
    return f"{namespace.removesuffix('__')}__{name}"


def write_call(call: ToolCall, own_fields: Json) -> Json:
    """Write a call as an item. `own_fields` can override its type and name, and add a namespace."""
    item = {"type": "function_call", "call_id": call.id, "name": call.name} | own_fields
    if item["type"] == TOOL_SEARCH_CALL["type"]:
        del item["name"]
        item["arguments"] = as_object(call.arguments)
    elif item["type"] == "custom_tool_call":
        item["input"] = custom_tools.input_of(call)
    else:
        item["arguments"] = call.raw_arguments or "{}"
    return item
