"""Parse request bodies. An agent resends its whole history, so each message is kept, and parsed and read only once."""

import msgspec
from msgspec import Raw

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_PARTS, MIB
from thinkcli.core.wires.common.reading import KeptItem

_HISTORY_FIELDS = ("messages", "input")
_SHORTEST_BODY = 8192
_LONGEST_BODY = 8 * MIB
_GENERATION_SIZE = 8 * MIB
_SIZE_OF_AN_ITEM = 200  # beside its text

_split_object = msgspec.json.Decoder(dict[str, Raw]).decode
_split_list = msgspec.json.Decoder(list[Raw]).decode


class BodyParser:
    """Parses bodies, and keeps their messages by their bytes.

    There are two generations. When the newer is full, it replaces the older, so what is no longer sent is forgotten.
    """

    def __init__(self) -> None:
        self._newer: dict[bytes, KeptItem] = {}
        self._older: dict[bytes, KeptItem] = {}
        self._size = 0

    def parse(self, data: bytearray) -> object:
        """Parse a body. A large `data` is emptied, so that its memory is free. Raises ValueError or LimitError."""
        if _SHORTEST_BODY <= len(data) <= _LONGEST_BODY:
            try:
                return self._parse_in_pieces(data)
            except (msgspec.DecodeError, RecursionError):
                pass  # the lenient parser takes more, and words the error
        text = data.decode("utf-8-sig")
        data.clear()
        return jsontext.loads(text)

    def _parse_in_pieces(self, data: bytearray) -> Json:
        if self._size > _GENERATION_SIZE:
            self._older = self._newer
            self._newer = {}
            self._size = 0
        body = {}
        for name, raw in _split_object(data).items():
            is_history = name in _HISTORY_FIELDS and memoryview(raw)[0] == ord("[")
            items = _split_list(raw) if is_history else []
            if 0 < len(items) <= MAX_PARTS:
                body[name] = [self._newer.get(item) or self._keep(item) for item in map(bytes, items)]
            else:
                body[name] = jsontext.loads(str(raw, "utf-8"))
        return body

    def _keep(self, data: bytes) -> object:
        item = self._older.get(data) or jsontext.loads(data.decode())
        if not isinstance(item, dict):
            return item
        self._newer[data] = item if isinstance(item, KeptItem) else KeptItem(item)
        self._size += len(data) + _SIZE_OF_AN_ITEM
        return self._newer[data]
