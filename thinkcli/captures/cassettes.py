"""Read VCR cassettes, as vcrpy, Ruby's VCR and go-vcr write them, in YAML or JSON."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

import yaml

from thinkcli.captures.capture import Capture, is_model_call, read_request_body
from thinkcli.captures.decoding import body_text
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_count, as_list, as_object, as_text
from thinkcli.core.limits import MAX_CONTAINERS, MAX_NESTING, LimitError


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Loads plain data only. A tag of some language's own is taken as no tag."""


def _untagged(loader: Any, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return b64decode(node.value) if tag.endswith("binary") else node.value


_Loader.add_multi_constructor("", _untagged)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read(text: str, name: str) -> Iterator[Capture]:
    try:
        cassette = as_object(jsontext.loads(text) if text.lstrip().startswith("{") else _load_yaml(text))
        interactions = as_list(cassette.get("interactions") or cassette.get("http_interactions"))
        for number, interaction in enumerate(map(as_object, interactions), 1):
            capture = _capture(as_object(interaction.get("request")), as_object(interaction.get("response")), number)
            if capture:
                yield capture
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1  # its own words quote the file
        raise UsageError(f"{name} looks like a VCR cassette, but is not valid YAML at line {line}.") from None
    except (ValueError, TypeError, LimitError) as error:
        raise UsageError(f"{name} looks like a VCR cassette, but is damaged: {error}.") from None


def _load_yaml(text: str) -> Any:
    """The loader recurses, and aliases multiply, so the depth and the full size are checked first."""
    sizes = [0]  # of each collection that is open
    anchors: list[str | None] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            sizes.append(1)
            anchors.append(event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            size = anchored[anchors.pop()] = sizes.pop()
            sizes[-1] += size
        elif isinstance(event, yaml.AliasEvent):
            sizes[-1] += MAX_CONTAINERS if event.anchor in anchors else anchored.get(event.anchor, 1)
        if len(sizes) > MAX_NESTING or sizes[-1] > MAX_CONTAINERS:
            raise LimitError(f"it is nested more than {MAX_NESTING} deep, or has over {MAX_CONTAINERS:,} objects")
    return yaml.load(text, Loader=_Loader)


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
