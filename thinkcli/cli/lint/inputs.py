"""Find the requests in the files that `thinkcli lint` is given."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thinkcli.captures import fixtures, formats
from thinkcli.captures.capture import PROMPT_KEYS, Capture, OtherContentError, may_be_damaged_traffic
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import MAX_FILE
from thinkcli.store import files

_NO_REQUEST = "no request"


class SavedRequest(NamedTuple):
    """A request's body, and the capture that it comes from."""

    name: str
    capture: Capture
    body: Json


def files_named(sources: list[str]) -> list[Path]:
    paths = []
    for source in sources:
        if Path(source).is_dir():
            found = fixtures.resolve(source, fixtures.MAY_BE_CAPTURES)
            paths += [fixture.body for fixture in found if fixture.body]
        else:
            paths.append(Path(source))
    return paths


def requests_in(path: Path) -> Iterator[SavedRequest]:
    """Yield the requests in a file. Raises OtherContentError if it has none."""
    name = files.label(path)
    found = False
    for capture in formats.read(path):
        body = capture.client_request or capture.request
        if body is None and not (capture.url or capture.status):
            body = _bare_request(capture, name)
            capture.response = None
        if body is not None:
            found = True
            yield SavedRequest(f"{name}#{capture.number}" if capture.number else name, capture, body)
    if not found:
        hint = "`curl -v` does not print one: lint the file that you gave to curl."
        raise OtherContentError(f"{name} holds no request body.", _NO_REQUEST, hint)


def _bare_request(capture: Capture, name: str) -> Json:
    """Read a file that is not a capture as a request body."""
    pieces = (piece.encode(errors="surrogateescape") for piece in capture.response or [])
    text = files.decode(files.join_chunks(pieces, name, MAX_FILE), Path(name)).lstrip()
    is_stream = text.startswith(("data:", "event:", "HTTP/"))
    try:
        body = {} if is_stream else files.parse_json(text, name)
    except UsageError as error:
        if may_be_damaged_traffic(text):
            raise
        raise OtherContentError(str(error), _NO_REQUEST) from None
    if is_stream or (isinstance(body, dict) and wires.of_response(body)):
        hint = "`thinkcli replay --explain` reads it."
        raise OtherContentError(f"{name} is a response, not a request.", _NO_REQUEST, hint)
    if not (isinstance(body, dict) and any(key in body for key in PROMPT_KEYS)):
        message = f"{name} is JSON, but no request of a known wire: it has no messages, input or contents."
        raise OtherContentError(message, _NO_REQUEST)
    return body
