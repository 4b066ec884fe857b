"""Stored conversations, in one file that only its owner can read."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.validate import convert
from thinkcli.store import database, files
from thinkcli.store.database import transaction
from thinkcli.store.setup import Setup
from thinkcli.store.tool_tokens import without_tool_tokens

T = TypeVar("T")

SUMMARY = "SELECT id, name, title, model, updated, turns FROM sessions"


class Summary(NamedTuple):
    """The facts about a conversation that a list shows, without its messages."""

    id: int
    name: str | None
    title: str
    model: str
    """The `provider:model` that answered last, or empty if none has."""
    updated: float
    turns: int

    def __str__(self) -> str:
        return f"{self.id} ({self.name or self.title})"


class Attempt(Struct, frozen=True):
    """Messages that a retry or an undo removed from a conversation. They are kept for their cost."""

    turn: int
    reason: Literal["retried", "undone"]
    messages: tuple[Message, ...]
    """For a turn that was undone, these hold only the usage and the timing."""


class Session:
    """One stored conversation. Each `save` is one transaction."""

    def __init__(self, name: str | None = None) -> None:
        self.id: int | None = None
        self.name = name
        self.setup: Setup | None = None
        self.attempts: list[Attempt] = []
        self._saved: list[tuple[int, Message]] = []  # each stored message, with its row's id
        self._saved_attempts = 0

    @classmethod
    def open(cls, summary: Summary) -> "Session":
        """Load a conversation's setup, messages and attempts."""
        session = cls(summary.name)
        session.id = summary.id
        with transaction() as db:
            for (setup,) in db.execute("SELECT setup FROM sessions WHERE id = ?", [summary.id]):
                session.setup = decode(setup, Setup)
            rows = db.execute("SELECT id, body FROM messages WHERE session = ? ORDER BY id", [summary.id])
            session._saved = [(row, decode(body, Message)) for row, body in rows]
            rows = db.execute("SELECT body FROM attempts WHERE session = ? ORDER BY id", [summary.id])
            session.attempts = [decode(body, Attempt) for (body,) in rows]
        session._saved_attempts = len(session.attempts)
        return session

    @property
    def messages(self) -> list[Message]:
        return [message for _, message in self._saved]

    @property
    def replaced_messages(self) -> list[Message]:
        """The messages of all attempts, which count towards the cost."""
        return [message for attempt in self.attempts for message in attempt.messages]

    def save(self, messages: Sequence[Message], setup: Setup) -> bool:
        """Make the store hold `messages`: add the new ones, and drop those that have been taken back.

        If another process has changed the conversation meanwhile, this one goes on as a copy, and True is returned.
        """
        with transaction(write=True) as db:
            session_id = self._stored_id(db)
            forked = session_id is not None and self._changed_elsewhere(db, session_id)
            name = None if forked else self.name
            if session_id is None or forked:
                session_id = _insert_session(db, name, messages)

            kept: list[tuple[int, Message]] = []
            new_attempts = self.attempts
            if session_id == self.id:
                kept = self._unchanged_start(messages)
                new_attempts = self.attempts[self._saved_attempts :]
                db.executemany("DELETE FROM messages WHERE id = ?", [[row] for row, _ in self._saved[len(kept) :]])
            new_messages = messages[len(kept) :]

            added = [(_insert_message(db, session_id, message), message) for message in new_messages]
            for attempt in new_attempts:
                db.execute("INSERT INTO attempts (session, body) VALUES (?, ?)", [session_id, jsontext.dumps(attempt)])
            turns = sum(message.role == "user" for message in messages)
            db.execute("UPDATE sessions SET turns = ? WHERE id = ?", [turns, session_id])
            _mark_answered(db, session_id, new_messages, setup)
        self.id = session_id
        self.name = name
        self._saved = kept + added
        self._saved_attempts = len(self.attempts)
        return forked

    def rename(self, name: str) -> None:
        """Name this conversation. One that is not stored yet gets the name when it is first saved."""
        _set_name(self.id, name)
        self.name = name

    def _stored_id(self, db: sqlite3.Connection) -> int | None:
        """Find this conversation's row by id or name. There is none if it is new or has been deleted."""
        query = "SELECT id FROM sessions WHERE id = :id OR name = :name ORDER BY id IS NOT :id"
        row = db.execute(query, {"id": self.id, "name": self.name}).fetchone()
        return int(row[0]) if row else None

    def _changed_elsewhere(self, db: sqlite3.Connection, session_id: int) -> bool:
        rows = db.execute("SELECT id FROM messages WHERE session = ? ORDER BY id", [session_id])
        return session_id != self.id or [row for (row,) in rows] != [row for row, _ in self._saved]

    def _unchanged_start(self, messages: Sequence[Message]) -> list[tuple[int, Message]]:
        """The saved messages that are still at the start of `messages`, with their rows."""
        kept = []
        for (row, saved), message in zip(self._saved, messages, strict=False):
            if saved is not message:
                break
            kept.append((row, saved))
        return kept


def summaries(limit: int | None = None) -> list[Summary]:
    """List the stored conversations, the newest first."""
    with transaction() as db:
        return list(map(Summary._make, db.execute(f"{SUMMARY} ORDER BY updated DESC LIMIT ?", [limit or -1])))


def find(reference: str) -> Summary | None:
    """Find a conversation by its number, or else by its name."""
    fits_an_integer = _is_number(reference) and len(reference) < 18  # SQLite's have 64 bits
    number = int(reference) if fits_an_integer else None
    with transaction() as db:
        rows = db.execute(
            f"{SUMMARY} WHERE id = :id OR name = :name ORDER BY id IS NOT :id", {"id": number, "name": reference}
        )
        return next(map(Summary._make, rows), None)


def newest(answered: bool) -> Summary:
    """Find the newest conversation. With `answered`, one whose requests all failed does not count."""
    with transaction() as db:
        rows = db.execute(f"{SUMMARY} WHERE model != '' OR NOT ? ORDER BY updated DESC LIMIT 1", [answered]).fetchall()
    if not rows:
        raise UsageError("There is no stored conversation yet.")
    return Summary._make(rows[0])


def require(reference: str | None) -> Summary:
    """Find a conversation, or the newest if `reference` is None. Raises UsageError if there is none."""
    if reference is None:
        return newest(answered=False)
    found = find(reference)
    if not found:
        nearest = did_you_mean(reference, [summary.name for summary in summaries() if summary.name])
        raise UsageError(f"There is no conversation '{reference}'.{nearest}")
    return found


def check_name(name: str) -> str:
    """Return a name for a new conversation, or raise UsageError if it is empty or a number."""
    if _is_number(name.strip()):
        raise UsageError(f"There is no conversation {name}, and a new name cannot be a number: numbers are given out.")
    if not name.strip():
        raise UsageError("A conversation's name cannot be empty.")
    return name


def rename(summary: Summary, name: str) -> None:
    _set_name(summary.id, name)


def delete(ids: Sequence[int]) -> None:
    with transaction(write=True) as db:
        db.executemany("DELETE FROM messages WHERE session = ?", [[number] for number in ids])
        db.executemany("DELETE FROM attempts WHERE session = ?", [[number] for number in ids])
        db.executemany("DELETE FROM sessions WHERE id = ?", [[number] for number in ids])


def recent_prompts(limit: int = 200) -> list[Message]:
    """The user's latest prompts from all conversations, the oldest first."""
    query = "SELECT body FROM messages WHERE role = 'user' AND length(body) < 20000 ORDER BY id DESC LIMIT ?"
    with transaction() as db:
        newest_first = [decode(body, Message) for (body,) in db.execute(query, [limit])]
    return newest_first[::-1]


def typed_text(message: Message) -> str:
    """The text that the user typed. It is the message's last text, since attachments come first."""
    return next((part.text for part in reversed(message.parts) if isinstance(part, Text)), "")


def decode(text: Any, kind: type[T]) -> T:
    """Decode a stored row's JSON as `kind`. A damaged row raises UsageError."""
    source = "A damaged row of the conversations"
    try:
        return convert(files.parse_json(str(text), source), kind, source)
    except UsageError as error:
        raise UsageError(f"{error} They are in {database.path()}.") from None


def _set_name(session_id: int | None, name: str) -> None:
    """Check that a name is free, and give it to the conversation if that has been stored."""
    if _is_number(name.strip()):
        raise UsageError("A conversation's name cannot be a number: numbers are given out.")
    with transaction(write=True) as db:
        others = db.execute("SELECT 1 FROM sessions WHERE name = ? AND id IS NOT ?", [check_name(name), session_id])
        if others.fetchone():
            raise UsageError(f"Another conversation is named '{name}'.")
        db.execute("UPDATE sessions SET name = ? WHERE id = ?", [name, session_id])


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal()


def _insert_session(db: sqlite3.Connection, name: str | None, messages: Sequence[Message]) -> int:
    opening = next((typed_text(message) for message in messages if message.role == "user"), "")
    title = " ".join(opening[:400].split())[:80].encode(errors="replace").decode()
    insert = "INSERT INTO sessions (name, title, model, updated, turns, setup) VALUES (?, ?, '', ?, 0, '{}')"
    return db.execute(insert, [name, title, time.time()]).lastrowid or 0


def _insert_message(db: sqlite3.Connection, session_id: int, message: Message) -> int:
    body = jsontext.dumps(replace(without_tool_tokens(message), path=""))
    insert = "INSERT INTO messages (session, role, body) VALUES (?, ?, ?)"
    return db.execute(insert, [session_id, message.role, body]).lastrowid or 0


def _mark_answered(db: sqlite3.Connection, session_id: int, added: Sequence[Message], setup: Setup) -> None:
    """Record the model, time and setup of the latest answer.

    A failed request does not make its conversation the newest, and changes the setup only if no model has answered yet.
    """
    stored = jsontext.dumps(setup.for_the_store())
    for message in reversed(added):
        if message.origin and (message.parts or message.finish == "stop"):
            model = f"{message.origin.provider}:{message.origin.model}"
            values = [model, time.time(), stored, session_id]
            db.execute("UPDATE sessions SET model = ?, updated = ?, setup = ? WHERE id = ?", values)
            return
    db.execute("UPDATE sessions SET setup = ? WHERE id = ? AND model = ''", [stored, session_id])
