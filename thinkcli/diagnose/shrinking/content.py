"""Find the user's own content in a request, and neutral values to put in its place."""

from collections.abc import Iterator
from typing import Any

from thinkcli.core.jsontext import Json, as_object, as_text
from thinkcli.diagnose.edits import Path
from thinkcli.diagnose.shrinking.steps import NEUTRAL_TEXT

_PROSE = (
    *("content", "text", "output", "input", "system", "instructions", "description", "refusal"),
    *("reasoning_content", "reasoning", "thinking", "user", "user_id", "filename"),
)
_TOOL_DATA = {"arguments": "{}", "input": {}, "args": {}, "response": {"result": NEUTRAL_TEXT}}
_SCHEMAS = ("parameters", "input_schema", "schema", "parametersJsonSchema", "responseSchema", "responseJsonSchema")
_MEDIA_TYPE_KEYS = ("media_type", "mimeType", "mime_type")
_WHITE_PNG = "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAAD0lEQVR42mP4DwQMg5cAANrpf4Em8vpjAAAAAElFTkSuQmCC"
_WHITE_IMAGE = f"data:image/png;base64,{_WHITE_PNG}"
_LABELS = ("model", "type", "role", "id", "tool_call_id", "tool_use_id", "call_id", "required", *_MEDIA_TYPE_KEYS)
"""Keys whose values say nothing about the user's work."""


def replaceable(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield the place of each text, image and piece of tool data, with its neutral value."""
    if as_text(as_object(value).get("signature")):
        return  # the signature covers the text
    for key, child in _children(value):
        neutral = _neutral_for(child, path, key)
        if neutral is None:
            yield from replaceable(child, (*path, key))
        elif neutral != child:
            yield (*path, key), neutral


def left_in(value: Any, path: Path = ()) -> Iterator[Path]:
    """Yield the place of each string that may be private, apart from the names of tools and properties."""
    if isinstance(value, str) and value not in ("", "{}", NEUTRAL_TEXT, _WHITE_PNG, _WHITE_IMAGE):
        yield path
    for key, child in _children(value):
        is_tool_name = key == "name" and "role" not in value
        is_label = (key in _LABELS or is_tool_name) and not isinstance(child, dict)
        if not is_label:
            yield from left_in(child, (*path, key))


def is_tool_data(path: Path, key: str | int) -> bool:
    """Whether `key` holds a call's arguments or a result, and is not a property of the same name in a schema."""
    return key in _TOOL_DATA and len(path) > 1 and not set(path) & set(_SCHEMAS)


def _children(value: Any) -> list[tuple[Any, Any]]:
    return list(enumerate(value) if isinstance(value, list) else as_object(value).items())


def _neutral_for(value: Any, path: Path, key: Any) -> Any:
    """The value to put in place of the user's own, or None if it is no content."""
    if is_tool_data(path, key) and type(value) is type(_TOOL_DATA[key]):
        return _TOOL_DATA[key]
    if isinstance(value, dict):
        return _neutral_image(value)
    if key == "content" and value is None and "messages" in path:
        return NEUTRAL_TEXT  # some providers refuse null
    if not isinstance(value, str):
        return None
    if "image_url" in (key, *path[-1:]) and key in ("image_url", "url"):
        return _WHITE_IMAGE
    is_switch = not path and key in ("reasoning", "thinking")
    return NEUTRAL_TEXT if key in _PROSE and not is_switch else None


def _neutral_image(value: Json) -> Json | None:
    for key in _MEDIA_TYPE_KEYS:
        if as_text(value.get(key)).startswith("image/") and "data" in value:
            return value | {key: "image/png", "data": _WHITE_PNG}
    return None
