"""The base class for what one client means by its requests, and which answers it recovers from."""

from thinkcli.core.model.events import Event
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target


class Quirks:
    """The habits of one client. This base class is for a client that has none."""

    user_agents: tuple[str, ...] = ()
    """The prefixes of the client's User-Agent."""

    def meaning_of(self, request: Request, target: Target) -> Request:
        """Return the request as the client means it."""
        return request

    def recovery(self, session: str, request: Request, reply: Reply) -> list[Event]:
        """Return events to stream in place of the reply's error, if only those let the client go on."""
        return []


def without_usual_effort(request: Request, target: Target) -> Request:
    """Read the effort `high` as plain "on" for a model that lacks it, from a client that always has to send one."""
    if request.intent.level != "high" or request.intent.budget or "high" in target.rules.effort.offered:
        return request
    return request.with_intent(Intent("on" if target.rules.reasons else "auto"))
