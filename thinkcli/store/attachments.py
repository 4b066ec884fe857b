"""Turn the files that a user names into parts of a message."""

import codecs
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.limits import MAX_FILE, MIB
from thinkcli.core.model.messages import Document, Image, Message, Text
from thinkcli.core.model.rules import Target
from thinkcli.core.request import media
from thinkcli.store import files

MAX_ATTACHMENTS = 1000

_NAMES_IN_A_REPORT = 3
_SAMPLE_SIZE = 8192  # bytes that are read to tell text from binary data
_FILE_OPENING = r'<file name=("[^\n"\\]*(?:\\["\\][^\n"\\]*)*")>\n'
_FILE_CLOSING = "\n</file>\n\n"
_PRIVATE_KEY = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY"
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


class Attachment(NamedTuple):
    """A file's path, and the part of a message that holds its content."""

    path: Path
    part: Text | Image | Document


def attach(names: Iterable[str], report: Callable[[str], None] | None = None) -> list[Attachment]:
    """Read the named files. Each name is a file, a folder, or a pattern such as `src/**/*.py`.

    A folder or a pattern skips hidden, secret, ignored and binary files. `report` is given a sentence that says so.
    """
    skipped: dict[Path, str] = {}
    paths = list(dict.fromkeys(path for name in names for path in _expand(name, skipped)))
    for path in paths:
        skipped.pop(path, None)  # it was also named on its own
    if skipped and report:
        report(_describe_skipped(skipped))
    if len(paths) > MAX_ATTACHMENTS:
        raise UsageError(f"That is more than {MAX_ATTACHMENTS:,} files.")
    unique_names = len({path.name for path in paths}) == len(paths)
    attachments = []
    size = 0
    for path in paths:
        data = files.read_bytes(path)
        size += len(data)
        if size > MAX_FILE:
            raise UsageError(f"The attached files are larger than {MAX_FILE // MIB} MiB together.")
        shown_name = path.name if unique_names else path.as_posix()
        attachments.append(Attachment(path, _part(path, data, shown_name)))
    return attachments


def check_readable(attached: Iterable[Attachment], target: Target) -> None:
    """Raise UsageError for a file of a kind that the model is known not to take."""
    for attachment in attached:
        for file in media.files_in([attachment.part]):
            if media.is_of_refused_kind(file, target.rules.inputs):
                problem = (
                    f"{target.model} takes no {media.NOUNS[media.kind_of(file)]}, so it cannot read {attachment.path}."
                )
                raise UsageError(problem, "`thinkcli models PROVIDER` shows which models take them.")


def taken_from(message: Message) -> tuple[list[Attachment], str]:
    """Take a user's message apart into its files and its typed text. An image's name is not stored."""
    attached = []
    texts = []
    for part in message.parts:
        if isinstance(part, Text):
            opening = re.match(_FILE_OPENING, part.text)
            if opening and part.text.endswith(_FILE_CLOSING):
                attached.append(Attachment(Path(jsontext.loads(opening[1])), part))
            else:
                texts.append(part.text)
        elif isinstance(part, Document):
            attached.append(Attachment(Path(part.name or "document.pdf"), part))
        elif isinstance(part, Image):
            attached.append(Attachment(Path(f"image-{len(attached) + 1}"), part))
    return attached, "\n\n".join(texts)


def text_attachment(name: str, text: str) -> Attachment:
    """Attach text that does not come from a file, such as piped input."""
    return Attachment(Path(name), _text_part(name, text))


def _expand(name: str, skipped: dict[Path, str]) -> list[Path]:
    """List the files that a name stands for, and add those that are left out to `skipped`."""
    name = os.path.expanduser(name)  # noqa: PTH111 (Path raises for an unknown user)
    is_pattern = not os.path.lexists(name) and any(character in name for character in "*?[")
    if not (is_pattern or (name and os.path.isdir(name))):  # noqa: PTH112 (Path raises for a name that is too long)
        return [Path(name)]
    from thinkcli.store.folders import Sweep

    found = []
    left_out: dict[Path, str] = {}
    for path in Sweep(name, left_out).files():
        problem = None if is_pattern and _asks_for_media(name) else _why_skipped(path)
        if problem:
            left_out[path] = problem
        else:
            found.append(path)
    if not found and left_out:
        raise UsageError(f"{name} has nothing to attach. {_describe_skipped(left_out)}", "Name a file to attach it.")
    if not found:
        raise UsageError(f"No file matches {name}." if is_pattern else f"{name} has no files.")
    skipped.update(left_out)
    return found


def _asks_for_media(pattern: str) -> bool:
    return pattern.lower().endswith((*_IMAGE_TYPES, ".pdf"))


def _why_skipped(path: Path) -> str | None:
    with files.explained("read", path), path.open("rb") as file:
        sample = file.read(_SAMPLE_SIZE)
    if _is_binary(sample) or sample.startswith(b"%PDF-") or path.suffix.lower() in _IMAGE_TYPES:
        return "binary"
    data = files.read_bytes(path)
    try:
        text = files.decode(data, path)
    except UsageError:
        return "to be saved as UTF-8 first"
    if "\0" in text:
        return "binary"
    return "possibly secret" if re.search(_PRIVATE_KEY, text) else None


def _is_binary(data: bytes) -> bool:
    """Whether data starts like a binary file. UTF-16 and UTF-32 have zero bytes too, but begin with a mark."""
    marks = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    return b"\0" in data[:_SAMPLE_SIZE] and not data.startswith(marks)


def _describe_skipped(skipped: dict[Path, str]) -> str:
    groups = []
    for reason in dict.fromkeys(skipped.values()):
        names = [path.name for path, why in skipped.items() if why == reason]
        more = f" and {len(names) - _NAMES_IN_A_REPORT:,} more" if len(names) > _NAMES_IN_A_REPORT else ""
        groups.append(f"{', '.join(names[:_NAMES_IN_A_REPORT])}{more} ({reason})")
    return f"Skipped {'; '.join(groups)}."


def _part(path: Path, data: bytes, name: str) -> Text | Image | Document:
    if path.suffix.lower() in _IMAGE_TYPES:
        return Image(_data_url(f"image/{_IMAGE_TYPES[path.suffix.lower()]}", data))
    if data.startswith(b"%PDF-"):
        return Document(_data_url("application/pdf", data), path.name)
    text = None if _is_binary(data) else files.decode(data, path)
    if text is None or "\0" in text:
        raise UsageError(f"{path} is not text, a PDF or an image ({', '.join(_IMAGE_TYPES)}).")
    return _text_part(name, text)


def _text_part(name: str, text: str) -> Text:
    content = text.removesuffix("\n")
    return Text(f"<file name={jsontext.dumps(name)}>\n{content}{_FILE_CLOSING}")


def _data_url(media_type: str, data: bytes) -> str:
    from base64 import b64encode

    return f"data:{media_type};base64,{b64encode(data).decode()}"
