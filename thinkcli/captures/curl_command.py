"""Read curl commands, as a browser's "Copy as cURL" writes them for a POSIX shell or for cmd.exe. None is run."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from thinkcli.captures.capture import Capture, is_model_call, read_request_body
from thinkcli.core.errors import UsageError

# `shlex` does not know the $'...' that browsers write, and its time is quadratic in the length of a word.
_PIECE = r"""\$'(?P<escaped>(?:[^'\\]|\\.)*+)'|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*+)"|\\(?P<one>.)"""
_WORD = re.compile(rf"""(?:{_PIECE}|[^\s'"\\;&|$]+|\$)+""", re.DOTALL)
_ESCAPE = r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-7]{3}|.)"
_HERE_DOCUMENT = r"""(?s)@-([^\n]*?)<<-? *['"]?(\w+)['"]?\n(.*?)\n\s*\2\b"""
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_BODY_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--json")


def read(text: str, name: str) -> Iterator[Capture]:
    """Yield the model calls among the commands in `text`."""
    text = re.sub(r"(?m)^#.*", "", text.replace("\r\n", "\n"))
    text = re.sub(_HERE_DOCUMENT, lambda found: shlex.quote(found[3]) + found[1], text)
    if '"{""' in text:  # Windows doubles a quotation mark inside quotes
        text = text.replace('""', '\\"')
    if re.search(r'curl(\.exe)? +\^"', text):  # cmd.exe escapes with a caret
        text = re.sub(r"\^(.)", r"\1", text.replace("^\n", ""))
    commands: list[list[str]] = []
    for found in _WORD.finditer(text):
        word = re.sub(_PIECE, _unquoted, found[0], flags=re.DOTALL)
        if found[0] in ("curl", "curl.exe"):
            commands.append([])
        elif commands and word:
            commands[-1].append(word)
    for number, words in enumerate(commands, 1):
        capture = _capture(words, name)
        capture.number = number if len(commands) > 1 else None
        if capture.request and is_model_call("POST", capture.url, capture.request):
            yield capture


def _capture(words: list[str], name: str) -> Capture:
    headers = {}
    request = None
    for option, value in pairwise(words):
        if option in ("-H", "--header"):
            header, _, content = value.partition(":")
            headers[header.strip().lower()] = content.strip()
        elif option in _BODY_OPTIONS:
            if value.startswith("@"):
                raise UsageError(
                    f"{name} is a curl command that takes its body from a file.", "Give that file instead."
                )
            request = read_request_body(value)
            if request is None and value.lstrip().startswith("{"):
                raise UsageError(f"{name} is a curl command whose body is not valid JSON.")
    url = next((word for word in words if re.match(r"(https?://|localhost|127\.|\$\{?\w+\}?/)", word)), "")
    return Capture(url=url, request=request, headers=headers)


def _unquoted(piece: re.Match[str]) -> str:
    if piece["escaped"] is not None:
        return re.sub(_ESCAPE, _unescaped, piece["escaped"], flags=re.DOTALL)
    if piece["double"] is not None:
        return re.sub(r'\\([\\"$`])|\\\n', r"\1", piece["double"])
    if piece["one"] is not None:
        return piece["one"].strip("\n")  # a backslash continues the line
    return piece["single"]


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _CONTROL_CHARACTERS.get(code, code)
    return chr(int(code, 8) if code.isdigit() else int(code[1:], 16))
