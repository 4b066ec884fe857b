"""Tell the wire of a request from its body."""

from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.choices import Wire

_ANTHROPIC_ONLY_FIELDS = {"system", "stop_sequences", "anthropic_version", "output_config", "mcp_servers", "container"}
_ANTHROPIC_FIELDS = _ANTHROPIC_ONLY_FIELDS | {
    *("model", "messages", "max_tokens", "stream", "temperature", "top_p", "top_k", "thinking", "metadata", "tools"),
    *("tool_choice", "service_tier", "cache_control", "context_management"),
}
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "search_result", "container_upload")
_CHAT_MESSAGE_KEYS = {"tool_calls", "tool_call_id", "reasoning_content", "reasoning", "reasoning_details", "thinkcli"}


def of_request(body: Json, likely: str | None = None) -> Wire:
    """The wire of a request. A plain one is valid as Chat Completions and as Messages, and then `likely` decides."""
    if "contents" in body:
        return "gemini"
    if "messages" not in body:
        only_responses = {"input", "instructions", "previous_response_id", "conversation"}
        if only_responses & body.keys() or isinstance(body.get("prompt"), dict):
            return "openai-responses"
        return "openai-chat"

    messages = [as_object(message) for message in as_list(body["messages"])]
    blocks = [as_object(block) for message in messages for block in as_list(message.get("content"))]
    tools = [as_object(tool) for tool in as_list(body.get("tools"))]
    if _is_chat(messages, blocks, tools):
        return "openai-chat"
    if _ANTHROPIC_ONLY_FIELDS & body.keys() or _is_anthropic(blocks, tools):
        return "anthropic"
    if likely == "anthropic" and "max_tokens" in body and body.keys() <= _ANTHROPIC_FIELDS:
        return "anthropic"
    return "openai-chat"


def _is_chat(messages: list[Json], blocks: list[Json], tools: list[Json]) -> bool:
    return (
        any(message.get("role") in ("tool", "developer") or _CHAT_MESSAGE_KEYS & message.keys() for message in messages)
        or any(block.get("type") in ("image_url", "file", "input_audio") for block in blocks)
        or any("function" in tool or ("parameters" in tool and "name" in tool) for tool in tools)
    )


def _is_anthropic(blocks: list[Json], tools: list[Json]) -> bool:
    return (
        any("source" in block or "signature" in block for block in blocks)
        or any(as_text(block.get("type")).endswith(_ANTHROPIC_BLOCKS) for block in blocks)
        or any("input_schema" in tool or as_text(tool.get("type"))[-8:].isdigit() for tool in tools)
    )
