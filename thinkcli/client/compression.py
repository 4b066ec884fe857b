"""Decompress a body in small pieces, so that a tiny one cannot fill the memory before the splitter's limits see it."""

import zlib
from collections.abc import Iterable, Iterator, Mapping

from thinkcli.client.transport import TransportError

ACCEPTED = "gzip, deflate"

_PIECE = 1 << 16
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Decompressor:
    """Decodes one response body according to its Content-Encoding. Only gzip and deflate are accepted."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        codings = headers.get("content-encoding", "").lower().replace(",", " ").split()
        codings = [coding for coding in codings if coding in ("gzip", "x-gzip", "deflate", "br", "zstd")]
        if len(codings) > 1:
            raise TransportError("it is compressed more than once, and the limit is once", "permanent")
        if codings and codings[0] in ("br", "zstd"):
            raise TransportError(f"its compression is {codings[0]}, which was not asked for", "permanent")
        self._coding = codings[0] if codings else ""
        self._inflater: zlib._Decompress | None = None

    def pieces(self, chunk: bytes) -> Iterable[bytes]:
        """Decompress the next chunk, in pieces of bounded size. An uncompressed chunk is passed on whole."""
        return self._inflate(chunk) if self._coding and chunk else (chunk,)

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        if self._inflater is None:
            headerless = self._coding == "deflate" and data[0] & 0x0F != zlib.DEFLATED  # as some servers send it
            self._inflater = zlib.decompressobj(-zlib.MAX_WBITS if headerless else _GZIP_OR_ZLIB)
        while True:
            try:
                piece = self._inflater.decompress(data, _PIECE)
            except zlib.error as error:
                raise TransportError(f"its compression is damaged ({error})", "permanent") from None
            yield piece
            data = self._inflater.unconsumed_tail
            if self._inflater.eof:  # gzip members may follow each other
                data = self._inflater.unused_data
                self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            if not data and len(piece) < _PIECE:
                return
