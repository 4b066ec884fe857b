"""Stream a call's arguments to a client before it is known whether they need a repair.

They are rewritten as compact JSON, which a repaired call is then also written as, so what has been sent stays a prefix.
What has been sent always ends inside a string or at the first brace. So it never parses, and no client can run a call
that is not whole.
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
        self._raw_rest: list[str] = []  # the provider's text after what has been sent, up to `_unread`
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
            self._raw_rest.append(delta)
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
        if self._stopped or len(self._unread) > _LONGEST_UNFINISHED:
            self._stopped = True
            self._raw_rest.append(self._unread)
            self._unread = ""
        return "".join(self._sent[start:])

    def completed(self, call: ToolCall) -> str:
        """Return the finished call's arguments in a form that begins with what was sent.

        If a repair has changed that part, or none was possible, they are the provider's own.
        """
        arguments = call.arguments
        repaired = _compact(arguments)
        if isinstance(arguments, dict) and repaired.startswith(self.sent):
            return repaired
        return "".join([*self._sent, *self._raw_rest, self._unread])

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
        self._raw_rest.append(found[0])
        if is_first and not self._stopped:
            self._send("")  # a client would take no text at all for a call with no arguments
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
        piece = json.loads(f'"{found[0]}"', strict=False)
        if not self._string.strip() and piece.lstrip().startswith(("[", "{")) and not self._is_declared_a_string():
            self._stopped = True  # it may be a list or an object that the model has put in quotes
            return position
        if piece:
            self._send(piece)
        if not text.startswith('"', found.end()):
            return found.end()
        self._in_string = False
        self._unsent.append('"')
        self._raw_rest.append('"')
        return found.end() + 1

    def _send(self, piece: str) -> None:
        self._string += piece[: _LONGEST_UNFINISHED - len(self._string)]
        self._sent += [*self._unsent, _compact(piece)[1:-1]]
        self._unsent = []
        self._raw_rest = []

    def _is_declared_a_string(self) -> bool:
        return self._depth == 1 and paths.get(self._schema, f"properties.{self._key}.type") == "string"


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
