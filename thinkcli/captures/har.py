"""Read and write HAR, as browsers and mitmproxy export it."""

from base64 import b64decode
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from thinkcli import __version__
from thinkcli.captures.capture import Capture, is_model_call, read_request_body
from thinkcli.captures.decoding import body_text, read_again_as_utf8
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json


class _Header(Struct):
    """One header of a request."""

    name: str | None = None
    value: Any = ""


class _Content(Struct, rename="camel"):
    """The body of a request or a response."""

    text: str | None = None
    encoding: str | None = None
    mime_type: str | None = None
    size: float | None = None


class _Request(Struct, rename="camel"):
    """The fields that are read from an entry's request."""

    method: str | None = None
    url: str | None = None
    headers: list[_Header | None] | None = None
    post_data: _Content | None = None


class _Response(Struct):
    """The fields that are read from an entry's response."""

    status: int | None = None
    content: _Content | None = None


class _Own(Struct):
    """The custom fields that `serve` adds to the entries that it records."""

    provider: str | None = None
    model: str | None = None
    client_request: Json | None = None


class _Entry(Struct):
    """One exchange."""

    request: _Request | None = None
    response: _Response | None = None
    own: _Own = field(name="_thinkcli", default_factory=_Own)


class _Log(Struct):
    """The list of entries. They stay raw, to be decoded one at a time."""

    entries: list[msgspec.Raw]


class _Har(Struct):
    """The top level of a HAR file."""

    log: _Log


def read(data: bytes, name: str) -> Iterator[Capture]:
    """Yield the model calls in a HAR file. `name` is the file's name in error messages."""
    decode_entry = msgspec.json.Decoder(_Entry, strict=False).decode
    try:
        entries = msgspec.json.decode(data, type=_Har).log.entries
        for number, raw in enumerate(entries, 1):
            capture = _capture(decode_entry(raw), number)
            if capture:
                yield capture
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} looks like a HAR file, but is damaged or cut: {error}.") from None


def entry_file(url: str, request: Json, status: int, body: str, seconds: float, own: Json) -> str:
    """Return the text of a HAR file that holds one exchange. Headers are left out, since they hold the key."""
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headers": [], "headersSize": -1, "bodySize": -1}
    posted = {"mimeType": "application/json", "text": jsontext.dumps(request)}
    media_type = "application/json" if body.lstrip().startswith("{") else "text/event-stream"
    content = {"size": len(body), "mimeType": media_type, "text": body}
    entry = {
        "startedDateTime": datetime.now(UTC).isoformat(),
        "time": seconds * 1000,
        "request": {"method": "POST", "url": url, "queryString": [], "postData": posted, **common},
        "response": {"status": status, "statusText": "", "content": content, "redirectURL": "", **common},
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": seconds * 1000},
        "_thinkcli": own,
    }
    creator = {"name": "thinkcli", "version": __version__}
    return jsontext.dumps({"log": {"version": "1.2", "creator": creator, "entries": [entry]}}) + "\n"


def _capture(entry: _Entry, number: int) -> Capture | None:
    """Convert one entry, or return None if it is not a model call."""
    sent = entry.request or _Request()
    request = read_request_body(_text(sent.post_data))
    url = sent.url or ""
    recorded_by_serve = bool(entry.own.provider)
    if not recorded_by_serve and not is_model_call(sent.method or "", url, request):
        return None
    response = entry.response or _Response()
    content = response.content or _Content()
    body = _text(content)
    if body and not recorded_by_serve and _charset_was_guessed(content):
        body = read_again_as_utf8(body)
    return Capture(
        response=None if body is None else [body],
        status=response.status or None,
        url=url,
        request=request,
        client_request=entry.own.client_request,
        provider=entry.own.provider,
        model=entry.own.model,
        headers={header.name or "": header.value for header in sent.headers or [] if header},
        number=number,
        shortfall=_shortfall(body or "", content),
    )


def _charset_was_guessed(content: _Content) -> bool:
    """Whether the capturing tool turned the body into text without being told its charset."""
    media_type = content.mime_type or ""
    return not content.encoding and "charset" not in media_type.lower()


def _text(content: _Content | None) -> str | None:
    if content is None or content.text is None:
        return None
    return body_text(b64decode(content.text)) if content.encoding == "base64" else content.text


def _shortfall(body: str, content: _Content) -> str:
    """Return an error message if the body is shorter than the size that its entry states."""
    kept = len(body.encode(errors="replace"))
    if content.size is None or content.size <= kept:
        return ""
    return (
        f"the capture holds only {kept:,} of the response's {content.size:,.0f} bytes. Firefox cuts bodies at 1 MiB "
        "unless devtools.netmonitor.responseBodyLimit is 0 in about:config."
    )
