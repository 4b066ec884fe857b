"""The conversations' SQLite file: its schema, its transactions, and its migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from thinkcli.core.errors import UsageError
from thinkcli.store import files

FORMAT = 3

_FORMAT_2 = (
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, title TEXT NOT NULL, model TEXT NOT NULL,
        updated REAL NOT NULL, turns INTEGER NOT NULL, setup TEXT NOT NULL)""",
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, role TEXT NOT NULL, body TEXT NOT NULL)""",
    "CREATE INDEX messages_by_session ON messages (session, role)",
    "CREATE INDEX sessions_by_time ON sessions (updated)",
)
_ADDED_IN_FORMAT_3 = (
    "CREATE TABLE attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, body TEXT NOT NULL)",
    "CREATE INDEX attempts_by_session ON attempts (session)",
)
_BUSY_TIMEOUT = 30  # seconds


def path() -> Path:
    return files.home("data") / "sessions.db"


@contextmanager
def transaction(write: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the database for one transaction, which is committed unless the block raises.

    Without `write`, nothing on disk is created or changed: a missing or older database is set up in memory.
    """
    try:
        with closing(_connect(path(), write)) as db:
            yield db
            db.execute("COMMIT")
    except (OSError, sqlite3.Error, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot {'write to' if write else 'read'} {path()}: {reason}.") from None


def _connect(file: Path, write: bool) -> sqlite3.Connection:
    if write:
        files.create_private(file)
    db = sqlite3.connect(file if file.exists() else ":memory:", timeout=_BUSY_TIMEOUT, isolation_level=None)
    try:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        files.check_format(version, FORMAT, file)
        if version < FORMAT:
            if not write:
                db = _copy_in_memory(db)
            _upgrade(db, version)
    except BaseException:
        db.close()
        raise
    return db


def _copy_in_memory(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    with closing(db):
        db.backup(copy)
    copy.execute("BEGIN")
    return copy


def _upgrade(db: sqlite3.Connection, version: int) -> None:
    if version == 0:
        for statement in _FORMAT_2:
            db.execute(statement)
    elif version == 1:
        from thinkcli.store.migration import from_format_1

        from_format_1(db)
    for statement in _ADDED_IN_FORMAT_3:
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")
