"""The ids that clients are given. Each holds its reply's random id, so it is unique, and leads back to the reply."""

import re
import secrets
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, ToolCall

_OWN_ID = re.compile(r"([a-z]+)_(tk[0-9a-f]{22})(?:_(\d{1,6}))?")


class OwnId(NamedTuple):
    """An id that this server gave to a response, an item or a call."""

    prefix: str
    reply_id: str
    position: int

    def __str__(self) -> str:
        return f"{self.prefix}_{self.reply_id}_{self.position}"

    @property
    def is_reasoning(self) -> bool:
        return self.prefix == "rs"

    @property
    def is_message(self) -> bool:
        return self.prefix == "msg"


def new_reply_id() -> str:
    return f"tk{secrets.token_hex(11)}"


def call_id(reply_id: str, position: int) -> str:
    return f"call_{reply_id}_{position}"


def read_id(given: object) -> OwnId | None:
    """Take an id apart, if it is one of ours."""
    found = _OWN_ID.fullmatch(given) if isinstance(given, str) else None
    return OwnId(found[1], found[2], int(found[3] or 0)) if found else None


def with_client_ids(reply: Message, reply_id: str) -> Message:
    """A reply with the call ids that its client was given."""
    positions = count()
    parts = [
        replace(part, id=call_id(reply_id, next(positions))) if isinstance(part, ToolCall) else part
        for part in reply.parts
    ]
    return replace(reply, parts=tuple(parts))
