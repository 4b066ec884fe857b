"""The pieces of a request that can be taken out or made neutral, and the request that is left without some."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.diagnose import edits
from thinkcli.diagnose.edits import Edit, Path
from thinkcli.diagnose.shrinking import content, steps
from thinkcli.diagnose.shrinking.steps import NEUTRAL_TEXT

# Keys without which the object that holds them is invalid. What is inside them may still go.
_STRUCTURE = frozenset(
    (
        *("type", "role", "id", "tool_call_id", "tool_use_id", "call_id", "content", "parts", "text", "output"),
        *("function", "arguments", "input", "args", "response", "tool_calls", "functionCall", "functionResponse"),
        *("parameters", "input_schema", "functionDeclarations", "json_schema", "schema", "items", "properties"),
        *("image_url", "url", "source", "data", "media_type", "mimeType", "inlineData", "file", "file_data"),
        *("thinking", "signature", "budget_tokens", "summary"),
    )
)
_NEEDED_FIELDS = ("model", "messages", "input", "contents", "anthropic_version")
_ONLY_BESIDE = {
    "tool_choice": "tools",
    "parallel_tool_calls": "tools",
    "toolConfig": "tools",
    "stream_options": "stream",
}


class Piece(NamedTuple):
    """Something that can be taken out of a request, or replaced by a neutral value."""

    paths: tuple[Path, ...]
    """Its place. Only a step of several messages has more than one."""
    neutral: str | None = None
    """The JSON of the value that replaces it. None if it is taken out."""

    def as_edits(self) -> list[Edit]:
        if self.neutral:
            return [Edit("changed", self.paths[0], jsontext.loads(self.neutral))]
        return [Edit("removed", path) for path in self.paths]


class Pieces:
    """Divides one request into pieces."""

    def __init__(self, body: Json) -> None:
        self._body = body
        self._conversation = steps.conversation_field(body)

    def outermost(self) -> list[list[Piece]]:
        """Return the steps of the conversation, and then the other fields."""
        conversation = []
        if self._conversation:
            for step in steps.steps_in(self._body[self._conversation]):
                conversation.append(Piece(tuple((self._conversation, index) for index in step)))
        return [conversation, [Piece(((name,),)) for name in self._body if name not in _NEEDED_FIELDS]]

    def inside(self, piece: Piece) -> list[Piece]:
        """Return the largest pieces that can be taken out of a piece."""
        if piece.neutral:
            return []
        return [inner for path in piece.paths for inner in self._removable(self.value_at(path), path)]

    def everything(self) -> Iterator[Piece]:
        """Yield each piece that can be taken out, at any depth."""
        level = [piece for group in self.outermost() for piece in group]
        while level:
            yield from level
            level = [inner for piece in level for inner in self.inside(piece)]

    def texts(self) -> list[Piece]:
        """Return the user's own content: prose, the data of tool calls, and images."""
        return [Piece((path,), jsontext.dumps(neutral)) for path, neutral in content.replaceable(self._body)]

    def remaining(self, pieces: Iterable[Piece], gone: Iterable[Piece]) -> list[Piece]:
        """Return those of some pieces that are still in the request without `gone`."""
        gone = set(gone)
        removed = {path for piece in gone if not piece.neutral for path in piece.paths}

        def is_there(path: Path) -> bool:
            return not any(path[:length] in removed for length in range(len(path) + 1))

        return [piece for piece in pieces if piece not in gone and is_there(piece.paths[0])]

    def value_at(self, path: Path) -> Any:
        value: Any = self._body
        for step in path:
            value = value[step]
        return value

    def without(self, gone: Iterable[Piece]) -> Json:
        """Return the request without some pieces, with whatever has to change so that it stays well formed."""
        changes = [edit for piece in gone for edit in piece.as_edits()]
        removed = {edit.path for edit in changes if edit.action == "removed"}
        for parent in {path[:-1] for path in removed}:
            changes += self._tidied(parent, removed)
        body = edits.applied(self._body, changes)

        field = self._conversation
        if field:
            count = len(self._body[field])
            indices = [index for index in range(count) if (field, index) not in removed]
            body[field] = steps.with_gaps_closed(dict(zip(indices, body[field], strict=True)), count, field)
        orphans = [name for name, other in _ONLY_BESIDE.items() if other in self._body and other not in body]
        return jsontext.without(body, orphans)

    def _tidied(self, parent: Path, removed: set[Path]) -> list[Edit]:
        """The further edits that an object or a list needs once it has lost something."""
        if not parent or parent == (self._conversation,):
            return []
        value = self.value_at(parent)
        if parent[-1] == "properties":
            required = as_list(self.value_at(parent[:-1]).get("required"))
            lost = [
                index for index, name in enumerate(required) if isinstance(name, str) and (*parent, name) in removed
            ]
            return [Edit("removed", (*parent[:-1], "required", index)) for index in lost]
        keys = value if isinstance(value, dict) else range(len(value))
        if any((*parent, key) not in removed for key in keys):
            return []
        if parent[-1] == "parts":
            return [Edit("changed", parent, [{"text": NEUTRAL_TEXT}])]
        if parent[-1] in ("content", "output"):
            return [Edit("changed", parent, NEUTRAL_TEXT)]
        if parent[-1] == "functionDeclarations":
            return [Edit("removed", parent[:-1])]
        return [Edit("removed", parent)] if isinstance(value, list) or len(parent) == 1 else []

    def _removable(self, value: Any, path: Path) -> Iterator[Piece]:
        children: Iterable[tuple[Any, Any]] = as_object(value).items()
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            children = enumerate(value)
        for key, child in children:
            if not _is_structure(value, path, key):
                yield Piece(((*path, key),))
            elif not content.is_tool_data(path, key):
                yield from self._removable(child, (*path, key))


def _is_structure(holder: Any, path: Path, key: str | int) -> bool:
    """Whether the object or list at `path` is invalid without `key`."""
    if isinstance(key, int):
        return path[-1] == "tool_calls" or steps.is_call_or_result(holder[key])
    if _holds_names(path):
        return False
    return key in _STRUCTURE or (key == "name" and "role" not in holder)


def _holds_names(path: Path) -> bool:
    """Whether the keys of the object at `path` are names that the user has chosen."""
    return path[-1] in ("properties", "$defs", "definitions") and not (len(path) > 1 and _holds_names(path[:-1]))
