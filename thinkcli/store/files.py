"""Read the files that people bring, and write ours safely."""

import codecs
import json
import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_FILE, MIB, LimitError
from thinkcli.core.model.messages import Image, Text

STDIN = Path("-")
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


def label(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a failure of the file system, or of decoding, into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot {action} {label(path)}: {error.strerror or error}.") from None
    except UnicodeError as error:
        raise UsageError(f"Cannot {action} {label(path)}: it is not UTF-8 text ({error}).") from None


def read_chunks(path: Path) -> Iterator[bytes]:
    """A file's bytes, as soon as they can be had."""
    with explained("read", path), nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
        yield from iter(lambda: file.read1(1 << 16), b"")  # type: ignore[union-attr]


def stream_text(path: Path) -> Iterator[str]:
    """A saved response. Bad bytes are left for the splitter to report."""
    chunks = read_chunks(path)
    first = next(chunks, b"")
    with explained("read", path):
        yield from codecs.iterdecode(chain([first], chunks), json.detect_encoding(first), "surrogateescape")


def read_bytes(path: Path) -> bytes:
    data = bytearray()
    for chunk in read_chunks(path):
        data += chunk
        if len(data) > MAX_FILE:
            raise UsageError(f"{label(path)} is larger than {MAX_FILE // MIB} MiB.")
    return bytes(data)


def read_text(path: Path) -> str:
    data = read_bytes(path)
    with explained("read", path):
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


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
    if isinstance(found, int) and found > newest:
        raise UsageError(f"{source} has format {found}, and this thinkcli reads up to {newest}. Upgrade thinkcli.")


def attachment(path: Path) -> Text | Image:
    if kind := _IMAGE_TYPES.get(path.suffix.lower()):
        from base64 import b64encode

        return Image(f"data:image/{kind};base64,{b64encode(read_bytes(path)).decode()}")
    text = read_text(path)
    if "\0" in text:
        raise UsageError(f"{path} is neither text nor an image ({', '.join(_IMAGE_TYPES)}).")
    return Text(f"<file name={jsontext.dumps(path.name)}>\n{text.removesuffix(chr(10))}\n</file>\n\n")


def write_atomically(path: Path, text: str, mode: int = 0o666) -> None:
    """Readers see the old file or the new one, whatever happens in between."""
    real = path.resolve()  # settings are often a link into a dotfiles repository
    draft = real.with_name(f".{real.name}.{os.getpid()}")
    with explained("write", path):
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def home(kind: str) -> Path:
    """The folder for `config` or `data`."""
    if own := os.environ.get("THINKCLI_HOME"):
        return Path(own).expanduser()
    import platformdirs

    return (platformdirs.user_config_path if kind == "config" else platformdirs.user_data_path)("thinkcli", False)
