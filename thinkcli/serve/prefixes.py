"""Find where a conversation's request stops extending its last one, since the provider's cache ends there."""

from collections.abc import Hashable

from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Part, ToolResult
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.request import attribution

_MOST_CONVERSATIONS = 16


class PrefixWatch:
    """Keeps the last request of a few conversations. A conversation is known by its first user message."""

    def __init__(self) -> None:
        self._last: dict[Hashable, Request] = {}

    def check(self, session: str, request: Request) -> list[Notice]:
        """Return a notice if the request goes on from an earlier one, and has changed something that was in it."""
        opening = next((message.text for message in request.messages if message.role == "user"), "")
        key = (session, request.model, bool(request.tools), hash(opening))
        earlier = self._last.pop(key, None)
        self._last[key] = request
        if len(self._last) > _MOST_CONVERSATIONS:
            del self._last[next(iter(self._last))]
        if earlier is None or len(request.messages) <= len(earlier.messages):
            return []
        path = _first_change(earlier, request)
        if path is None:
            return []
        return [Notice("prefix-changed", f"The client changed {path}, so the cache ends there.", path=path)]

    def clear(self) -> None:
        self._last.clear()


def _first_change(earlier: Request, later: Request) -> str | None:
    if list(map(_bare_tool, earlier.tools)) != list(map(_bare_tool, later.tools)):
        return "tools"
    pairs = zip(attribution.without_lines(earlier.messages), attribution.without_lines(later.messages), strict=False)
    for before, after in pairs:
        if before is not after and before != after and _content(before) != _content(after):
            return after.path
    return None


def _bare_tool(tool: Tool | HostedTool) -> Tool | HostedTool:
    return replace(tool, cache=None) if isinstance(tool, Tool) else tool


def _content(message: Message) -> tuple[str, list[Part]]:
    return message.role, list(map(_without_marker, message.parts))


def _without_marker(part: Part) -> Part:
    """Remove a cache marker, which clients move to the newest message."""
    if isinstance(part, ToolResult):
        part = replace(part, parts=tuple(replace(inner, cache=None) for inner in part.parts))
    return replace(part, cache=None)
