"""The differences between two JSON bodies, as edits that can be named and applied one by one."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json

Path = tuple[str | int, ...]
"""The keys and indices that lead to a value."""

_LONGEST_SHOWN = 60  # characters


class Edit(NamedTuple):
    """One change to a body. Its path counts the items of a list as they were before any edit."""

    action: Literal["added", "changed", "removed"]
    path: Path
    value: Any = None

    def __str__(self) -> str:
        if self.action == "removed":
            return f"removed {shown_path(self.path)}"
        value = jsontext.dumps(self.value)
        excerpt = value if len(value) <= _LONGEST_SHOWN else f"{value[:_LONGEST_SHOWN]}…"
        return f"{self.action} {shown_path(self.path)}{' to' if self.action == 'changed' else ':'} {excerpt}"


def shown_path(path: Path) -> str:
    """Write a path as in `messages[1].content`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def between(before: Any, after: Any, path: Path = ()) -> Iterator[Edit]:
    """Yield the edits that turn `before` into `after`."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            yield from between(value, after[key], (*path, key)) if key in after else [Edit("removed", (*path, key))]
        yield from (Edit("added", (*path, key), value) for key, value in after.items() if key not in before)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _between_lists(before, after, path)
    else:
        yield Edit("changed", path, after)


def _between_lists(before: list[Any], after: list[Any], path: Path) -> Iterator[Edit]:
    blocks = [(0, len(before), 0, len(after))]
    if len(before) != len(after):
        matcher = SequenceMatcher(None, list(map(jsontext.dumps, before)), list(map(jsontext.dumps, after)))
        blocks = [opcode[1:] for opcode in matcher.get_opcodes()]
    for start, end, new_start, new_end in blocks:
        paired = min(end - start, new_end - new_start)
        for offset in range(paired):
            yield from between(before[start + offset], after[new_start + offset], (*path, start + offset))
        yield from (Edit("removed", (*path, index)) for index in range(start + paired, end))
        yield from (Edit("added", (*path, end), item) for item in after[new_start + paired : new_end])


def applied(body: Json, edits: Iterable[Edit]) -> Json:
    """Return the body with the edits made. The body itself is not changed."""
    result: Json = _applied(body, list(edits), 0)
    return result


def _applied(value: Any, edits: list[Edit], depth: int) -> Any:
    """Apply edits to the object or list at `depth` of their paths."""
    by_key: dict[Any, list[Edit]] = {}
    for edit in edits:
        by_key.setdefault(edit.path[depth], []).append(edit)
    children = value if isinstance(value, dict) else dict(enumerate(value))
    entries = []
    for key in [*children, *(key for key in by_key if key not in children)]:
        own = [edit for edit in by_key.get(key, ()) if len(edit.path) == depth + 1]
        below = [edit for edit in by_key.get(key, ()) if len(edit.path) > depth + 1]
        actions = {edit.action for edit in own}
        entries += [(key, edit.value) for edit in own if edit.action == "added"]
        if key not in children or "removed" in actions:
            continue
        if "changed" in actions:
            entries.append((key, next(edit.value for edit in own if edit.action == "changed")))
        else:
            entries.append((key, _applied(children[key], below, depth + 1) if below else children[key]))
    return dict(entries) if isinstance(value, dict) else [child for _, child in entries]
