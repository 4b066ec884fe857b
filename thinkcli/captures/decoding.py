"""Turn a saved body's bytes into text."""

from collections.abc import Iterable, Iterator

from thinkcli.client.compression import Decompressor
from thinkcli.client.exchange import TransportError
from thinkcli.core.errors import UsageError
from thinkcli.store import files

GZIP = b"\x1f\x8b"


def gunzipped(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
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
    """Recorders keep a body as it came, which may be compressed. Bad bytes are left for the splitter to report."""
    if data.startswith(GZIP):
        data = files.join_chunks(gunzipped([data], "A body"), "A body")
    return data.decode(errors="surrogateescape")
