"""How much input is accepted. docs/reference.md states the same figures."""

MIB = 1 << 20
MAX_EVENT = 64 * MIB
MAX_REPLY = 128 * MIB
MAX_FILE = 64 * MIB
MAX_PARTS = 200_000
MAX_NESTING = 200


class LimitError(Exception):
    """Input went past one of the limits."""
