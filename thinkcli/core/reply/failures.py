"""Recognise an error in any provider's envelope."""

import re
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.model.reply import Failure

_LONGEST_MESSAGE = 20_000


def find(event: Json, marked: bool) -> Failure | None:
    """The error in an event. `marked` says that the stream names this event as one."""
    if "base_resp" in event:
        status = as_object(event["base_resp"])
        if status.get("status_code") not in (None, 0, "0"):
            return read({"code": status["status_code"], "message": status.get("status_msg")})

    error = event.get("error")
    if error and not isinstance(error, dict):
        return read(event | {"message": error})
    if error and any(error.values()):
        return read(error)

    if marked or event.get("type") == "error" or event.get("object") == "error":
        return read(event)
    if "choices" not in event and ("detail" in event or "message" in event or "msg" in event):
        has_words = isinstance(event.get("message") or event.get("msg"), str)
        if "detail" in event or (has_words and ("code" in event or "error" in str(event.get("type")))):
            return read(event)
    return None


def read(error: Json) -> Failure:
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
    delays = re.findall(r"(\d{1,9}(?:\.\d+)?)s", " ".join(str(item.get("retryDelay")) for item in details))
    retry_after = float(delays[0]) if delays else None
    return Failure(message[:_LONGEST_MESSAGE], tuple(str(code)[:200] for code in codes if code), retry_after)


def describe_text(text: str, may_quote: bool) -> str:
    """A short account of a body that is not JSON."""
    if re.match(r"\s*<(!doctype|html|head|body)", text, re.IGNORECASE):
        title = re.search(r"<(title|h1)[^>]*>([^<]+)", text, re.IGNORECASE)
        return f"an HTML page ({' '.join(title[2].split())})" if title else "an HTML page"
    if "\0" in text or re.search("[\udc80-\udcff]", text):
        return "binary or compressed data"
    kind = "broken or cut JSON" if text.startswith(("{", "[")) else "text"
    return f"{kind} that starts {' '.join(text.split())[:200]!r}" if may_quote else kind


def _as_text(value: Any) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else jsontext.dumps(value)
