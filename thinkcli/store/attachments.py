"""Turn the files that a user names into parts of a message."""

import glob
import os
import re
from collections.abc import Iterable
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

_FILE_OPENING = r'<file name=("[^\n"\\]*(?:\\["\\][^\n"\\]*)*")>\n'
_FILE_CLOSING = "\n</file>\n\n"
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


class Attachment(NamedTuple):
    """A file's path, and the part of a message that holds its content."""

    path: Path
    part: Text | Image | Document


def attach(names: Iterable[str]) -> list[Attachment]:
    """Read the named files. Each name is a path, or a pattern such as `src/**/*.py`."""
    paths = list(dict.fromkeys(path for name in names for path in _expand(name)))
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


def _expand(name: str) -> list[Path]:
    name = os.path.expanduser(name)  # noqa: PTH111 (Path raises for an unknown user)
    if os.path.lexists(name) or not any(character in name for character in "*?["):
        return [Path(name)]
    matches = sorted(Path(match) for match in glob.glob(name, recursive=True))  # noqa: PTH207 (it may be absolute)
    found = [path for path in matches if path.is_file()]
    if not found:
        raise UsageError(f"No file matches {name}.")
    return found


def _part(path: Path, data: bytes, name: str) -> Text | Image | Document:
    if path.suffix.lower() in _IMAGE_TYPES:
        return Image(_data_url(f"image/{_IMAGE_TYPES[path.suffix.lower()]}", data))
    if data.startswith(b"%PDF-"):
        return Document(_data_url("application/pdf", data), path.name)
    text = files.decode(data, path)
    if "\0" in text:
        raise UsageError(f"{path} is not text, a PDF or an image ({', '.join(_IMAGE_TYPES)}).")
    content = text.removesuffix("\n")
    return Text(f"<file name={jsontext.dumps(name)}>\n{content}{_FILE_CLOSING}")


def _data_url(media_type: str, data: bytes) -> str:
    from base64 import b64encode

    return f"data:{media_type};base64,{b64encode(data).decode()}"
