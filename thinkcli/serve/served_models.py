"""The models that one server offers: the main provider's, a small one, and those to fall back on."""

from collections.abc import Sequence

from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.serve.routing import Route, Router

# Each change of model starts a new cache, so a fallback is kept for a while.
_REST_WHEN_SPENT = 15 * 60.0
_REST_WHEN_DOWN = 5 * 60.0


class ServedModels:
    """Finds the routes for a request, and the ids that a client can choose among."""

    def __init__(self, router: Router, small: Route | None, fallbacks: Sequence[Route]) -> None:
        self.router = router
        self.fallbacks = list(fallbacks)
        self._small = small
        self._others: dict[str, Route] = {}
        for route in filter(None, (small, *fallbacks)):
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
        if model in self._others:
            return self._others[model]
        return self.router.route(model)[0] if self.router.serves(model) else None

    def routes_for(self, asked: str | None) -> tuple[list[Route], list[Notice]]:
        """Return the routes to try in turn, with a notice if the first is not the model that was asked for."""
        first, notices = self._first_route(asked or "")
        routes = [first, *(route for route in self.fallbacks if route is not first)]
        return sorted(routes, key=lambda route: route.is_resting), notices

    def _first_route(self, asked: str) -> tuple[Route, list[Notice]]:
        for name, route in self._others.items():
            if asked in (name, str(route.target)):
                return route, []
        if self._small and "haiku" in asked and not self.router.serves(asked):  # Claude Code's own small model
            return self._small, []
        return self.router.route(asked)


def seconds_of_rest(reply: Reply) -> float | None:
    """Return how long to leave a provider alone after this reply. None unless its quota is spent or it is down."""
    failure = reply.failure
    if failure and failure.kind == "quota-exhausted":
        return _REST_WHEN_SPENT
    if reply.finish == "truncated":
        return _REST_WHEN_DOWN
    if failure and (failure.cause == "unreachable" or failure.kind == "overloaded" or (failure.status or 0) >= 500):
        return None if failure.kind == "context-too-long" else _REST_WHEN_DOWN
    return None
