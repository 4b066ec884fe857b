"""Replace each file that a model cannot take with a note, so that one screenshot does not end a conversation."""

from collections.abc import Iterable
from zlib import crc32

from msgspec.structs import replace

from thinkcli.core.model.messages import Document, Image, Part, Text, ToolResult
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import InputKind, Inputs
from thinkcli.core.request.context import TranslationContext

NOUNS: dict[InputKind, str] = {"image": "images", "pdf": "PDFs"}


def fit(request: Request, context: TranslationContext) -> Request:
    """Return the request with a note in the place of each image or PDF that the model is known not to take."""
    rules = context.rules
    if rules.inputs.image is not False and rules.inputs.pdf is not False and not rules.history.refused_files:
        return request
    messages = list(request.messages)
    for position, message in enumerate(messages):
        if message.role != "assistant" and files_in(message.parts):
            parts = tuple(_file_or_note(part, message.path, context) for part in message.parts)
            messages[position] = replace(message, parts=parts)
    return replace(request, messages=tuple(messages))


def files_in(parts: Iterable[Part]) -> list[Image | Document]:
    """Return the files among `parts`, and in their results."""
    found: list[Image | Document] = []
    for part in parts:
        if type(part) is ToolResult:
            found += files_in(part.parts)
        elif type(part) is Image or type(part) is Document:
            found.append(part)
    return found


def kind_of(file: Image | Document) -> InputKind:
    return "image" if isinstance(file, Image) else "pdf"


def is_of_refused_kind(file: Image | Document, inputs: Inputs) -> bool:
    return getattr(inputs, kind_of(file)) is False


def digest(file: Image | Document) -> str:
    return f"{crc32(file.url.encode(errors='replace')):08x}"


def _file_or_note(part: Part, path: str, context: TranslationContext) -> Part:
    if isinstance(part, ToolResult):
        return replace(part, parts=tuple(_file_or_note(inner, path, context) for inner in part.parts))
    if not isinstance(part, Image | Document):
        return part
    refused_files = context.rules.history.refused_files
    if is_of_refused_kind(part, context.rules.inputs):
        problem = f"{context.model} takes no {NOUNS[kind_of(part)]}"
        reason = f"you cannot read {NOUNS[kind_of(part)]}"
    elif refused_files and digest(part) in refused_files:
        problem = f"{context.target.provider} has refused a file"
        reason = "the provider refused it"
    else:
        return part
    context.notice("media-removed", f"{problem}, so a note went in its place.", path)
    name = f" ({part.name})" if isinstance(part, Document) and part.name else ""
    return Text(f"[A file{name} was left out here, since {reason}. Say so, and do not guess.]", cache=part.cache)
