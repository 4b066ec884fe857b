"""The values that options and settings accept. This is the only module of the core that `--help` loads."""

from typing import Literal

Thinking = Literal["on", "off", "auto"]
Level = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Effort = Literal["off", Level]
Wire = Literal["openai-chat", "openai-responses", "anthropic", "gemini"]
TagMode = Literal["auto", "anywhere", "off"]
Display = Literal["collapsed", "expanded", "hidden"]
