"""The names that reading and writing Chat Completions share."""

from typing import Final

from thinkcli.core.model.request import Sampling

WIRE: Final = "openai-chat"
SAMPLING = {name: name for name in Sampling.__struct_fields__}

TEXT_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
DETAILS = "reasoning_details"
BLOCKS = "thinking_blocks"
OPAQUE_FIELDS = (DETAILS, BLOCKS, "encrypted_content", "extra_content")

OWN_KEY = "thinkcli"
"""Carries a message's parts and signatures through a script and back. It is never sent to a provider."""
