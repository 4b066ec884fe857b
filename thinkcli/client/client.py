"""Build exchanges, find their keys, and set how their replies are split."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.client import keys
from thinkcli.client.exchange import Exchange, ReplyCheck
from thinkcli.client.retries import RetryPolicy
from thinkcli.core.model.choices import TagMode
from thinkcli.core.model.rules import Target
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.request.translate import Translation


class Client(Struct, frozen=True, kw_only=True):
    """The settings that all the requests of one command or library call share."""

    retry_policy: RetryPolicy = RetryPolicy()
    stored_keys: keys.StoredKeys = dict
    given_key: str | None = None
    """A key to use in place of the one that would be found."""
    tags: TagMode = "auto"
    retracts: bool = False
    """The consumer can take back answer text that turns out to be reasoning, so none has to be held."""
    part_events: bool = True
    details: bool = False
    keeps_bodies: bool = False

    def key(self, target: Target) -> str | None:
        """Find the key for a target. Raises UsageError if it needs one and there is none."""
        return self.given_key or keys.find(target, self.stored_keys)

    def exchange(
        self, translation: Translation, *, opener_in_prompt: bool | None = None, check: ReplyCheck | None = None
    ) -> Exchange:
        """Prepare to send a request.

        `opener_in_prompt` says whether the reply may start inside reasoning, and overrides the catalog.
        """
        target = translation.target
        split = self.split_options(translation.split)
        if self.details and translation.request and translation.request.wire == target.wire:
            split = replace(split, joins_messages=False)
        if opener_in_prompt is not None:
            split = replace(split, opener_in_prompt=opener_in_prompt)
        key = self.key(target)
        renew_key: Callable[[], str | None] | None = None
        if target.key_command and not self.given_key:
            renew_key = partial(keys.find, target, self.stored_keys, refused=key)
        return Exchange(
            replace(translation, split=split),
            key,
            self.retry_policy,
            keep_body=self.keeps_bodies,
            check=check,
            renew_key=renew_key,
        )

    def split_options(self, options: SplitOptions) -> SplitOptions:
        """Add this client's preferences to the options that a request implies."""
        return replace(
            options, tags=self.tags, hold=not self.retracts, part_events=self.part_events, details=self.details
        )
