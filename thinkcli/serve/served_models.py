"""The models that one server offers: the main provider's, a small one, and those to fall back on."""

from collections.abc import Sequence

from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.serve.routing import Route, Router

# Each change of model starts a new cache, so a fallback is kept for a while.
_REST_WHEN_SPENT = 15 * 60.0
_REST_WHEN_DOWN = 5 * 60.0
_ABOUT_THE_REQUEST = ("context-too-long", "call-invalid", "media-refused")


class ServedModels:
    """Finds the routes for a request, and the ids that a client can choose among."""

    def __init__(self, router: Router, small: Route | None, fallbacks: Sequence[Route]) -> None:
        self.router = router
        self.fallbacks = list(fallbacks)
        self._small = small
        self._others: dict[str, Route] = {}
        for route in dict.fromkeys(filter(None, (small, *fallbacks))):
            is_taken = route.target.model in (*router.models, *self._others)
            self._others[str(route.target) if is_taken else route.target.model] = route

    @property
    def others(self) -> list[Route]:
        """The small model and the fallbacks."""
        return list(self._others.values())

    @property
    def small_id(self) -> str | None:
        return next((name for name, route in self._others.items() if route is self._small), None)

    def choices(self) -> dict[str, Route]:
        """Return each model that is listed to clients, by its id, with the default first."""
        return {name: self.router.route(name)[0] for name in self.router.models} | self._others

    def named(self, model: str) -> Route | None:
        """Return the route that has this id, if a request for it would be answered by the model of that name."""
        return self._other_named(model) or (self.router.route(model)[0] if self.router.serves(model) else None)

    def routes_for(self, asked: str | None) -> tuple[list[Route], list[Notice]]:
        """Return the routes to try in turn, with a notice if the first is not the model that was asked for."""
        first, notices = self._first_route(asked or "")
        routes = [first, *(route for route in self.fallbacks if route is not first)]
        return sorted(routes, key=lambda route: route.is_resting), notices

    def rest_after(self, route: Route, reply: Reply) -> float | None:
        """Leave a route alone for a while, if its reply with no output calls for another. Returns the seconds."""
        failure = reply.failure or Failure("")
        is_misconfigured = failure.cause == "key" or failure.kind == "model-refused"
        if not self.fallbacks:
            return None
        if failure.kind == "quota-exhausted":
            seconds = _REST_WHEN_SPENT
        elif is_down(reply) or (is_misconfigured and route in self.fallbacks):
            seconds = _REST_WHEN_DOWN
        else:
            return None
        route.rest(seconds)
        return seconds

    def _other_named(self, model: str) -> Route | None:
        return next((route for name, route in self._others.items() if model in (name, str(route.target))), None)

    def _first_route(self, asked: str) -> tuple[Route, list[Notice]]:
        other = self._other_named(asked)
        if other:
            return other, []
        if self._small and "haiku" in asked and not self.router.serves(asked):  # Claude Code's own small model
            return self._small, []
        return self.router.route(asked)


def is_down(reply: Reply) -> bool:
    """Whether a reply with no output shows that the provider is out of service, rather than the request at fault."""
    failure = reply.failure
    if failure is None:
        return reply.finish == "truncated"
    is_server_error = (failure.status or 0) >= 500 and failure.kind not in _ABOUT_THE_REQUEST
    return failure.cause == "unreachable" or failure.kind == "overloaded" or is_server_error
