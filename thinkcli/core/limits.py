"""Limits on the size of input. docs/reference.md states the same figures."""

MIB = 1 << 20

MAX_EVENT = 24 * MIB
MAX_REPLY = 32 * MIB
MAX_PARTS = 200_000
MAX_IDLE_SIZE = 96 * MIB
MAX_IDLE_LINES = 1_000_000
"""The two idle limits bound how much of a response may go by without adding anything to the reply."""

MAX_FILE = 64 * MIB
MAX_CAPTURE = 256 * MIB
MAX_NESTING = 200
MAX_CONTAINERS = 2_000_000
"""The most objects and lists in one JSON document. Each costs about thirty times its two brackets in memory."""


class LimitError(Exception):
    """Input went past one of the limits."""
