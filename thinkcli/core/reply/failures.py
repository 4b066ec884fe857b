"""Recognise an error in any provider's format."""

import re
from typing import Any

from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.model.reply import Failure

_LONGEST_MESSAGE = 20_000
_LONGEST_CODE = 200


def find(event: Json, marked: bool) -> Failure | None:
    """Return the error that an event reports, if any. `marked` means that the stream named it an error event."""
    if "base_resp" in event:  # MiniMax
        status = as_object(event["base_resp"])
        if status.get("status_code") not in (None, 0, "0"):
            return read({"code": status["status_code"], "message": status.get("status_msg")})

    error = event.get("error")
    if error and not isinstance(error, dict):
        return read(event | {"message": error})
    if error and any(error.values()):
        return replace(read(error), fields=error)

    if marked or event.get("type") == "error" or event.get("object") == "error":
        return read(event)
    if "choices" in event:
        return None

    # Some servers put the error's fields at the top level.
    if "detail" in event:
        return read(event)
    if "message" in event or "msg" in event:
        has_words = isinstance(event.get("message") or event.get("msg"), str)
        if has_words and ("code" in event or "error" in str(event.get("type"))):
            return read(event)
    return None


def read(error: Json) -> Failure:
    """Make a `Failure` of an error object, with its message, its codes and any delay that it asks for."""
    words = error.get("message") or error.get("msg") or error.get("detail") or error
    message = _as_text(words)

    # MiMo explains itself in `param`, OpenRouter in `metadata.raw`, a JSON-RPC peer in `data`.
    param = error.get("param") if " " in str(error.get("param")) else None
    for more in (param, as_object(error.get("metadata")).get("raw"), error.get("data")):
        if more and words is not error:
            message += f": {_as_text(more)}"

    details = [as_object(item) for item in as_list(error.get("details"))]
    codes = [error.get("code"), error.get("type"), error.get("status"), *(item.get("reason") for item in details)]
    codes += re.findall(r"\((\d{4})\)$", message)  # MiniMax ends a message with its code
    given_codes = tuple(str(code)[:_LONGEST_CODE] for code in codes if code)
    return Failure(message[:_LONGEST_MESSAGE], given_codes, _retry_delay(details))


def _retry_delay(details: list[Json]) -> float | None:
    """The seconds to wait, which Gemini gives among an error's details in the form "12.5s"."""
    for item in details:
        found = re.search(r"(\d{1,9}(?:\.\d+)?)s", str(item.get("retryDelay")))
        if found:
            return float(found[1])
    return None


def describe_text(text: str, may_quote: bool) -> str:
    """Describe in a few words a body that is not JSON. Its start is quoted only if `may_quote` is true."""
    if re.match(r"\s*<(!doctype|html|head|body)", text, re.IGNORECASE):
        title = re.search(r"<(title|h1)[^>]*>([^<]+)", text, re.IGNORECASE)
        return f"an HTML page ({' '.join(title[2].split())})" if title else "an HTML page"
    if "\0" in text or re.search("[\udc80-\udcff]", text):
        return "binary or compressed data"
    kind = "broken or cut JSON" if text.startswith(("{", "[")) else "text"
    return f"{kind} that starts {' '.join(text.split())[:200]!r}" if may_quote else kind


def _as_text(value: Any) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else jsontext.dumps(value)
