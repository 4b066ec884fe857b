"""Read what curl prints with its stderr and stdout in one file: the lines of `-v`, and the progress meter."""

import re
from collections.abc import Iterator

from thinkcli.captures.capture import Capture, is_model_call

METER_HEADING = r" *% Total +% Received +% Xferd.*\n +Dload +Upload.*\n"
PROGRESS_BAR = r"[ #=O-]{20,}(?:[ \d]{2}\d\.\d%)?"
LINE_PREFIX = r"(?:\d\d:\d\d:\d\d\.\d{6} )?(?:\[[\dx]+-[\dx]+\] )?"
"""What `--trace-time` and `--trace-ids` put before each of curl's own lines."""

_REQUEST_LINE = re.compile(r"(?m)^> ([A-Z]+) (\S+) HTTP/\S+ *$")

# One update of the meter has a fixed width, so a body that goes on with a digit straight after it stays whole.
_METER_OF_USUAL_WIDTH = r"[ \d]{2}\d [ \d.:kMGTPdh-]{73}[\dkMGTP]"
_METER_BY_FIELDS = r" *\d{1,3}(?: +[\d.]+[kMGTP]?){7}(?: +[\d:-]{7,8}){3} +[\d.]{1,5}[kMGTP]?"
_METER = rf"(?:(?:\r|^)(?:{_METER_OF_USUAL_WIDTH}|{_METER_BY_FIELDS})|\r{PROGRESS_BAR})"

# These come on stderr, so they can land in the middle of a line of the body. A remark ends its line and has no quote,
# which tells it from the same words in an answer.
_DATA_COUNT = LINE_PREFIX + r"[{}] \[\d+ bytes data\]\n"
_REMARK = LINE_PREFIX + (
    r"\* (?:Connection #\d+ to host|Closing connection|shutting down connection|TLSv1\.\d \((?:IN|OUT)\)|Leftovers"
    r"|old SSL session|Connection state changed|upload completely sent off|We are completely uploaded)"
    r'[^"*\n]{0,200}(?:\n|\Z)'
)


def read(text: str) -> Iterator[Capture]:
    text = "".join(map(_without_meter, re.split(METER_HEADING, text.replace("\r\n", "\n"))))
    text = re.sub(_REMARK, "", re.sub(_DATA_COUNT, "", text))
    text = re.sub(rf"(?m)^{LINE_PREFIX}(?=[*<>])", "", text)
    requests = list(_REQUEST_LINE.finditer(text))
    ends = [found.start() for found in requests[1:]] + [len(text)]
    for number, (found, end) in enumerate(zip(requests, ends, strict=False), 1):
        capture = _exchange(found[2], text[found.end() : end], number)
        has_reply = any('"choices"' in piece for piece in capture.response or [])
        if is_model_call(found[1], capture.url, None) or (found[1] == "POST" and has_reply):
            yield capture
    if not requests:  # it was run without -v, or the lines with the key have been cut away
        yield _exchange("", text, None)


def _without_meter(transfer: str) -> str:
    """Remove the meter's updates from one transfer. Only the last of them ends with a line break of its own."""
    *pieces, last = re.split(_METER, transfer, flags=re.MULTILINE)
    return "".join([*pieces, last.removeprefix("\n") if pieces else last])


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
