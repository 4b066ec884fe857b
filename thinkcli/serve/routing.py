"""Choose the model for a request. A request can choose among one provider's models, and never the address."""

import re
from functools import lru_cache

from thinkcli.catalog import Address, Catalog
from thinkcli.core.jsontext import Json
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.rules import Target
from thinkcli.core.request import healing
from thinkcli.serve.guard import RefusalError

_LONGEST_ID = 300


class Route:
    """A model that requests go to, and what its replies have shown of it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._separates = False
        self._lacked_opener = False

    def may_lack_opener(self, thinking_off: bool) -> bool:
        """Whether a reply may begin inside reasoning, so that its first text has to be held back."""
        if self._lacked_opener:
            return True
        if thinking_off or self._separates:
            return False
        return self.target.rules.opener_in_prompt and self.target.rules.reasons

    def observe(self, reply: Reply, learned_rule: Json | None) -> None:
        """Keep any rule that a request has learned, and note whether the model separates its reasoning."""
        if learned_rule:
            self.target = healing.apply(learned_rule, self.target)
        if reply.sources:
            self._lacked_opener = reply.found("opener-missing")
            self._separates = not self._lacked_opener


class Router:
    """Finds the route for the model id in a request."""

    def __init__(
        self, catalog: Catalog, provider: str, address: Address, named: str | None, default: str | None
    ) -> None:
        """Every request goes to `named`, if that is given. `default` is for one that names none of the provider's."""
        self.provider = catalog.provider(provider)
        self.named = named
        self.default = named or default
        self._catalog = catalog
        self._address = address
        self._route_to = lru_cache(maxsize=256)(self._new_route)

    @property
    def models(self) -> list[str]:
        if self.named:
            return [self.named]
        return list(dict.fromkeys([self.default, *self.provider.models])) if self.default else self.provider.models

    def serves(self, model: str) -> bool:
        """Whether a request for this id goes to the model of that name, as far as the catalog can tell."""
        model = model.removeprefix(f"{self.provider.name}:")
        if self.named:
            return model == self.named
        if model in self.models or self.provider.knows(model):
            return True
        return self.provider.facts.any_model and not self._is_another_vendors(model)

    def route(self, asked: str | None) -> tuple[Route, list[Notice]]:
        """The route for a request's model, with a notice if another model answers in its place."""
        model = (asked or "").removeprefix(f"{self.provider.name}:")
        if self.named or not model:
            if not self.default:
                raise RefusalError(400, f"The request names no model, and {self.provider.name} has no default.")
            return self._route_to(self.default), []
        if len(model) > _LONGEST_ID or not model.isprintable() or ".." in model:
            raise RefusalError(400, "The request's model is no model id.")
        if self.default and self._is_another_vendors(model):
            message = f"{model} is not one of {self.provider.name}'s models, so {self.default} answers."
            return self._route_to(self.default), [Notice("model-replaced", message, path="model")]
        return self._route_to(model), []

    def _new_route(self, model: str) -> Route:
        return Route(self._catalog.target(self.provider.name, f"{self.provider.name}:{model}", self._address))

    def _is_another_vendors(self, model: str) -> bool:
        """Whether an id is another vendor's. Its first word names its family, so ids newer than the catalog count."""
        own_families = {_family(own) for own in self.models if "-oss" not in own}  # gpt-oss says nothing of gpt-5
        if self.provider.knows(model) or _family(model) in own_families:
            return False
        vendors = [provider for provider in self._catalog.providers() if not provider.facts.any_model]
        if self.provider.facts.any_model:  # it may well serve open models under their makers' names
            if "/" in model or ":" in model or "-oss" in model:
                return False
            vendors = [vendor for vendor in vendors if vendor.target("any").rules.owns_wire]  # those with closed models
        return any(vendor.knows(model) or _family(model) == _family(vendor.facts.default_model) for vendor in vendors)


def _family(model: str) -> str:
    return re.split("[^a-z]", model.lower(), maxsplit=1)[0]
