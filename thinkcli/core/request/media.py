"""Replace each file that a model cannot take with a note, so that one screenshot does not end a conversation."""

from collections.abc import Iterable

from msgspec.structs import replace

from thinkcli.core.model.messages import Document, Image, Part, Text, ToolResult
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import InputKind, Inputs
from thinkcli.core.request.context import TranslationContext

NOUNS: dict[InputKind, str] = {"image": "images", "pdf": "PDFs"}


def fit(request: Request, context: TranslationContext) -> Request:
    """Return the request with a note in the place of each image or PDF that the model is known not to take."""
    inputs = context.rules.inputs
    if inputs.image is not False and inputs.pdf is not False:
        return request
    messages = list(request.messages)
    for position, message in enumerate(messages):
        if message.role != "assistant" and refused_kinds(message.parts, inputs):
            parts = tuple(_with_note(part, message.path, context) for part in message.parts)
            messages[position] = replace(message, parts=parts)
    return replace(request, messages=tuple(messages))


def refused_kinds(parts: Iterable[Part], inputs: Inputs) -> list[InputKind]:
    """Return the kind of each file among `parts` that a model with these inputs does not take."""
    return [kind for kind in kinds_in(parts) if getattr(inputs, kind) is False]


def kinds_in(parts: Iterable[Part]) -> list[InputKind]:
    """Return the kind of each file among `parts`, and in their results."""
    kinds: list[InputKind] = []
    for part in parts:
        if type(part) is ToolResult:
            kinds += kinds_in(part.parts)
        elif type(part) is Image:
            kinds.append("image")
        elif type(part) is Document:
            kinds.append("pdf")
    return kinds


def _with_note(part: Part, path: str, context: TranslationContext) -> Part:
    if isinstance(part, ToolResult):
        return replace(part, parts=tuple(_with_note(inner, path, context) for inner in part.parts))
    for kind in refused_kinds([part], context.rules.inputs):
        context.notice("media-removed", f"{context.model} takes no {NOUNS[kind]}, so a note went in their place.", path)
        name = f" ({part.name})" if isinstance(part, Document) and part.name else ""
        note = f"[A file{name} was left out here, since you cannot read {NOUNS[kind]}. Say so, and do not guess.]"
        return Text(note, cache=part.cache)
    return part
