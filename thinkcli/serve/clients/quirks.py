"""The base class for what one client means by its requests, and which answers it recovers from."""

from thinkcli.core.model.events import Event
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.wires.common.errors import ClientError


class Quirks:
    """The habits of one client. This base class is for a client that has none."""

    user_agents: tuple[str, ...] = ()
    """The prefixes of the client's User-Agent."""

    def meaning_of(self, request: Request, target: Target) -> Request:
        """Return the request as the client means it."""
        return request

    def is_light(self, request: Request) -> bool:
        """Whether the request is a small job that names the main model only for lack of another."""
        return False

    def recovery(self, session: str, request: Request, reply: Reply) -> list[Event]:
        """Return events to stream in place of the reply's error, if only those let the client go on.

        It is called for every streamed reply, so that it can tell whether an earlier recovery has worked.
        """
        return []

    def refusal(self, error: ClientError) -> ClientError:
        """Return an error as the client is to get it under an HTTP status."""
        return error

    def streamed_error(self, error: ClientError) -> ClientError:
        """Return an error as the client is to get it inside a stream."""
        return error


def without_usual_effort(request: Request, target: Target) -> Request:
    """Read the effort `high` as plain "on" for a model that lacks it, from a client that always has to send one."""
    if request.intent.level != "high" or request.intent.budget or "high" in target.rules.effort.offered:
        return request
    return request.with_intent(Intent("on" if target.rules.reasons else "auto"))
