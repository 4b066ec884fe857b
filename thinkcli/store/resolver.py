"""Decide which provider, model and address a command uses.

From the strongest to the weakest, the sources are: the options, a preset, a resumed conversation, the environment, and
the settings file. `settings.load` has already laid the environment over the file.
"""

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.catalog import GENERIC, Address
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.model.rules import Target
from thinkcli.store.settings import Settings
from thinkcli.store.setup import Setup

_MODELS_IN_AN_ERROR = 12


class Selection(Struct, frozen=True):
    """What a command's options say about the model."""

    provider: str | None = None
    model: str | None = None
    """A model, or `provider:model`."""
    address: Address = Address()
    preset: str | None = None
    requested_model: str | None = None
    """The model that a request's body names. `model` overrides it."""


class Resolver:
    """Turns a selection into a setup or a target, with the user's settings for whatever it leaves open."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = settings.catalog()

    def target(self, selection: Selection) -> Target:
        """The target of a command that has no conversation. This may ask the server for its list of models."""
        return self.with_served_model(self.setup(selection)).target(self.catalog)

    def setup(self, selection: Selection, resumed: Setup | None = None) -> Setup:
        """Merge all the sources. The provider and the model stay None if no source names them."""
        settings = self.settings
        setup = resumed or Setup(intent=settings.intent, system=settings.system)
        if not setup.provider:
            setup = setup.with_model(*self.catalog.split_id(settings.provider, settings.model))
        if selection.preset:
            setup = self.with_preset(setup, selection.preset)

        provider, model = self._named_by(selection)
        if not provider and setup.is_elsewhere(selection.address.base_url):
            provider = GENERIC
        return self.with_model(setup, provider, model).with_address(selection.address)

    def with_model(self, setup: Setup, provider: str | None, model: str | None) -> Setup:
        """Change a setup's provider, its model, or both."""
        return setup.with_model(provider, model or self._usual_model(provider, setup))

    def with_preset(self, setup: Setup, name: str) -> Setup:
        """Apply a preset of the settings, in place of the one in use."""
        preset = self.settings.preset(name)
        provider, model = self.catalog.split_id(preset.provider, preset.model)
        model = model or self._usual_model(provider, setup)
        return setup.with_preset(name, replace(preset, provider=provider, model=model))

    def with_served_model(self, setup: Setup) -> Setup:
        """Where the provider has no default model and none is named, ask the server which one it has."""
        if setup.provider and not self.has_model(setup):
            return setup.with_model(None, self._only_model(setup.provider, setup.address))
        return setup

    def has_model(self, setup: Setup) -> bool:
        """Whether a setup has a provider, and either names a model or can use that provider's default."""
        if not setup.provider:
            return False
        return bool(setup.model or self.catalog.provider(setup.provider).facts.default_model)

    def served_models(self, provider: str, address: Address, timeout: float | None = None) -> list[str]:
        """Ask a provider for its list of models. The catalog then has what the list says of each."""
        from thinkcli.client import listing

        target = self.catalog.target(provider, "any", address)
        listed = listing.served_models(target, self.settings.client().key(target), timeout)
        self.catalog.provider(provider).take_listed(listed)
        return list(listed)

    def _usual_model(self, provider: str | None, current: Setup) -> str | None:
        """The model of the settings, if a setup is changing to the provider that it belongs to."""
        if not provider or provider.lower() == current.provider:
            return None
        usual_provider, model = self.catalog.split_id(self.settings.provider, self.settings.model)
        if usual_provider:
            return model if usual_provider.lower() == provider.lower() else None
        return model if model and self.catalog.provider(provider).may_serve(model) else None

    def _named_by(self, selection: Selection) -> tuple[str | None, str | None]:
        if selection.address.base_url and not (selection.provider or selection.model):
            # Only an option may send a provider's key to another address, so a body's `provider:` is not read.
            return None, selection.requested_model
        return self.catalog.split_id(selection.provider, selection.model or selection.requested_model)

    def _only_model(self, provider: str, address: Address) -> str:
        try:
            models = self.served_models(provider, address)
        except UnreachableError as error:
            if error.status and 400 <= error.status < 410:  # the server is there, and only its list is not
                raise UsageError(str(error), "Name a model with --model.") from None
            raise
        if len(models) == 1:
            return models[0]
        if not models:
            raise UsageError(f"{provider} lists no models.", "Load one, or name one with --model.")
        listed = ", ".join(models[:_MODELS_IN_AN_ERROR]) + (", …" if len(models) > _MODELS_IN_AN_ERROR else "")
        raise UsageError(f"{provider} serves {len(models)} models: {listed}.", "Name one with --model.")
