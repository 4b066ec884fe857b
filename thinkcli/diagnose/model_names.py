"""Tell whether the name in a reply is that of the model which was asked for."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from thinkcli.core.model.rules import Target

_PLACEHOLDERS = ("default", "model")
"""Names that stand for whichever model a server has loaded."""

_EDITIONS = ("latest", "preview", "exp", "beta", "instruct", "it", "free", "gguf", "mlx", "awq", "gptq", "ud")
"""Words that name an edition of a model, and not another model."""

_FOLDERS_OR_VENDOR = r"^.*[/\\]|^(?:[a-z]+\.)+(?=[a-z]+-)"
_FILE_ENDING = r"(?:-\d+-of-\d+)?\.(?:gguf|bin|safetensors)$"
_PRECISION = r"[-_.:](?:i?q\d\w*|(?:mx|nv)?fp\d+|b?f\d\d|int\d|\dbit)\b"
_DATE_OR_REVISION = r"[-_@](?:\d{4}-\d\d-\d\d|\d\d-\d\d(?:\d\d)?|\d{3,}|v\d+:\d+)\b"
_SIZE = r"(?<![a-z\d])[ae]?\d+(?:\.\d+)?[bm](?![a-z\d])"
_V_BEFORE_VERSION = r"(?<![a-z\d])v(?=\d)"
_VERSION = r"\d+(?:[-._]\d+)*"
_WORD = r"\d[a-z](?![a-z])|[^\W\d_]+"  # a lone letter keeps its digit, so `4o` is not the `o` of `o4`


class _Name(NamedTuple):
    """The parts of a name that tell models apart, such as `qwen coder`, `2.5` and `7b`."""

    words: list[str]
    version: str
    size: str


def is_same_model(target: Target, named: str) -> bool:
    """Whether `named` is the target's model, under any spelling or under a name that the catalog expects."""
    if any(fnmatchcase(named.lower(), pattern.lower()) for pattern in target.rules.replies.models):
        return True
    asked, seen = _parse(target.model), _parse(named)
    if any(" ".join(name.words) in _PLACEHOLDERS for name in (asked, seen)):
        return True
    return (
        _same_words(asked.words, seen.words) and _agree(asked.version, seen.version) and _agree(asked.size, seen.size)
    )


def _parse(name: str) -> _Name:
    name = name.lower().rstrip("/")
    for decoration in (_FOLDERS_OR_VENDOR, _FILE_ENDING, _PRECISION, _DATE_OR_REVISION):
        name = re.sub(decoration, "", name)
    name = re.sub(r"(?<=\d)p(?=\d)", ".", name)  # Fireworks writes 5.2 as 5p2
    sizes = re.findall(_SIZE, name)
    name = re.sub(_SIZE, "", name)
    name = re.sub(_V_BEFORE_VERSION, "", name)
    versions = re.findall(_VERSION, name)
    version = re.sub("[-_]", ".", versions[0]).removesuffix(".0") if versions else ""
    words = [word for word in re.findall(_WORD, name) if word not in _EDITIONS]
    return _Name(words, version, sizes[0] if sizes else "")


def _same_words(first: list[str], second: list[str]) -> bool:
    """Whether the words are the same, apart from a vendor's name before one of them."""
    shorter, longer = sorted((first, second), key=len)
    return shorter == longer or (bool(shorter) and shorter == longer[1:])


def _agree(first: str, second: str) -> bool:
    """Whether two versions or sizes are equal, or one of the names leaves it out."""
    return first == second or not (first and second)
