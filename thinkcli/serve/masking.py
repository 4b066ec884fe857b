"""Keep the provider's credentials out of a response that is otherwise passed on as it is."""

from thinkcli.client.transport import HttpRequest
from thinkcli.core.secrets import Redactor, is_placeholder

_NEVER_IN_A_KEY = (b"\n", b"\r", b" ", b'"', b"}")
_LONGEST_HELD = 8192  # bytes


class BodyMask:
    """Masks secrets in a body that comes in chunks. A chunk's unfinished last word waits, since it may begin one."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        data = self._held + chunk
        end = max(map(data.rfind, _NEVER_IN_A_KEY)) + 1
        if len(data) - end > _LONGEST_HELD:
            end = len(data)
        self._held = data[end:]
        return masked(data[:end], self._redactor)

    def rest(self) -> bytes:
        return masked(self._held, self._redactor)


def masked(data: bytes, redactor: Redactor) -> bytes:
    return redactor.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def redactor_for_model_text(sent: HttpRequest) -> Redactor:
    """Build a redactor of a request's credentials, except placeholders, which may be words of the answer."""
    redactor = Redactor()
    redactor.url(sent.url)
    redactor.headers({name: value for name, value in sent.headers.items() if not is_placeholder(value.split(" ")[-1])})
    return redactor
