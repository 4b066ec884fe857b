"""Choose the model for a request. A request can choose among one provider's models, and never the address."""

import time
from collections.abc import Sequence
from functools import lru_cache, partial

from msgspec.structs import replace

from thinkcli.catalog import Address, Catalog
from thinkcli.catalog.model_facts import family_of
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.rules import Target
from thinkcli.core.request import healing
from thinkcli.core.request.healing import limits
from thinkcli.serve.guard import RefusalError

_LONGEST_ID = 300
_LONG_PROMPT = 1000  # tokens


class Route:
    """A model that requests go to, and what its replies have shown of it."""

    def __init__(self, catalog: Catalog, provider: str, model: str, address: Address, extra: Json) -> None:
        """`extra` is merged into each of its requests."""
        self._target_at = partial(catalog.target, provider, f"{provider}:{model}")
        self._address = address
        is_for_one_wire = address.wire or address.base_url or address.path
        self._providers_wires = catalog.provider(provider).wires
        self._wires: Sequence[Wire | None] = [address.wire] if is_for_one_wire else self._providers_wires
        self.target = self._target_at(address)
        self.extra = extra
        self.tokens_per_estimate = 1.0
        """The provider's count of the last long prompt, as a share of our estimate of it."""
        self._separates = False
        self._lacked_opener = False
        self._resting_until = 0.0

    @property
    def is_resting(self) -> bool:
        """Whether the provider has failed so recently that a fallback should still answer."""
        return time.monotonic() < self._resting_until

    def rest(self, seconds: float) -> None:
        self._resting_until = time.monotonic() + seconds

    def target_on(self, wire: Wire) -> Target | None:
        """Return the model on this wire, or None if its provider does not serve the wire."""
        if wire not in self._providers_wires:
            return None
        return self._target_at(replace(self._address, wire=wire))

    def search_target(self, preferred_wire: str) -> Target | None:
        """Return the model on one of its provider's wires that has web search, if any has."""
        targets = [self._target_at(replace(self._address, wire=wire)) for wire in self._wires]
        searching = [target for target in targets if target.rules.tools.search]
        return min(searching, key=lambda target: target.wire != preferred_wire, default=None)

    def may_lack_opener(self, thinking_off: bool) -> bool:
        """Whether a reply may begin inside reasoning, so that its first text has to be held back."""
        if self._lacked_opener:
            return True
        if thinking_off or self._separates:
            return False
        return self.target.rules.opener_in_prompt and self.target.rules.reasons

    def observe(self, reply: Reply, learned_rule: Json | None, estimated_tokens: int) -> None:
        """Keep any rule that a request has learned, and note how the model counts tokens and marks its reasoning."""
        if reply.usage.input_tokens and estimated_tokens >= _LONG_PROMPT:
            self.tokens_per_estimate = min(max(reply.usage.input_tokens / estimated_tokens, 0.5), 2)
        if reply.failure and reply.failure.kind == "context-too-long":
            learned_rule = limits.stated_window(reply.failure.message)
        if learned_rule:
            self.target = healing.apply(learned_rule, self.target)
        if reply.sources:
            self._lacked_opener = reply.found("opener-missing")
            self._separates = not self._lacked_opener


class Router:
    """Finds the route for the model id in a request."""

    def __init__(
        self, catalog: Catalog, provider: str, address: Address, named: str | None, default: str | None, extra: Json
    ) -> None:
        """Every request goes to `named`, if that is given. `default` is for one that names none of the provider's."""
        self.provider = catalog.provider(provider)
        self.address = address
        self.named = named
        self.default = named or default
        self._catalog = catalog
        self._extra = extra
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
        if not (model or self.default):
            raise RefusalError(400, f"The request names no model, and {self.provider.name} has no default.")
        if self.default and model in ("", self.default):
            return self._route_to(self.default), []
        if self.named:
            return self._replaced(model, "is not served here")
        _check_id(model)
        if self.default and self._is_another_vendors(model):
            return self._replaced(model, f"is not one of {self.provider.name}'s models")
        return self._route_to(model), []

    def route_as_asked(self, asked: str) -> Route:
        """The route for a request that goes on unchanged, so that no other model can answer in its place."""
        _check_id(asked)
        return self._route_to(asked or self.default or "default")

    def _replaced(self, model: str, reason: str) -> tuple[Route, list[Notice]]:
        assert self.default
        notice = Notice("model-replaced", f"{model[:80]} {reason}, so {self.default} answers.", path="model")
        return self._route_to(self.default), [notice]

    def _new_route(self, model: str) -> Route:
        return Route(self._catalog, self.provider.name, model, self.address, self._extra)

    def _is_another_vendors(self, model: str) -> bool:
        """Whether an id is another vendor's. Its first word names its family, so ids newer than the catalog count."""
        own_families = {family_of(own) for own in self.models if "-oss" not in own}  # gpt-oss says nothing of gpt-5
        if self.provider.knows(model) or family_of(model) in own_families:
            return False
        vendors = [provider for provider in self._catalog.providers() if not provider.facts.any_model]
        if self.provider.facts.any_model:  # it may well serve open models under their makers' names
            if "/" in model or ":" in model or "-oss" in model:
                return False
            vendors = [vendor for vendor in vendors if vendor.target("any").rules.owns_wire]  # those with closed models
        return any(
            vendor.knows(model) or family_of(model) == family_of(vendor.facts.default_model) for vendor in vendors
        )


def _check_id(model: str) -> None:
    """Refuse an id that could lead elsewhere, since some providers have the model in their URL."""
    if len(model) > _LONGEST_ID or not model.isprintable() or ".." in model:
        raise RefusalError(400, "The request's model is no model id.")
