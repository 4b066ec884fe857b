"""Stored conversations, in one SQLite file that only its owner can read."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.validate import convert
from thinkcli.store import files

T = TypeVar("T")

SCHEMA_VERSION = 1
_SCHEMA = (
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, title TEXT NOT NULL, model TEXT NOT NULL,
        updated REAL NOT NULL, turns INTEGER NOT NULL, setup TEXT NOT NULL)""",
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, role TEXT NOT NULL, body TEXT NOT NULL)""",
    "CREATE INDEX messages_by_session ON messages (session, role)",
    "CREATE INDEX sessions_by_time ON sessions (updated)",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
_SUMMARY = "SELECT id, name, title, model, updated, turns FROM sessions"


class Setup(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a conversation is held with. It is stored, so that resuming needs no flags; it never holds a key."""

    provider: str | None = None
    model: str | None = None
    wire: Wire | None = None
    base_url: str | None = None
    path: str | None = None
    key_variable: str | None = None
    intent: Intent = Intent()
    system: str | None = None
    fields: Json = {}
    extra: Json = {}

    def with_model(self, provider: str | None, model: str | None) -> "Setup":
        """An address, a key and extra fields belong to one host, so they stay behind when the provider changes."""
        if not provider or provider.lower() == self.provider:
            return replace(self, model=model or self.model)
        return Setup(provider=provider.lower(), model=model, intent=self.intent, system=self.system, fields=self.fields)


class Summary(NamedTuple):
    id: int
    name: str | None
    title: str
    model: str
    updated: float
    turns: int


class Session:
    """One conversation. Each `save` is one transaction, and never touches rows that another process added."""

    def __init__(self, name: str | None = None) -> None:
        self.id: int | None = None
        self.name = name
        self.setup: Setup | None = None
        self._saved: list[tuple[int, Message]] = []

    @classmethod
    def open(cls, summary: Summary) -> "Session":
        session = cls(summary.name)
        session.id = summary.id
        with _store() as db:
            for (setup,) in db.execute("SELECT setup FROM sessions WHERE id = ?", [summary.id]):
                session.setup = _decode(setup, Setup)
            rows = db.execute("SELECT id, body FROM messages WHERE session = ? ORDER BY id", [summary.id])
            session._saved = [(row, _decode(body, Message)) for row, body in rows]
        return session

    @property
    def messages(self) -> list[Message]:
        return [message for _, message in self._saved]

    def save(self, messages: Sequence[Message], setup: Setup) -> None:
        """Make the store hold `messages`: add the new ones, and drop those that a retry has replaced."""
        pairs = enumerate(zip(self._saved, messages, strict=False))
        kept = next((at for at, ((_, old), new) in pairs if old is not new), min(len(self._saved), len(messages)))
        with _store(write=True) as db:
            session_id = self._row(db, messages)
            db.executemany("DELETE FROM messages WHERE id = ?", [[row] for row, _ in self._saved[kept:]])
            if session_id != self.id:  # new, or deleted since it was opened
                kept = 0
            insert = "INSERT INTO messages (session, role, body) VALUES (?, ?, ?)"
            added = [
                (db.execute(insert, [session_id, message.role, jsontext.dumps(message)]).lastrowid or 0, message)
                for message in messages[kept:]
            ]
            origin = next((message.origin for message in reversed(messages) if message.origin), None)
            db.execute(
                "UPDATE sessions SET model = :model, updated = :now, setup = :setup,"
                " turns = (SELECT count(*) FROM messages WHERE session = :id AND role = 'user') WHERE id = :id",
                {
                    "model": f"{origin.provider}:{origin.model}" if origin else "",
                    "now": time.time(),
                    "setup": jsontext.dumps(setup),
                    "id": session_id,
                },
            )
        self.id, self._saved = session_id, self._saved[:kept] + added

    def _row(self, db: sqlite3.Connection, messages: Sequence[Message]) -> int:
        if found := db.execute("SELECT id FROM sessions WHERE id = ? OR name = ?", [self.id, self.name]).fetchone():
            return int(found[0])
        opening = next((_typed(message) for message in messages if message.role == "user"), "")
        title = " ".join(opening[:400].split())[:80].encode(errors="replace").decode()
        insert = "INSERT INTO sessions (name, title, model, updated, turns, setup) VALUES (?, ?, '', 0, 0, '{}')"
        return db.execute(insert, [self.name, title]).lastrowid or 0


def path() -> Path:
    return files.home("data") / "sessions.db"


def summaries(limit: int | None = None) -> list[Summary]:
    """The newest first."""
    with _store() as db:
        return list(map(Summary._make, db.execute(f"{_SUMMARY} ORDER BY updated DESC LIMIT ?", [limit or -1])))


def find(reference: str) -> Summary | None:
    """By name, or else by number."""
    with _store() as db:
        query = f"{_SUMMARY} WHERE name = :it OR id = :it ORDER BY name IS NOT :it"
        return next(map(Summary._make, db.execute(query, {"it": reference})), None)


def require(reference: str | None) -> Summary:
    """The newest conversation if `reference` is None."""
    if found := (next(iter(summaries(1)), None) if reference is None else find(reference)):
        return found
    if reference is None:
        raise UsageError("There is no stored conversation yet.")
    hint = did_you_mean(reference, [summary.name for summary in summaries() if summary.name])
    raise UsageError(f"There is no conversation '{reference}'.{hint}")


def delete(ids: Sequence[int]) -> None:
    with _store(write=True) as db:
        db.executemany("DELETE FROM messages WHERE session = ?", [[number] for number in ids])
        db.executemany("DELETE FROM sessions WHERE id = ?", [[number] for number in ids])


def recent_prompts(limit: int = 200) -> list[str]:
    """What the user typed, the oldest first."""
    query = "SELECT body FROM messages WHERE role = 'user' AND length(body) < 20000 ORDER BY id DESC LIMIT ?"
    with _store() as db:
        return [_typed(_decode(body, Message)) for (body,) in db.execute(query, [limit])][::-1]


def _typed(message: Message) -> str:
    """Attachments come first, so the prompt is the last text."""
    return next((part.text for part in reversed(message.parts) if isinstance(part, Text)), "")


def _decode(text: Any, kind: type[T]) -> T:
    source = f"A damaged row of {path()}"
    return convert(files.parse_json(str(text), source), kind, source)


@contextmanager
def _store(write: bool = False) -> Iterator[sqlite3.Connection]:
    """A transaction. Reading creates nothing on disk."""
    file = path()
    try:
        if write:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
        with closing(_connect(file, write)) as db:
            yield db
            db.execute("COMMIT")
    except (OSError, sqlite3.Error, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot {'write to' if write else 'read'} {file}: {reason}.") from None


def _connect(file: Path | None, write: bool) -> sqlite3.Connection:
    db = sqlite3.connect(file if file and file.exists() else ":memory:", timeout=10, isolation_level=None)
    try:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        files.check_format(version, SCHEMA_VERSION, file)
        if not version and file and not write:  # another process is about to create it
            db.close()
            return _connect(None, write)
        for statement in () if version else _SCHEMA:
            db.execute(statement)
    except BaseException:
        db.close()
        raise
    return db
