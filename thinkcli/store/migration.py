"""Bring a conversation store from format 1 to format 2. A row that is damaged stays as it is."""

import sqlite3
from contextlib import suppress

from msgspec import to_builtins
from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.limits import LimitError
from thinkcli.core.model.messages import text_message
from thinkcli.core.model.upgrade import upgrade_message
from thinkcli.core.request import send_back
from thinkcli.core.request.read import read_request

_ADDRESS_KEYS = ("wire", "base_url", "path", "key_variable")
_DAMAGE = (ValueError, LimitError, UsageError)


def from_format_1(db: sqlite3.Connection) -> None:
    """Rewrite every conversation's setup and messages in place."""
    for session_id, stored in db.execute("SELECT id, setup FROM sessions").fetchall():
        digests: dict[str, str] = {}
        with suppress(*_DAMAGE):
            setup, digests = _upgrade_setup(as_object(jsontext.loads(str(stored))))
            db.execute("UPDATE sessions SET setup = ? WHERE id = ?", [jsontext.dumps(setup), session_id])
        _upgrade_messages(db, session_id, digests)


def _upgrade_messages(db: sqlite3.Connection, session_id: int, digests: dict[str, str]) -> None:
    for row, body in db.execute("SELECT id, body FROM messages WHERE session = ?", [session_id]).fetchall():
        with suppress(*_DAMAGE):
            old = as_object(jsontext.loads(str(body)))
            message = upgrade_message(old)
            origin = as_object(message.get("origin"))
            if str(origin.get("prefix")) in digests:
                message["origin"] = origin | {"prefix": digests[origin["prefix"]]}
            if message != old:
                db.execute("UPDATE messages SET body = ? WHERE id = ?", [jsontext.dumps(message), row])


def _upgrade_setup(setup: Json) -> tuple[Json, dict[str, str]]:
    """Return the new setup, and a map from the old digest of the prompt and tools to the new one.

    The old digest depended on the order of their keys.
    """
    fields = as_object(setup.pop("fields", None))
    request = read_request(fields, wire="openai-chat")
    setup["request"] = to_builtins(request.settings())
    setup["address"] = {key: setup.pop(key) for key in _ADDRESS_KEYS if key in setup}

    prompts = [setup["system"]] if setup.get("system") else []
    messages = tuple(text_message("system", str(prompt)) for prompt in prompts)
    old_digest = send_back.digest([prompts, fields.get("tools")])
    return setup, {old_digest: send_back.prefix_digest(replace(request, messages=messages))}
