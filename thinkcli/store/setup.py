"""What a conversation is held with. It is stored, so that resuming needs no options; it never holds a key."""

import re

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.catalog import Address, Catalog
from thinkcli.client.keys import VARIABLE
from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import is_secret_name
from thinkcli.store.settings import Preset


class Setup(Struct, frozen=True, omit_defaults=True, kw_only=True):
    provider: str | None = None
    model: str | None = None
    address: Address = Address()
    intent: Intent = Intent()
    system: str | None = None
    request: Request = Request()
    """The settings of earlier requests: tools, sampling and the like."""
    extra: Json = {}
    lessons: dict[str, Json] = {}
    """What refusals have taught about each `provider:model`, as rules."""

    def target(self, catalog: Catalog) -> Target:
        target = catalog.target(self.provider, self.model, self.address)
        if str(target) not in self.lessons:
            return target
        from thinkcli.core.request import healing

        return healing.apply(self.lessons[str(target)], target)

    def with_model(self, provider: str | None, model: str | None) -> "Setup":
        """An address, a key and extra fields belong to one provider, so they stay behind when that changes."""
        if not provider or provider.lower() == self.provider:
            return replace(self, model=model or self.model)
        return replace(self, provider=provider.lower(), model=model, address=Address(), extra={})

    def with_address(self, given: Address) -> "Setup":
        """Whatever may hold a secret for one base URL stays behind when that changes."""
        setup = self
        if given.base_url not in (None, self.address.base_url):
            setup = replace(self, address=Address(wire=self.address.wire), extra={}, lessons={})
        earlier = setup.address
        address = Address(
            wire=given.wire or earlier.wire,
            base_url=given.base_url or earlier.base_url,
            path=given.path or earlier.path,
            key_variable=given.key_variable or earlier.key_variable,
            headers=earlier.headers | given.headers,
        )
        return replace(setup, address=address)

    def with_preset(self, preset: Preset, catalog: Catalog) -> "Setup":
        setup = self.with_model(*catalog.split_id(preset.provider, preset.model))
        return replace(
            setup.with_sampling(max_tokens=preset.max_tokens, temperature=preset.temperature),
            intent=preset.intent or setup.intent,
            system=setup.system if preset.system is None else preset.system,
        )

    def with_sampling(self, **settings: float | None) -> "Setup":
        given = {name: value for name, value in settings.items() if value is not None}
        return replace(self, request=replace(self.request, sampling=replace(self.request.sampling, **given)))

    def for_the_store(self) -> "Setup":
        """A header that holds a key is only stored if it names a variable."""
        headers = self.address.headers
        kept = {
            name: value for name, value in headers.items() if re.search(VARIABLE, value) or not is_secret_name(name)
        }
        return replace(self, address=replace(self.address, headers=kept))
