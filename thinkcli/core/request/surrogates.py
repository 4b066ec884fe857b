"""Replace halves of surrogate pairs, which a client leaves when it cuts text inside an emoji. Providers refuse them."""

from typing import Any

from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.request.context import TranslationContext


def encode_body(body: Json, context: TranslationContext) -> tuple[Json, bytes]:
    """Return the body with U+FFFD in place of each lone surrogate, and its bytes. Encoding is the quickest test."""
    try:
        return body, jsontext.encode_strictly(body)
    except UnicodeError:
        repaired = _repaired(body, "", context)
        return repaired, jsontext.encode(repaired)


def replace_in_arguments(call: ToolCall, path: str, context: TranslationContext) -> ToolCall:
    """Do the same for a call's valid arguments, where a surrogate can hide as an escape in their own JSON."""
    if "\\ud" not in call.raw_arguments and "\\uD" not in call.raw_arguments:
        return call
    repaired = _repaired(call.arguments, path, context)
    return call if repaired == call.arguments else replace(call, raw_arguments=jsontext.dumps(repaired))


def _repaired(value: Any, path: str, context: TranslationContext) -> Any:
    if isinstance(value, list):
        return [_repaired(item, f"{path}[{index}]", context) for index, item in enumerate(value)]
    if isinstance(value, dict):
        prefix = f"{path}." if path else ""
        repaired = {}
        for given_key, item in value.items():
            key = _repaired(given_key, path, context)
            repaired[key] = _repaired(item, f"{prefix}{key}", context)
        return repaired
    if not isinstance(value, str):
        return value

    text = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if text != value:
        context.notice("history-changed", "Half of a surrogate pair is not text, so it went as U+FFFD.", path)
    return text
