"""Remember replies for clients that drop their reasoning, or that refer to them by id.

A reply is found by its own random id, which only its conversation has seen. One that has no calls, and so shows the
client no id, is also found by a digest of all that came before it and of its answer. If two replies ever share that
digest, it finds neither. The file is a bounded cache: losing it costs only reasoning.
"""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from thinkcli.core import jsontext
from thinkcli.core.limits import MIB
from thinkcli.core.model.messages import Message
from thinkcli.store import files

MAX_SIZE = 256 * MIB
MAX_AGE = 30 * 24 * 3600

_LARGEST_ENTRY = 32 * MIB
_PRUNE_EVERY = 4 * MIB
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -500;
    CREATE TABLE IF NOT EXISTS replies (id TEXT NOT NULL UNIQUE, digest BLOB, made REAL NOT NULL, entry BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS replies_by_digest ON replies (digest) WHERE digest IS NOT NULL;
"""


class Entry(Struct, frozen=True, omit_defaults=True):
    reply: Message
    # For previous_response_id: what this request added, and the response that it went on from.
    given: tuple[Message, ...] | None = None
    previous: str | None = None


def default_path() -> Path:
    return files.home("data") / "serve" / "replies.db"


class Memory:
    def __init__(self, path: Path | None, warn: Callable[[str], None], max_size: int = MAX_SIZE) -> None:
        """With no `path`, or one that cannot be used, it lasts only as long as the process."""
        self._warn = warn
        self._max_size = max_size if path else max_size // 8
        self._written = 0
        self._decode = msgspec.json.Decoder(Entry).decode
        try:
            self._db = _open(path)
            self._prune()
        except (OSError, sqlite3.Error) as error:
            warn(f"Reasoning will not survive a restart, since {path} cannot be used: {error}")
            self._max_size = max_size // 8
            self._db = _open(None)

    def keep(self, reply_id: str, digest: bytes | None, entry: Entry) -> None:
        data = jsontext.encode(entry)
        if len(data) > _LARGEST_ENTRY:
            return
        try:
            self._db.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", (reply_id, digest, time.time(), data))
            self._written += len(data) + 100
            if self._written > min(_PRUNE_EVERY, self._max_size // 8):
                self._prune()
        except sqlite3.Error as error:
            self._warn(f"A reply's reasoning was not stored: {error}")

    def by_id(self, reply_id: str) -> Entry | None:
        return self._only("SELECT entry FROM replies WHERE id = ?", reply_id)

    def by_digest(self, digest: bytes) -> Entry | None:
        return self._only("SELECT entry FROM replies WHERE digest = ? LIMIT 2", digest)

    def close(self) -> None:
        self._db.close()

    def _only(self, query: str, key: str | bytes) -> Entry | None:
        try:
            rows = self._db.execute(query, (key,)).fetchall()
            return self._decode(rows[0][0]) if len(rows) == 1 else None
        except (sqlite3.Error, ValueError):
            return None

    def _prune(self) -> None:
        """Drop what is too old, and then the oldest until the rest fits."""
        self._written = 0
        young = "SELECT rowid FROM replies WHERE made > ? ORDER BY rowid LIMIT 1"
        self._db.execute(f"DELETE FROM replies WHERE rowid < coalesce(({young}), 1e18)", (time.time() - MAX_AGE,))
        while self._size() > self._max_size - min(_PRUNE_EVERY, self._max_size // 8):
            oldest = "SELECT rowid FROM replies ORDER BY rowid LIMIT 1 + (SELECT count(*) FROM replies) / 16"
            if not self._db.execute(f"DELETE FROM replies WHERE rowid IN ({oldest})").rowcount:
                return

    def _size(self) -> int:
        query = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(self._db.execute(query).fetchone()[0])


def _open(path: Path | None) -> sqlite3.Connection:
    if path:
        files.create_private(path)
    db = sqlite3.connect(path or ":memory:", timeout=1, isolation_level=None)
    db.executescript(_SCHEMA)
    return db
