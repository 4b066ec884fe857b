"""Read VCR cassettes, as vcrpy, Ruby's VCR and go-vcr write them, in YAML or JSON."""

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


class _JsonCassette(Struct):
    # Each interaction is decoded when it is its turn.
    interactions: list[msgspec.Raw] = []
    http_interactions: list[msgspec.Raw] = []


def read_yaml(chunks: Iterator[bytes], name: str) -> Iterator[Capture]:
    return _captures(yaml_lists.items_under(_JsonCassette.__struct_fields__, chunks), name)


def read_json(data: bytes, name: str) -> Iterator[Capture]:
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
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1  # its own words quote the file
        raise UsageError(f"{name} looks like a VCR cassette, but is not valid YAML at line {line}.") from None
    except (ValueError, TypeError, RecursionError, LimitError) as error:
        raise UsageError(f"{name} looks like a VCR cassette, but is damaged: {error}.") from None


def _capture(request: Json, response: Json, number: int) -> Capture | None:
    url = as_text(request.get("uri") or request.get("url"))
    body = read_request_body(_body(request))
    if not is_model_call(as_text(request.get("method")), url, body):
        return None
    answer = _body(response)
    status = as_object(response.get("status")).get("code") or response.get("status_code") or response.get("code")
    return Capture(
        response=None if answer is None else [answer],
        status=as_count(status),
        url=url,
        request=body,
        headers=as_object(request.get("headers")),
        number=number,
    )


def _body(message: Json) -> str | None:
    if message.get("parsed_body") is not None:
        return jsontext.dumps(message["parsed_body"])
    body = message.get("body", message.get("content"))
    if isinstance(body, dict):
        body = b64decode(body["base64_string"]) if body.get("base64_string") else body.get("string")
    if isinstance(body, bytes):
        return body_text(body)
    return body if isinstance(body, str) else None
