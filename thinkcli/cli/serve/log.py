"""Write serve's log to stderr, or to a file while a client has the screen."""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thinkcli.serve import reply_store
from thinkcli.store import files
from thinkcli.ui.plain.output import inert

Write = Callable[[str], None]

_FILES_KEPT = 20
_MOST_LINES_WAITING = 10_000
_LAST_WAIT = 1.0  # seconds


@contextmanager
def to_stderr() -> Iterator[Write]:
    """Write from a thread, so that a pipe which nobody reads costs log lines and never stalls the server."""
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def write_all() -> None:
        # A file of its own, since Python cannot exit while a thread holds the lock of sys.stderr.
        with suppress(OSError), open(sys.stderr.fileno(), "wb", buffering=0, closefd=False) as stderr:
            for line in iter(lines.get, None):
                stderr.write(_encoded(line))

    def write(line: str) -> None:
        if lines.qsize() < _MOST_LINES_WAITING:
            lines.put(line)

    thread = threading.Thread(target=write_all, daemon=True)
    thread.start()
    try:
        yield write
    finally:
        lines.put(None)
        thread.join(_LAST_WAIT)


@contextmanager
def to_file(path: Path) -> Iterator[Write]:
    with path.open("ab", buffering=0) as file:

        def write(line: str) -> None:
            with suppress(OSError):
                file.write(_encoded(line))

        yield write


def new_file() -> Path:
    """Make a log file in the data folder, where only the newest few are kept."""
    folder = reply_store.default_path().parent
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    try:
        files.create_private(path)
        for old in sorted(folder.glob("[0-9]*-*.log"))[:-_FILES_KEPT]:
            old.unlink(missing_ok=True)
    except OSError:
        return Path(os.devnull)
    return path


def _encoded(line: str) -> bytes:
    return f"{inert(line)}\n".encode(sys.stderr.encoding, "replace")
