"""Remember replies for clients that drop their reasoning, or that refer to them by id.

A reply is found by its own random id, which only its conversation has seen. One that has no calls, and so shows the
client no id, is also found by a digest of the conversation. If two replies ever share that digest, it finds neither.

While the file is locked, full or otherwise unusable, replies wait in memory, and are found there.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from thinkcli.core.limits import MIB
from thinkcli.core.model.messages import Message
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.reply_database import Record, ReplyDatabase
from thinkcli.store import files

T = TypeVar("T")

MAX_FILE_SIZE = 256 * MIB
MAX_MEMORY_SIZE = 64 * MIB

_LAST_WAIT = 2.0  # seconds for a lock, when the server stops
_CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def default_path() -> Path:
    return files.home("data") / "serve" / "replies.db"


class ReplyStore:
    """The replies that a server has given. With no `path`, they last only as long as the process."""

    def __init__(self, path: Path | None, warn: Callable[[str], None], max_size: int = MAX_FILE_SIZE) -> None:
        self._path = path
        self._warn = warn
        self._max_size = max_size
        self._memory = ReplyDatabase(None, min(max_size, MAX_MEMORY_SIZE))
        self._file: ReplyDatabase | None = None
        self._last_problem = ""
        with self._surviving_errors():
            file = self._open_file()
            if file:
                file.prune()

    def keep(self, record: Record) -> None:
        with self._surviving_errors():
            file = self._open_file()
            if file:
                self._move_to(file)
                file.add(record)
                return
        self._memory.add(record)

    def by_id(self, reply_id: str) -> Message | None:
        return next(filter(None, self._ask(lambda database: database.reply(reply_id))), None)

    def with_prompt(self, reply_id: str) -> Record | None:
        """A reply with the messages before it, for a request that goes on from it."""
        return next(filter(None, self._ask(lambda database: database.record(reply_id))), None)

    def by_digest(self, digest: bytes) -> Message | None:
        """The reply with this digest, unless another has ever had it too."""
        matches = [match for found in self._ask(lambda database: database.with_digest(digest)) for match in found]
        return matches[0].reply if len(matches) == 1 and not matches[0].ambiguous else None

    def delete(self, reply_id: str) -> bool:
        """Forget a reply and its prompt. Returns whether it was stored."""
        try:
            file = self._open_file()
            in_file = file is not None and file.delete(reply_id)
            if file:
                file.erase_log()
        except (OSError, sqlite3.Error) as error:
            raise RefusalError(503, f"Nothing was deleted, since the store cannot be written: {error}.") from None
        return self._memory.delete(reply_id) or in_file

    def close(self) -> None:
        if self._path and self._memory.oldest_id():
            with self._surviving_errors():
                file = self._open_file()
                assert file
                file.wait_for_locks(_LAST_WAIT)
                self._move_to(file)
            if self._memory.oldest_id():
                self._warn(f"Some replies could not be written to {self._path}, so their reasoning is not kept.")
        if self._file:
            self._file.close()
        self._memory.close()

    def _open_file(self) -> ReplyDatabase | None:
        if self._path and not self._file:
            self._file = ReplyDatabase(self._path, self._max_size)
        return self._file

    def _move_to(self, file: ReplyDatabase) -> None:
        for reply_id in iter(self._memory.oldest_id, None):
            record = self._memory.record(reply_id)
            assert record
            file.add(record)
            self._memory.delete(reply_id)

    def _ask(self, question: Callable[[ReplyDatabase], T]) -> list[T]:
        """Run a query on the database in memory, and on the file if it can be read."""
        answers = [question(self._memory)]
        with self._surviving_errors():
            file = self._open_file()
            if file:
                answers.append(question(file))
        return answers

    @contextmanager
    def _surviving_errors(self) -> Iterator[None]:
        """Report a problem with the file once, and go on. A corrupt file is replaced."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            kind = getattr(error, "sqlite_errorname", "")
            if kind.startswith(_CORRUPT):
                self._discard_file()
                problem = f"{self._path} was corrupt, so a new one takes its place."
            elif kind.startswith("SQLITE_BUSY"):
                return
            else:
                problem = f"Replies are kept in memory while {self._path} cannot be used: {error}"
            if problem != self._last_problem:
                self._last_problem = problem
                self._warn(problem)

    def _discard_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()
