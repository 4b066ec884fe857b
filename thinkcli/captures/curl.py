"""Read what curl prints with its stderr and stdout in one file: the lines of `-v`, and the progress meter."""

import re
from collections.abc import Iterator

from thinkcli.captures.capture import Capture, is_model_call

METER_HEADING = r" *% Total +% Received +% Xferd.*\n +Dload +Upload.*\n"
PROGRESS_BAR = r"[ #=O-]{20,}(?:[ \d]{2}\d\.\d%)?"
LINE_PREFIX = r"(?:\d\d:\d\d:\d\d\.\d{6} )?(?:\[[\dx]+-[\dx]+\] )?"
"""The prefix that `--trace-time` and `--trace-ids` put before each of curl's own lines."""

_REQUEST_LINE = re.compile(r"(?m)^> ([A-Z]+) (\S+) HTTP/\S+ *$")

# One update of the meter has a fixed width, so a body that goes on with a digit straight after it stays whole.
_METER_OF_USUAL_WIDTH = r"[ \d]{2}\d [ \d.:kMGTPdh-]{73}[\dkMGTP]"
_METER_BY_FIELDS = r" *\d{1,3}(?: +[\d.]+[kMGTP]?){7}(?: +[\d:-]{7,8}){3} +[\d.]{1,5}[kMGTP]?"
_METER = rf"(?:(?:\r|^)(?:{_METER_OF_USUAL_WIDTH}|{_METER_BY_FIELDS})|\r{PROGRESS_BAR})"

# curl writes byte counts and remarks to stderr, so they can land in the middle of a line of the body. A remark runs to
# the end of its line and has no quotation mark, which tells it from the same words inside a JSON string.
_DATA_COUNT = LINE_PREFIX + r"[{}] \[\d+ bytes data\]\n"
_REMARK = LINE_PREFIX + (
    r"\* (?:Connection #\d+ to host|Closing connection|shutting down connection|TLSv1\.\d \((?:IN|OUT)\)|Leftovers"
    r"|old SSL session|Connection state changed|upload completely sent off|We are completely uploaded)"
    r'[^"*\n]{0,200}(?:\n|\Z)'
)


def read(text: str) -> Iterator[Capture]:
    """Yield the model calls in a curl log."""
    text = _without_noise(text)
    request_lines = list(_REQUEST_LINE.finditer(text))
    if not request_lines:  # curl was run without -v, or the lines with the key have been cut away
        yield _exchange("", text, None)
        return

    ends = [line.start() for line in request_lines[1:]] + [len(text)]
    for number, (line, end) in enumerate(zip(request_lines, ends, strict=True), 1):
        method, path = line.groups()
        capture = _exchange(path, text[line.end() : end], number)
        # The log has no request body, so a call to an unknown path is recognised by its response.
        has_reply = any('"choices"' in piece for piece in capture.response or [])
        if is_model_call(method, capture.url, None) or (method == "POST" and has_reply):
            yield capture


def _without_noise(text: str) -> str:
    """Remove the progress meter, byte counts, remarks and line prefixes, which curl mixes with the response."""
    transfers = re.split(METER_HEADING, text.replace("\r\n", "\n"))
    text = "".join(_without_meter(transfer) for transfer in transfers)
    text = re.sub(_DATA_COUNT, "", text)
    text = re.sub(_REMARK, "", text)
    return re.sub(rf"(?m)^{LINE_PREFIX}(?=[*<>])", "", text)


def _without_meter(transfer: str) -> str:
    """Remove the meter's updates from one transfer. Only the last of them ends with a line break of its own."""
    *pieces, last = re.split(_METER, transfer, flags=re.MULTILINE)
    if not pieces:
        return transfer
    return "".join(pieces) + last.removeprefix("\n")


def _exchange(path: str, text: str, number: int | None) -> Capture:
    """Sort the lines of one exchange into request headers (`>`), the response's status (`<`) and its body."""
    headers = {}
    status = None
    body = []
    for line in text.split("\n"):
        if line.startswith(">"):
            name, _, value = line[1:].partition(":")
            headers[name.strip().lower()] = value.strip()
        elif line.startswith("< HTTP/"):
            code = re.search(r" (\d{3})", line)
            if code:
                status = int(code[1])
        elif not _is_curls_own(line):
            body.append(line)

    url = path
    if path and "://" not in path:
        url = f"https://{headers.get('host', '')}{path}"
    response = "\n".join(body).lstrip("\n")
    return Capture(response=[response] if response else None, status=status, url=url, headers=headers, number=number)


def _is_curls_own(line: str) -> bool:
    """Whether a line is a response header or a message from curl, and so not part of the body."""
    return line.startswith(("* ", "< ", "curl: (", "Note: ")) or line in ("<", "*")
