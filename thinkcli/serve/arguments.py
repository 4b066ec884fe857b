"""Stream a call's arguments to a client before it is known whether they need a repair.

They are rewritten as compact JSON, which a repaired call is then also written as, so what has been sent stays a prefix.
What has been sent always ends inside a string, and so never parses: no client can run a call that is not whole.
"""

import json
import re

from thinkcli.core import paths
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import ToolCall

_HEX = "[0-9a-fA-F]"
_PAIR = rf"\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_STRING_TEXT = re.compile(rf'(?:[^"\\]+|\\["\\/bfnrt]|{_PAIR}|\\u(?![dD][89a-fA-F]){_HEX}{{4}})*')
_TOKEN = re.compile(r'\s*([{}\[\]:,"]|(?:-?\d[\d.eE+-]*|true|false|null)(?=[\s,\]}]))')
_LONGEST_UNFINISHED = 64  # characters of an escape or a number that may still become valid


class ArgumentStream:
    """Takes the deltas of one call's arguments, and gives what is safe to send. At any doubt, it sends no more."""

    def __init__(self, schema: Json) -> None:
        self._schema = schema
        self._unread = ""
        self._unsent: list[str] = []  # tokens that go out with the next text of a string
        self._sent: list[str] = []
        self._depth = 0
        self._in_string = False
        self._string = ""  # the start of the string that was begun last
        self._key = ""  # the last key of the outermost object
        self._stopped = False

    @property
    def sent(self) -> str:
        return "".join(self._sent)

    def feed(self, delta: str) -> str:
        if self._stopped:
            return ""
        text = self._unread + delta
        start = len(self._sent)
        position = 0
        while not self._stopped:
            end = self._read_string(text, position) if self._in_string else self._read_token(text, position)
            if end == position:
                break
            position = end
        self._unread = text[position:]
        if len(self._unread) > _LONGEST_UNFINISHED:
            self._stopped = True
        return "".join(self._sent[start:])

    def completed(self, call: ToolCall) -> str | None:
        """Return the finished call's arguments, or None if they are broken or do not begin with what was sent."""
        arguments = call.arguments
        whole = _compact(arguments)
        return whole if isinstance(arguments, dict) and whole.startswith(self.sent) else None

    def _read_token(self, text: str, position: int) -> int:
        found = _TOKEN.match(text, position)
        if found is None:
            return position
        token = found[1]
        if token in ("{", "["):
            self._depth += 1
        elif token in ("}", "]"):
            self._depth -= 1
        elif token == ":" and self._depth == 1:
            self._key = self._string
        elif token == '"':
            self._in_string = True
            self._string = ""
        elif token[0] in "-0123456789":
            token = self._number(token)
        is_first = not (self._sent or self._unsent)
        if self._depth < 1 or (is_first and token != "{"):
            self._stopped = True
        self._unsent.append(token)
        return found.end()

    def _number(self, token: str) -> str:
        try:
            return _compact(json.loads(token))
        except ValueError:
            self._stopped = True
            return token

    def _read_string(self, text: str, position: int) -> int:
        found = _STRING_TEXT.match(text, position)
        assert found
        if found[0]:
            self._send_text(json.loads(f'"{found[0]}"', strict=False))
        if not text.startswith('"', found.end()):
            return found.end()
        self._in_string = False
        self._unsent.append('"')
        return found.end() + 1

    def _send_text(self, text: str) -> None:
        if not self._string and text.startswith(("[", "{")) and not self._is_declared_a_string():
            self._stopped = True  # it may be a list or an object that the model has put in quotes
            return
        self._string += text[: _LONGEST_UNFINISHED - len(self._string)]
        self._sent += [*self._unsent, _compact(text)[1:-1]]
        self._unsent = []

    def _is_declared_a_string(self) -> bool:
        return self._depth == 1 and paths.get(self._schema, f"properties.{self._key}.type") == "string"


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
