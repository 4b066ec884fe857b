"""Read what `curl -v` prints, with its stderr and stdout in one file."""

import re
from collections.abc import Iterator

from thinkcli.captures.capture import Capture, is_model_call

_REQUEST_LINE = re.compile(r"(?m)^> ([A-Z]+) (\S+) HTTP/\S+ *$")
# These come on stderr, so they can land in the middle of a line of the body.
_INTERRUPTIONS = (
    r"[{}] \[\d+ bytes data\]\n",
    r"\* (Connection #\d+ to host|Closing connection|shutting down connection|TLSv1\.\d \((IN|OUT)\)|Leftovers).*\n?",
    r"\r *\d{1,3} +[\d.]+[kMG]? +\d{1,3} +[\d.]+[kMG]?(?: +[\d.:kMG-]+){6}(?: *[\d:-]+ +[\d.]{1,5}[kMG]?)?",
)


def read(text: str) -> Iterator[Capture]:
    text = text.replace("\r\n", "\n")
    for pattern in _INTERRUPTIONS:
        text = re.sub(pattern, "", text)
    requests = list(_REQUEST_LINE.finditer(text))
    ends = [found.start() for found in requests[1:]] + [len(text)]
    for number, (found, end) in enumerate(zip(requests, ends, strict=False), 1):
        capture = _exchange(found[2], text[found.end() : end], number)
        has_reply = any('"choices"' in piece for piece in capture.response or [])
        if is_model_call(found[1], capture.url, None) or (found[1] == "POST" and has_reply):
            yield capture
    if not requests:  # the lines with the key have been cut away
        yield _exchange("", text, None)


def _exchange(path: str, text: str, number: int | None) -> Capture:
    headers = {}
    status = None
    body = []
    for line in text.split("\n"):
        if line.startswith(">"):
            name, _, value = line[1:].partition(":")
            headers[name.strip().lower()] = value.strip()
        elif line.startswith("< HTTP/"):
            code = re.search(r" (\d{3})", line)
            status = int(code[1]) if code else status
        elif not (line.startswith(("* ", "< ", "curl: (", "Note: ")) or line in ("<", "*")):
            body.append(line)
    url = path if "://" in path or not path else f"https://{headers.get('host', '')}{path}"
    response = "\n".join(body).lstrip("\n")
    return Capture(response=[response] if response else None, status=status, url=url, headers=headers, number=number)
