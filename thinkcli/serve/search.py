"""Send a request that exists only to search the web, such as Claude Code's WebSearch, to the provider's own search."""

from msgspec.structs import replace

from thinkcli.core.model.events import AnswerDelta, Event
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import HostedTool, Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.portability import runs_hosted
from thinkcli.core.request.translate import Translation
from thinkcli.serve import checks

_SEARCH_LIMITS = ("allowed_domains", "blocked_domains", "filters")


def needs_another_search(request: Request, target: Target) -> bool:
    """Whether the request's only tool is a web search that the target cannot run as it is written."""
    if len(request.tools) != 1 or not isinstance(request.tools[0], HostedTool):
        return False
    tool = request.tools[0]
    return tool.name.startswith("web_search") and not runs_hosted(tool, target)


def with_search_of(target: Target, request: Request) -> Request:
    """Return the request with the target's form of the search tool, unless that would lose a limit on its sites."""
    tool = request.tools[0]
    assert isinstance(tool, HostedTool)
    if tool.wire == target.wire or any(tool.data.get(name) for name in _SEARCH_LIMITS):
        return request
    own_form = target.rules.tools.search
    converted = HostedTool(target.wire, own_form.get("type", "web_search"), own_form, path=tool.path)
    return replace(request, tools=(converted,), tool_choice=None)


def check_reply(translation: Translation, reply: Reply) -> Reply:
    """Fail a reply that shows no sign of a search, since the client would take its words for results."""
    if reply.ok and not (reply.hosted_tools or reply.citations):
        return checks.failed(reply, "The model answered without searching the web.")
    return checks.check_reply(translation, reply)


def with_sources(closing: list[Event], reply: Reply) -> list[Event]:
    """Add the sources to the answer's text, for a client that cannot be given the provider's own results."""
    lines = [f"- {citation.title or ''} {citation.url}" for citation in reply.citations if citation.url]
    if not (lines and reply.ok):
        return closing
    return [*closing[:-1], AnswerDelta("\n\nSources:\n" + "\n".join(lines)), closing[-1]]
