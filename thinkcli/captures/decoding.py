"""Turn a saved body's bytes into text."""

import codecs
from collections.abc import Iterable, Iterator

from thinkcli.client.compression import Decompressor
from thinkcli.client.transport import TransportError
from thinkcli.core.errors import UsageError
from thinkcli.store import files

GZIP = b"\x1f\x8b"
"""The first bytes of gzip data."""

_WINDOWS_1252_BYTES = {ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0xA0)}
"""The byte behind each character that Windows-1252 reads differently from Latin-1."""


def gunzipped(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Decompress a gzip file piece by piece. Raise UsageError if it is damaged or empty."""
    decompressor = Decompressor({"content-encoding": "gzip"})
    size = 0
    try:
        for chunk in chunks:
            for piece in decompressor.pieces(chunk):
                size += len(piece)
                yield piece
    except TransportError as error:
        raise UsageError(f"{name} is a gzip file, but {error}.") from None
    if not size:
        raise UsageError(f"{name} is a gzip file, but it is empty or cut short.")


def body_text(data: bytes) -> str:
    """Decode a saved body, which may still be compressed. Invalid bytes are kept for the splitter to report."""
    if data.startswith(GZIP):
        data = files.join_chunks(gunzipped([data], "A body"), "A body")
    return data.decode(errors="surrogateescape")


def read_again_as_utf8(text: str) -> str:
    """Undo a recorder's reading of UTF-8 as Latin-1 or Windows-1252, its default where a body names no charset."""
    if text.isascii():
        return text
    try:
        data = text.translate(_WINDOWS_1252_BYTES).encode("latin-1")
        return codecs.getincrementaldecoder("utf-8")().decode(data)  # the body may end in the middle of a character
    except UnicodeError:
        return text
