"""Tell the wire of a request from its body."""

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.choices import Wire

_RESPONSES_ONLY_FIELDS = {"input", "instructions", "previous_response_id", "conversation"}
_ANTHROPIC_ONLY_FIELDS = {"system", "stop_sequences", "anthropic_version", "output_config", "mcp_servers", "container"}
_ANTHROPIC_FIELDS = _ANTHROPIC_ONLY_FIELDS | {
    *("model", "messages", "max_tokens", "stream", "temperature", "top_p", "top_k", "thinking", "metadata", "tools"),
    *("tool_choice", "service_tier", "cache_control", "context_management"),
}
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "search_result", "container_upload")
_CHAT_MESSAGE_KEYS = {"tool_calls", "tool_call_id", "reasoning_content", "reasoning", "reasoning_details", "thinkcli"}


def of_request(body: Json, likely: str | None = None) -> Wire:
    """Return the name of the wire that a request body is written for.

    A simple body is valid both as Chat Completions and as Anthropic Messages, and then `likely` decides.
    """
    if "contents" in body:
        return "gemini"
    if "messages" not in body:
        if _RESPONSES_ONLY_FIELDS & body.keys() or isinstance(body.get("prompt"), dict):
            return "openai-responses"
        return "openai-chat"

    messages = [as_object(message) for message in as_list(body["messages"])]
    blocks: list[Json] = []
    for message in messages:
        blocks += map(as_object, as_list(message.get("content")))
    tools = [as_object(tool) for tool in as_list(body.get("tools"))]

    if any(map(_is_chat_message, messages)) or any(map(_is_chat_block, blocks)) or any(map(_is_chat_tool, tools)):
        return "openai-chat"
    if _ANTHROPIC_ONLY_FIELDS & body.keys():
        return "anthropic"
    if any(map(_is_anthropic_block, blocks)) or any(map(_is_anthropic_tool, tools)):
        return "anthropic"
    valid_as_anthropic = "max_tokens" in body and body.keys() <= _ANTHROPIC_FIELDS
    if likely == "anthropic" and valid_as_anthropic:
        return "anthropic"
    return "openai-chat"


def _is_chat_message(message: Json) -> bool:
    return message.get("role") in ("tool", "developer") or bool(_CHAT_MESSAGE_KEYS & message.keys())


def _is_chat_block(block: Json) -> bool:
    return block.get("type") in ("image_url", "file", "input_audio")


def _is_chat_tool(tool: Json) -> bool:
    return "function" in tool or ("parameters" in tool and "name" in tool)


def _is_anthropic_block(block: Json) -> bool:
    return "source" in block or "signature" in block or as_text(block.get("type")).endswith(_ANTHROPIC_BLOCKS)


def _is_anthropic_tool(tool: Json) -> bool:
    type_ends_in_date = as_text(tool.get("type"))[-8:].isdigit()  # as in web_search_20250305
    return "input_schema" in tool or type_ends_in_date
