"""The SQLite database that holds serve's replies, and the prompts that `previous_response_id` can go on from.

A prompt is a chain of messages, each named by a hash of itself and of all before it. Prompts that begin alike share
their rows, so a client that resends its whole history adds only its new messages. Methods raise sqlite3.Error.
"""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MIB, LimitError
from thinkcli.core.model.messages import Message
from thinkcli.serve import ids
from thinkcli.serve.recent import RecentHistories
from thinkcli.store import files
from thinkcli.store.tool_tokens import without_tool_tokens

T = TypeVar("T")

FORMAT = 2
MAX_AGE = 30 * 24 * 3600

_BUSY_TIMEOUT = 0.02  # seconds; the whole server waits meanwhile
_PRUNE_EVERY = 4 * MIB
_NO_MESSAGES = b""
_FORMAT_1 = (
    """CREATE TABLE IF NOT EXISTS replies (
        id TEXT NOT NULL UNIQUE, digest BLOB, made REAL NOT NULL, entry BLOB NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS replies_by_digest ON replies (digest) WHERE digest IS NOT NULL",
)
_FORMAT_2 = (
    "ALTER TABLE replies ADD COLUMN prompt BLOB",
    "ALTER TABLE replies ADD COLUMN ambiguous INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX replies_by_prompt ON replies (prompt) WHERE prompt IS NOT NULL",
    "CREATE TABLE prompts (hash BLOB NOT NULL UNIQUE, parent BLOB NOT NULL, message BLOB NOT NULL)",
    "CREATE INDEX prompts_by_parent ON prompts (parent)",
)


class Record(Struct, frozen=True):
    """One reply as it is stored."""

    reply_id: str
    reply: Message
    digest: bytes | None = None
    """A hash of the conversation up to and including this reply, for a reply that shows its client no id."""
    prompt: Sequence[Message] | None = None
    """The messages before it, if a later request may go on from it."""
    response: Json | None = None
    """The response as its client was given it, if the client may fetch it again."""


class Match(Struct, frozen=True):
    """A reply that was found by its digest."""

    reply: Message
    ambiguous: bool
    """Another reply has had the same digest, though it may be gone by now."""


class _Entry(Struct, omit_defaults=True):
    """The JSON in a reply's row."""

    reply: Message
    response: Json | None = None
    # Only in format 1: the messages that a request added, and the reply that it went on from.
    given: list[Message] | None = None
    previous: str | None = None


class _Link(NamedTuple):
    """A message's hash in its chain, and the bytes of the chain up to it."""

    hash: bytes
    size: int


class DamagedRowError(sqlite3.Error):
    """A row cannot be decoded."""


class NewerFormatError(sqlite3.Error):
    """A later release of thinkcli wrote the file."""


class ReplyDatabase:
    """Replies in a file, or in memory if there is no path. The oldest are dropped to stay within `max_size`."""

    def __init__(self, path: Path | None, max_size: int) -> None:
        if path:
            files.create_private(path)
        self._max_size = max_size
        self._recent: RecentHistories[_Link] = RecentHistories()
        self._prune_every = min(_PRUNE_EVERY, max_size // 8)
        self._written_since_pruning = self._prune_every
        self._db = sqlite3.connect(path or ":memory:", timeout=_BUSY_TIMEOUT, isolation_level=None)
        try:
            self._db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500; PRAGMA secure_delete = ON")
            self._upgrade()
        except sqlite3.Error:
            self._db.close()
            raise

    def add(self, record: Record) -> None:
        entry = jsontext.encode(_Entry(record.reply, record.response))
        with self._transaction():
            prompt = None if record.prompt is None else self._add_prompt(record.prompt)
            twins = self._db.execute("UPDATE replies SET ambiguous = 1 WHERE digest = ?", [record.digest]).rowcount
            row = [record.reply_id, record.digest, time.time(), entry, prompt, twins > 0]
            self._db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?)", row)
            self._written_since_pruning += len(entry) + 100
        if self._written_since_pruning >= self._prune_every:
            self.prune()

    def reply(self, reply_id: str) -> Message | None:
        row = self._db.execute("SELECT entry FROM replies WHERE id = ?", [reply_id]).fetchone()
        return _decode(row[0], _Entry).reply if row else None

    def record(self, reply_id: str) -> Record | None:
        """A reply with its prompt."""
        row = self._db.execute("SELECT entry, digest, prompt FROM replies WHERE id = ?", [reply_id]).fetchone()
        if row is None:
            return None
        data, digest, prompt = row
        entry = _decode(data, _Entry)
        return Record(reply_id, entry.reply, digest, None if prompt is None else self._prompt(prompt), entry.response)

    def with_digest(self, digest: bytes) -> list[Match]:
        rows = self._db.execute("SELECT entry, ambiguous FROM replies WHERE digest = ? LIMIT 2", [digest])
        return [Match(_decode(entry, _Entry).reply, bool(ambiguous)) for entry, ambiguous in rows]

    def oldest_id(self) -> str | None:
        row = self._db.execute("SELECT id FROM replies ORDER BY rowid LIMIT 1").fetchone()
        return row[0] if row else None

    def delete(self, reply_id: str) -> bool:
        """Delete a reply, and the messages that no other reply needs. Returns whether it was there."""
        self._recent.clear()
        with self._transaction():
            return self._delete_where("id = ?", reply_id) > 0

    def prune(self) -> None:
        """Drop the replies that are too old, and then the oldest until the rest fit."""
        with self._transaction():
            first_young = "SELECT rowid FROM replies WHERE made > ? ORDER BY rowid LIMIT 1"
            self._delete_where(f"rowid < coalesce(({first_young}), 1e18)", time.time() - MAX_AGE)
            oldest = "SELECT rowid FROM replies ORDER BY rowid LIMIT 1 + (SELECT count(*) FROM replies) / 16"
            while self._size() > self._max_size - self._prune_every:
                if not self._delete_where(f"rowid IN ({oldest})"):
                    break
        self._written_since_pruning = 0

    def erase_log(self) -> None:
        """Empty the write-ahead log, which still holds deleted text."""
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def wait_for_locks(self, seconds: float) -> None:
        self._db.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _size(self) -> int:
        pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self._db.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}").fetchone()[0])

    # Prompts

    def _add_prompt(self, messages: Sequence[Message], root: bytes = _NO_MESSAGES) -> bytes:
        """Store the messages that are not there yet, as following `root`. Returns the hash of the last."""
        links = self._recent.results_for(root, messages)
        for message in messages[len(links) :]:
            links.append(_link_after(links[-1] if links else _Link(root, 0), _encode_message(message)))
        hashes = [root, *(link.hash for link in links)]
        for position in reversed(range(len(messages))):
            if self._db.execute("SELECT 1 FROM prompts WHERE hash = ?", [hashes[position + 1]]).fetchone():
                break  # it is stored already, and so is all before it
            data = _encode_message(messages[position])
            self._db.execute("INSERT INTO prompts VALUES (?, ?, ?)", [hashes[position + 1], hashes[position], data])
            self._written_since_pruning += len(data) + 100
        if links:
            self._recent.keep(root, messages, links, links[-1].size)
        return hashes[-1]

    def _prompt(self, last: bytes) -> list[Message] | None:
        known = self._recent.ending_with(_NO_MESSAGES, lambda link: link.hash == last)
        if known:
            return list(map(without_tool_tokens, known))
        messages = []
        while last != _NO_MESSAGES:
            row = self._db.execute("SELECT parent, message FROM prompts WHERE hash = ?", [last]).fetchone()
            if row is None:
                return None
            last, data = row
            messages.append(_decode(data, Message))
        return messages[::-1]

    def _delete_where(self, condition: str, *values: object) -> int:
        prompts = self._db.execute(f"SELECT prompt FROM replies WHERE {condition}", values).fetchall()
        self._db.execute(f"DELETE FROM replies WHERE {condition}", values)
        for (prompt,) in prompts:
            self._release_prompt(prompt)
        return len(prompts)

    def _release_prompt(self, last: bytes | None) -> None:
        """Delete a prompt's messages from its end, as far as nothing else refers to them."""
        unused = """SELECT parent FROM prompts WHERE hash = :last
            AND NOT EXISTS (SELECT 1 FROM prompts WHERE parent = :last)
            AND NOT EXISTS (SELECT 1 FROM replies WHERE prompt = :last)"""
        while last:
            row = self._db.execute(unused, {"last": last}).fetchone()
            if row is None:
                return
            self._db.execute("DELETE FROM prompts WHERE hash = ?", [last])
            (last,) = row

    # Formats

    def _format(self) -> int:
        """A new file and one of format 1 both give 0."""
        version = int(self._db.execute("PRAGMA user_version").fetchone()[0])
        if version > FORMAT:
            raise NewerFormatError(f"it has format {version}, and this thinkcli reads up to {FORMAT}")
        return version

    def _upgrade(self) -> None:
        if self._format() == FORMAT:
            return
        self._db.execute("PRAGMA journal_mode = WAL")
        with self._transaction():
            if self._format() == FORMAT:  # another server was quicker
                return
            for statement in (*_FORMAT_1, *_FORMAT_2):
                self._db.execute(statement)
            self._move_prompts_out_of_entries()
            self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def _move_prompts_out_of_entries(self) -> None:
        for (reply_id,) in self._db.execute("SELECT id FROM replies ORDER BY rowid").fetchall():
            (data,) = self._db.execute("SELECT entry FROM replies WHERE id = ?", [reply_id]).fetchone()
            try:
                entry = _decode(data, _Entry)
            except DamagedRowError:
                continue
            if entry.given is not None:
                row = [jsontext.encode(_Entry(entry.reply)), self._add_format_1_prompt(entry), reply_id]
                self._db.execute("UPDATE replies SET entry = ?, prompt = ? WHERE id = ?", row)

    def _add_format_1_prompt(self, entry: _Entry) -> bytes | None:
        given = entry.given or []
        if entry.previous is None:
            return self._add_prompt(given)
        query = "SELECT entry, prompt FROM replies WHERE id = ? AND prompt IS NOT NULL"
        row = self._db.execute(query, [entry.previous]).fetchone()
        if row is None:
            return None
        previous_reply = ids.with_client_ids(_decode(row[0], _Entry).reply, entry.previous)
        return self._add_prompt([previous_reply, *given], root=row[1])


def _link_after(parent: _Link, data: bytes) -> _Link:
    return _Link(blake2b(parent.hash + data, digest_size=20).digest(), parent.size + len(data))


def _encode_message(message: Message) -> bytes:
    return jsontext.encode(without_tool_tokens(message))


def _decode(data: bytes, kind: type[T]) -> T:
    """Read a row with our own JSON reader, which takes the half of a surrogate pair that a client may have sent."""
    try:
        return msgspec.convert(jsontext.loads(data.decode()), kind)
    except (ValueError, LimitError) as error:
        raise DamagedRowError(str(error)) from None
