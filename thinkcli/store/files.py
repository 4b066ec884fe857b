"""Read users' files within size limits, and write files atomically. Failures become messages that name the file."""

import io
import json
import os
import select
import stat
import sys
import threading
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_FILE, MIB, LimitError

STDIN = Path("-")

_READ_SIZE = 1 << 16
_creating_a_file = threading.Lock()


def label(path: Path) -> str:
    """Name a file for use in a message."""
    return "standard input" if path == STDIN else str(path)


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a failure of the file system, or of decoding, into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot {action} {label(path)}: {error.strerror or error}.") from None
    except UnicodeError:
        cure = "Save it as UTF-8, or convert it with `iconv -f ENCODING -t UTF-8`."
        raise UsageError(f"Cannot {action} {label(path)}: it is not UTF-8 text. {cure}") from None


# Reading


def read_chunks(path: Path) -> Iterator[bytes]:
    """Yield a file's bytes as they become available. The path `-` means standard input."""
    with explained("read", path):
        if path != STDIN:
            with path.open("rb", buffering=0) as file:
                yield from _chunks_of(file.fileno())
        elif sys.stdin is None:
            raise UsageError("Cannot read standard input: it is closed.")
        else:
            yield from _chunks_of(sys.stdin.fileno())


def _chunks_of(descriptor: int) -> Iterator[bytes]:
    while True:
        try:
            chunk = os.read(descriptor, _READ_SIZE)
        except BlockingIOError:  # a parent process has left it non-blocking
            select.select([descriptor], [], [])
            continue
        if not chunk:
            return
        yield chunk


def within_limit(chunks: Iterable[bytes], name: str, limit: int) -> Iterator[bytes]:
    """Pass chunks on, and raise UsageError once they add up to more than `limit` bytes."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise UsageError(f"{name} is larger than {limit // MIB} MiB.")
        yield chunk


def join_chunks(chunks: Iterable[bytes], name: str, limit: int = MAX_FILE) -> bytes:
    joined = io.BytesIO()  # unlike a bytearray, it gives its bytes without a copy
    joined.writelines(within_limit(chunks, name, limit))
    return joined.getvalue()


def read_bytes(path: Path) -> bytes:
    return join_chunks(read_chunks(path), label(path))


def decode(data: bytes, path: Path) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and turn every line ending into a newline. `path` is for the error message."""
    with explained("read", path):
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def parse_json(text: str, source: str) -> Any:
    try:
        return jsontext.loads(text)
    except (ValueError, LimitError) as error:
        raise UsageError(f"{source} is not valid JSON: {error}.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), label(path))


def parse_toml(text: str, path: Path) -> Json:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def read_toml(path: Path) -> Json:
    return parse_toml(read_text(path), path)


def check_format(found: object, newest: int, source: object) -> None:
    """Refuse data whose format number is higher than the newest that this release reads."""
    if isinstance(found, int) and found > newest:
        raise UsageError(f"{source} has format {found}, and this thinkcli reads up to {newest}. Upgrade thinkcli.")


# Writing


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe or a device, which is written to and never replaced."""
    if path.absolute().as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


def holds_data(path: Path) -> bool:
    """Whether writing to `path` would replace something."""
    with explained("write", path):
        if path.is_dir():
            raise UsageError(f"Cannot write {path}: it is a folder.")
        return not is_stream(path) and path.exists() and path.stat().st_size > 0


def check_writable(path: Path) -> None:
    """Create the file's folder and check that it is writable, so that a command can fail before it does any work."""
    with explained("write", path):
        if not is_stream(path):
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            if not os.access(path.resolve().parent, os.W_OK):
                raise UsageError(f"Cannot write {path}: its folder is read-only.")


def write(path: Path, content: str | bytes, private: bool = False) -> None:
    """Replace a file atomically, or write to a pipe or device. Only its owner can read a `private` file."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with explained("write", path):
        if is_stream(path):
            _write_through(path, data)
        else:
            _replace(path.resolve(), data, private)  # settings are often a link into a dotfiles repository


def _write_through(path: Path, data: bytes) -> None:
    if sys.platform == "win32":  # it has devices such as NUL, but no O_NONBLOCK
        path.write_bytes(data)
        return
    # Without O_NONBLOCK, opening a pipe that nobody reads would wait for ever.
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
    with os.fdopen(descriptor, "wb") as stream:
        os.set_blocking(descriptor, True)
        stream.write(data)


def _replace(path: Path, data: bytes, private: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    mode = 0o600 if private else 0o666
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists() and not private:
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Let one process at a time read, change and write a file."""
    from filelock import FileLock

    with explained("write", path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=30):
            yield


def create_private(path: Path) -> None:
    """Create a file that only its owner can read, unless it exists.

    An existing file is never opened, because closing any descriptor of a file drops all the POSIX locks that the
    process holds on it, SQLite's included. For the same reason other threads wait until a new file is closed.
    """
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    target = os.path.realpath(path)  # O_EXCL does not follow a link
    with _creating_a_file, suppress(FileExistsError):
        os.close(os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def home(kind: str) -> Path:
    """The folder in which thinkcli keeps its `config` or its `data`. THINKCLI_HOME overrides both."""
    if os.environ.get("THINKCLI_HOME"):
        return Path(os.environ["THINKCLI_HOME"]).expanduser()
    import platformdirs

    folder_of = platformdirs.user_config_path if kind == "config" else platformdirs.user_data_path
    return folder_of("thinkcli", appauthor=False)
