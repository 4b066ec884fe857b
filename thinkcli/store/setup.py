"""The model, address and request options of a conversation, stored so that it can be resumed."""

import re

from msgspec import Struct, convert, field, to_builtins
from msgspec.structs import replace

from thinkcli.catalog import Address, Catalog
from thinkcli.client.keys import VARIABLE
from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor, public_url, without_masked
from thinkcli.store.settings import Preset

# The fields that a preset can set. Those of one group are set together.
_PRESET_GROUPS = (("provider", "model", "address", "extra"), ("intent",), ("system",))
_PRESET_SAMPLING = ("max_tokens", "temperature")


class AppliedPreset(Struct, frozen=True):
    """The preset in use, with the setup just before and just after it, so that the next preset can undo it."""

    name: str
    before: "Setup"
    after: "Setup"


class Setup(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Everything but the messages that a conversation's next request is made from."""

    provider: str | None = None
    model: str | None = None
    address: Address = Address()
    intent: Intent = Intent()
    system: str | None = None
    request: Request = Request()
    """The settings of earlier requests: tools, sampling and the like."""
    extra: Json = {}
    learned_rules: dict[str, Json] = field(name="lessons", default_factory=dict)
    """The rules learned from refusals, by `provider:model`."""
    preset: AppliedPreset | None = None
    withheld: tuple[str, ...] = ()
    """In a stored setup: the names of the headers and fields that were left out because they may be secret."""

    def target(self, catalog: Catalog) -> Target:
        """The target that this setup names, with any rule that has been learned for it."""
        target = catalog.target(self.provider, self.model, self.address)
        if str(target) not in self.learned_rules:
            return target
        from thinkcli.core.request import healing

        return healing.apply(self.learned_rules[str(target)], target)

    def with_model(self, provider: str | None, model: str | None) -> "Setup":
        """Change the model. A change of provider also drops the old one's address, key and extra fields."""
        if not provider or provider.lower() == self.provider:
            return replace(self, model=model or self.model)
        return replace(self, provider=provider.lower(), model=model, address=Address(), extra={}, withheld=())

    def is_elsewhere(self, base_url: str | None) -> bool:
        """Whether a base URL is given, and leads to another place than this setup's."""
        return base_url is not None and public_url(base_url) != public_url(self.address.base_url or "")

    def with_address(self, given: Address) -> "Setup":
        """Lay an address over this one. A change of base URL drops whatever may hold a secret for the old one."""
        setup = self
        if self.is_elsewhere(given.base_url):
            setup = replace(self, address=Address(wire=self.address.wire), extra={}, learned_rules={}, withheld=())
        earlier = setup.address
        address = Address(
            wire=given.wire or earlier.wire,
            base_url=given.base_url or earlier.base_url,
            path=given.path or earlier.path,
            key_variable=given.key_variable or earlier.key_variable,
            headers=earlier.headers | given.headers,
        )
        return replace(setup, address=address)

    def with_sampling(self, **settings: float | None) -> "Setup":
        given = {name: value for name, value in settings.items() if value is not None}
        return self._with_exact_sampling(given)

    def with_preset(self, name: str, preset: Preset) -> "Setup":
        """Apply a preset in place of the one in use. Its model must not be a `provider:model` id."""
        before = self._without_preset()
        after = before.with_model(preset.provider, preset.model)
        after = after.with_sampling(max_tokens=preset.max_tokens, temperature=preset.temperature)
        system = before.system if preset.system is None else preset.system
        after = replace(after, intent=preset.intent or before.intent, system=system)
        return replace(after, preset=AppliedPreset(name, before._preset_fields(), after._preset_fields()))

    def shown(self) -> Json:
        """This setup as JSON data, with its secrets masked."""
        shown: Json = to_builtins(self)
        redactor = Redactor()
        request = shown.get("request", {})
        for table, key, hide in (
            (shown, "address", redactor.data),
            (shown, "extra", redactor.body),
            (request, "extra", redactor.body),
            (request, "tools", redactor.tools),
            (request, "resolved", redactor.tools),
        ):
            if key in table:
                table[key] = hide(table[key])
        return shown

    def for_the_store(self) -> "Setup":
        """This setup without anything that may be secret. A header that only names a variable stays."""
        masked = self.shown()
        for name, value in self.address.headers.items():
            if re.search(VARIABLE, value):
                masked["address"]["headers"][name] = value
        withheld: set[str] = set()
        setup = convert(without_masked(to_builtins(self), masked, withheld), Setup)

        preset = self.preset
        if preset:
            preset = AppliedPreset(preset.name, preset.before.for_the_store(), preset.after.for_the_store())
        return replace(setup, preset=preset, withheld=tuple(sorted(withheld)))

    def with_secrets_of(self, other: "Setup") -> "Setup":
        """Take the withheld parts of the address from another setup, if that is for the same place."""
        if self.provider != other.provider or self.address != other.for_the_store().address:
            return self
        return replace(self, address=other.address)

    def missing_secrets(self) -> list[str]:
        """The secrets that were withheld from the store, and have not been given again."""
        return sorted(set(self.withheld) - set(self.for_the_store().withheld)) if self.withheld else []

    def _without_preset(self) -> "Setup":
        """Undo what the preset in use has set, except where the user has changed it since."""
        if self.preset is None:
            return self
        before, after = self.preset.before, self.preset.after
        setup = replace(self, preset=None)
        for group in _PRESET_GROUPS:
            unchanged = all(getattr(self, name) == getattr(after, name) for name in group)
            if unchanged and (before.provider or "provider" not in group):
                setup = replace(setup, **{name: getattr(before, name) for name in group})
        for name in _PRESET_SAMPLING:
            if getattr(self.request.sampling, name) == getattr(after.request.sampling, name):
                setup = setup._with_exact_sampling({name: getattr(before.request.sampling, name)})
        return setup

    def _preset_fields(self) -> "Setup":
        return replace(self, request=Request(sampling=self.request.sampling), learned_rules={}, withheld=())

    def _with_exact_sampling(self, settings: Json) -> "Setup":
        return replace(self, request=replace(self.request, sampling=replace(self.request.sampling, **settings)))
