"""The names that reading and writing Chat Completions share."""

from typing import Final

from thinkcli.core.model.request import Sampling

WIRE: Final = "openai-chat"
SAMPLING = {name: name for name in Sampling.__struct_fields__}

TEXT_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
"""The fields of a message in which providers put reasoning as plain text."""
DETAILS = "reasoning_details"
BLOCKS = "thinking_blocks"
OPAQUE_FIELDS = (DETAILS, BLOCKS, "encrypted_content", "extra_content")
"""The fields of a message that hold signed or encrypted reasoning, which must be sent back unchanged."""

OWN_KEY = "thinkcli"
"""The field of a script's message that holds the full `Message`, with its signatures. It never reaches a provider."""
