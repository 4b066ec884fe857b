"""The facts from which a rule is learned."""

from typing import NamedTuple

from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Rules
from thinkcli.core.request.translate import Translation


class Refusal(NamedTuple):
    """A provider's refusal, with the request that drew it."""

    message: str
    """The provider's words, in lower case."""
    code: str
    """The refusal's notice code, such as `schema-refused`; empty if it was not recognised."""
    request: Request
    sent: Translation

    @property
    def rules(self) -> Rules:
        return self.sent.target.rules
