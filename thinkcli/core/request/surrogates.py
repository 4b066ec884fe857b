"""Replace halves of surrogate pairs, which a client leaves when it cuts text inside an emoji. Providers refuse them."""

from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.request.context import TranslationContext


def replace_halves(body: Json, context: TranslationContext) -> Json:
    """Return the body with U+FFFD in place of each lone surrogate."""
    if b"\\ud" not in jsontext.encode(body):  # a surrogate can only be written as such an escape
        return body
    repaired: Json = _repaired(body, "", context)
    return repaired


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
    if path.endswith(".arguments") and "\\ud" in text and jsontext.is_valid(text):  # JSON within a string
        arguments = jsontext.loads(text)
        repaired_arguments = _repaired(arguments, path, context)
        if repaired_arguments != arguments:
            return jsontext.dumps(repaired_arguments)
    return text
