"""The base classes of the wires. Each says what a wire can do, so that no other code has to know its name.

A wire's own modules are imported inside its methods, so that a run loads only the wires that it uses.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder
    from thinkcli.core.wires.common.encoder import Encoder


class ReplySoFar(NamedTuple):
    """How far the current reply has come, in a file that may hold several."""

    finished: bool
    closed: bool
    """It was a whole body, or its stream has said that nothing more will come."""
    has_output: bool
    id: Any
    id_is_steady: bool
    """Its last two events had the same id, so a different one means something."""


class ResponseFormat(ABC):
    """A wire whose responses can be read."""

    name: str
    path_pattern: str | None = None
    """Matches the path of a model call's URL, in lower case. None for a wire that does not use HTTP."""
    streams_json_lines = False
    """It streams lines of JSON, and not server-sent events."""

    @abstractmethod
    def recognises(self, event: Json) -> bool:
        """Whether an event, or a whole response, is of this wire."""

    @abstractmethod
    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        """Whether an event of this wire is the first of a new reply."""

    @abstractmethod
    def decoder(self, assembler: "Assembler") -> "Decoder": ...


class ProviderFormat(ResponseFormat):
    """A wire on which requests can be read, and sent to a provider."""

    name: Wire
    sampling: Mapping[str, str]
    """The sampling settings that it has, and its name for each."""
    models_path = "/models"
    model_prefix = ""
    """What its list of models puts before each id."""
    streams_by_default = False
    required_limit: int | None = None
    """The token limit to send if it insists on one, and neither the user nor the catalog gives one."""
    limit_has_two_names = False
    beta_fields: Mapping[str, str] = {}
    """Fields that are refused without a header, and that header's name."""
    shared_fields: Mapping[str, tuple[str, ...]] = {}
    """For each other wire, the fields of its requests that mean the same here."""

    has_adaptive_thinking = False
    has_json_mode = True
    has_parallel_calls = True
    requires_tool_schema = True
    flags_failed_results = False
    takes_files_in_results = True
    takes_own_parts_back = True
    """The media and hosted tools' work of a reply can go back in a later request."""
    cache_markers: Literal["always", "optional", "never"] = "never"
    later_system_messages: Literal["always", "own clients only", "never"] = "always"

    reasoning_place: str
    """What holds earlier reasoning in a request, as a notice names it."""
    reasoning_fields: tuple[str, ...] = ()
    """The fields for earlier reasoning, where each provider picks its own."""
    needs_signed_reasoning = False
    """A tool loop cannot go on thinking without the signed reasoning of its first step."""

    @abstractmethod
    def path(self, stream: bool) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def read_request(self, body: Json) -> "Request": ...

    @abstractmethod
    def write_request(self, request: "Request", rules: "Rules") -> Json:
        """Write a request that `translate` has fitted to this wire."""

    @abstractmethod
    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool:
        """Whether `write_request` sends this block of earlier reasoning."""


class ServedFormat(ProviderFormat):
    """A wire that clients of `serve` can speak, because its responses can be written."""

    endpoint: str
    count_endpoint: str | None = None
    client_header: str | None = None
    """A header that only clients of this wire send."""
    carries_unsigned_reasoning = False
    """Its clients send reasoning back without a signature, and some drop the text if there is one."""
    stores_responses = False
    """A request may go on from an earlier response, by that one's id."""

    @abstractmethod
    def encoder(self) -> "type[Encoder]": ...

    @abstractmethod
    def signature_fields(self, signature: str, index: int) -> Json:
        """The opaque data that gives a client a signature for its `index`th block of reasoning."""
