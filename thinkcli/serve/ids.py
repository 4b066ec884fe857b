"""The ids that clients are given. Each holds its reply's random id, so it is unique, and leads back to the reply."""

import re
import secrets

_OWN_ID = re.compile(r"[a-z]+_(tk[0-9a-f]{22})(?:_(\d{1,6}))?")


def new_reply_id() -> str:
    return f"tk{secrets.token_hex(11)}"


def call_id(reply_id: str, position: int) -> str:
    return f"call_{reply_id}_{position}"


def read_id(given: object) -> tuple[str, int] | None:
    """The reply that an id of ours belongs to, and the position in it."""
    found = _OWN_ID.fullmatch(given) if isinstance(given, str) else None
    return (found[1], int(found[2] or 0)) if found else None
