"""Tell what a file is from its start, and read the model calls in it. Other formats are refused by name."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from thinkcli.captures import curl
from thinkcli.captures.capture import Capture, OtherContentError
from thinkcli.captures.decoding import GZIP, gunzipped
from thinkcli.core.errors import UsageError
from thinkcli.core.limits import MAX_CAPTURE
from thinkcli.store import files

# Each pattern is matched against the start of a file.
_HAR = r'\s*\{\s*"log"\s*:\s*\{'
_YAML_CASSETTE = r"(?:(?:#|---|version:|recorded_with:).*\n|\r?\n)*(?:http_)?interactions:"
_JSON_CASSETTE = r'\s*\{\s*(?:"\w+"\s*:\s*(?:"[^"]*"|[\w.]+)\s*,\s*)*"(?:http_)?interactions"\s*:'
_LINES_BEFORE_ANY_BODY = r"(?:(?!data:|event:|\s*[{\[]).*\n){0,200}?"
_CURL_VERBOSE = r"> [A-Z]+ \S+ HTTP/|\* +(?:Trying|Connected to|Host \S+ was) |< HTTP/"
_CURL_LOG = rf"{_LINES_BEFORE_ANY_BODY}{curl.LINE_PREFIX}(?:{_CURL_VERBOSE}|{curl.METER_HEADING}|\r{curl.PROGRESS_BAR})"
_CURL_COMMAND = r"(?!(?s:.*)\n(?:data:|event:|HTTP/))(?:(?:#|(?:export |set )?\w+=).*\n|\s)*(?:\$ )?curl(?:\.exe)?\s"
_MITMPROXY_FLOW = r"\d+:\d+:[a-z_]+[;,]"
_PCAP_OR_PCAPNG = "\ufffd\u00f2\ufffd\x02\x00|\n\r\r\n.{3,4}M<\\+"  # their magic numbers, read as UTF-8
_ZIP = "PK\x03\x04"
_CURL_TRACE = r"(?s:.{0,2000}?)(?m:^=> Send header, \d+ bytes)"
_OTHER_YAML = r"(?:#.*\n|---\n)*(?:- )?(?!(?:data|event|id|retry|error):)[a-z_]+:.*\n(?:.*\n){0,20}?[ -]+\w+:"

_READABLE = {
    _HAR: "HAR file",
    _YAML_CASSETTE: "VCR cassette",
    _JSON_CASSETTE: "VCR cassette",
    _CURL_LOG: "curl log",
    _CURL_COMMAND: "curl command",
}
_UNREADABLE = {
    _MITMPROXY_FLOW: "a mitmproxy flow file. Export it as HAR, with `mitmdump -nr FILE --set hardump=out.har`",
    _PCAP_OR_PCAPNG: "a packet capture. Export it as HAR",
    _ZIP: "a zip archive. Unpack it first",
    _CURL_TRACE: "a trace of `curl --trace`. Use `curl -v` or `curl -i`",
}
_ENOUGH_TO_TELL = 200  # bytes


def read(path: Path) -> Iterator[Capture]:
    """Yield the model calls in a file. A raw response is one capture, whose body is read as it is played."""
    name = files.label(path)
    start, chunks = _peek(files.read_chunks(path))
    if start.startswith(GZIP):
        start, chunks = _peek(gunzipped(chunks, name))
    encoding = json.detect_encoding(start)
    opening = start[:20_000].decode(encoding, "replace")
    kind = _kind_of(opening, name)
    if kind is None:
        yield Capture(response=_as_text(chunks, encoding, path))
        return

    found = False
    for capture in _captures(kind, files.within_limit(chunks, name, MAX_CAPTURE), opening, encoding, path):
        found = True
        yield capture
    if not found:
        raise OtherContentError(f"{name} is a {kind} with no model call in it.", "no model call")


def _kind_of(opening: str, name: str) -> str | None:
    """Name the file's format, or return None for a raw response. Raise UsageError for one that cannot be read."""
    if opening.startswith(("data:", "event:")):
        return None
    for pattern, kind in _READABLE.items():
        if re.match(pattern, opening):
            return kind
    for pattern, what in _UNREADABLE.items():
        if re.match(pattern, opening):
            raise UsageError(f"{name} is {what}.")
    if re.match(_OTHER_YAML, opening):
        raise OtherContentError(f"{name} is YAML, but no VCR cassette.", "no model call")
    return None


def _captures(kind: str, chunks: Iterator[bytes], opening: str, encoding: str, path: Path) -> Iterator[Capture]:
    name = files.label(path)
    if kind == "curl log":
        return curl.read("".join(_as_text(chunks, encoding, path)))
    if kind == "curl command":
        from thinkcli.captures import curl_command

        return curl_command.read("".join(_as_text(chunks, encoding, path)), name)
    if kind == "HAR file":
        from thinkcli.captures import har

        return har.read(_as_utf8(chunks, encoding, path), name)
    from thinkcli.captures import cassettes

    if opening.lstrip().startswith("{"):
        return cassettes.read_json(_as_utf8(chunks, encoding, path), name)
    return cassettes.read_yaml(chunks, name)


def _as_utf8(chunks: Iterator[bytes], encoding: str, path: Path) -> bytes:
    if encoding != "utf-8":
        chunks = (text.encode(errors="surrogateescape") for text in _as_text(chunks, encoding, path))
    return files.join_chunks(chunks, files.label(path), MAX_CAPTURE)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first bytes, and an iterator over all the chunks from the beginning.

    A stream of events is known by its first word, so a live one that is piped in is not kept waiting.
    """
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= _ENOUGH_TO_TELL or start.startswith((b"data:", b"event:")):
            break
    return start, chain([start], chunks)


def _as_text(chunks: Iterator[bytes], encoding: str, path: Path) -> Iterator[str]:
    """Decode the chunks. Invalid bytes are kept for the splitter to report."""
    with files.explained("read", path):
        yield from codecs.iterdecode(chunks, encoding, "surrogateescape")
