"""Read VCR cassettes, as vcrpy, Ruby's VCR and go-vcr write them, in YAML or JSON."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml
from msgspec import Struct

from thinkcli.captures import yaml_lists
from thinkcli.captures.capture import Capture, is_model_call, read_request_body
from thinkcli.captures.decoding import body_text
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_count, as_object, as_text
from thinkcli.core.limits import LimitError

_COMPRESSION = re.compile(r"\b(?:deflate|br|zstd)\b")
_BINARY = re.compile("[\x00-\x08\udc80-\udcff]")  # control characters, and bytes that are not UTF-8


class _JsonCassette(Struct):
    """The list of interactions, under either of its names. They stay raw, to be decoded one at a time."""

    interactions: list[msgspec.Raw] = []
    http_interactions: list[msgspec.Raw] = []


def read_yaml(chunks: Iterator[bytes], name: str) -> Iterator[Capture]:
    """Yield the model calls in a YAML cassette. `name` is the file's name in error messages."""
    return _captures(yaml_lists.items_under(_JsonCassette.__struct_fields__, chunks), name)


def read_json(data: bytes, name: str) -> Iterator[Capture]:
    """Yield the model calls in a JSON cassette. `name` is the file's name in error messages."""
    return _captures(_json_interactions(data), name)


def _json_interactions(data: bytes) -> Iterator[Any]:
    cassette = msgspec.json.decode(data, type=_JsonCassette)
    for raw in cassette.interactions or cassette.http_interactions:
        yield jsontext.loads(bytes(raw).decode())


def _captures(interactions: Iterator[Any], name: str) -> Iterator[Capture]:
    try:
        for number, interaction in enumerate(map(as_object, interactions), 1):
            capture = _capture(as_object(interaction.get("request")), as_object(interaction.get("response")), number)
            if capture:
                yield capture
    except yaml.YAMLError as error:
        # The parser's own message quotes the file, which may hold a key, so only the line number is shown.
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else 1
        raise UsageError(f"{name} looks like a VCR cassette, but is not valid YAML at line {line}.") from None
    except (ValueError, TypeError, RecursionError, LimitError) as error:
        raise UsageError(f"{name} looks like a VCR cassette, but is damaged: {error}.") from None


def _capture(request: Json, response: Json, number: int) -> Capture | None:
    """Convert one interaction, or return None if it is not a model call."""
    url = as_text(request.get("uri") or request.get("url"))
    request_body = read_request_body(_body(request))
    if not is_model_call(as_text(request.get("method")), url, request_body):
        return None
    response_body = _body(response)
    return Capture(
        response=None if response_body is None else [response_body],
        status=_status(response),
        url=url,
        request=request_body,
        headers=as_object(request.get("headers")),
        number=number,
        shortfall=_shortfall(response, response_body or ""),
    )


def _shortfall(response: Json, body: str) -> str:
    """Return an error message if the recorder has kept the body in a compression that is not read here."""
    headers = {str(name).lower(): value for name, value in as_object(response.get("headers")).items()}
    coding = _COMPRESSION.search(str(headers.get("content-encoding", "")).lower())
    if not coding or not _BINARY.search(body):  # a recorder may decompress a body and keep its header
        return ""
    return (
        f"the cassette holds the response still compressed ({coding[0]}). "
        "Record it again with decode_compressed_response=True."
    )


def _status(response: Json) -> int | None:
    """Find the HTTP status, which each recorder keeps under a different key."""
    nested = as_object(response.get("status")).get("code")
    return as_count(nested or response.get("status_code") or response.get("code"))


def _body(message: Json) -> str | None:
    """Return the body of a request or response as text, however the recorder has stored it."""
    if message.get("parsed_body") is not None:
        return jsontext.dumps(message["parsed_body"])
    body = message.get("body", message.get("content"))
    if isinstance(body, dict):
        encoded = body.get("base64_string")
        body = b64decode(encoded) if encoded else body.get("string")
    if isinstance(body, bytes):
        return body_text(body)
    return body if isinstance(body, str) else None
