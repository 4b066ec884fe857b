"""The words that options and settings take. This module is all of the core that `--help` loads."""

from typing import Literal

Thinking = Literal["on", "off", "auto"]
Level = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Effort = Literal["off", Level]
Wire = Literal["openai-chat", "openai-responses", "anthropic", "gemini"]
TagMode = Literal["auto", "anywhere", "off"]
Display = Literal["collapsed", "expanded", "hidden"]
