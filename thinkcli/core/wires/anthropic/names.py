"""The names that reading and writing Anthropic Messages share."""

from typing import Final

WIRE: Final = "anthropic"
SAMPLING = {
    "max_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "top_k": "top_k",
    "stop": "stop_sequences",
}
INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
HOSTED_WORK = ("_tool_use", "_tool_result")
"""The suffixes of the block types that record a hosted tool's work, such as `server_tool_use`."""
