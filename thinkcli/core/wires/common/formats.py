"""The base classes of the wires. Their attributes say what a wire can do, so that no other code tests its name.

A wire's own modules are imported inside its methods, so that a run loads only the wires that it uses.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request, Tool
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder
    from thinkcli.core.wires.common.encoder import Encoder


class ReplySoFar(NamedTuple):
    """The state of the reply being read from a capture, used to find where the next reply begins."""

    finished: bool
    closed: bool
    """The reply was a whole body, or its stream has signalled that nothing more will come."""
    has_output: bool
    id: Any
    id_is_steady: bool
    """The last two events had the same id. Some gateways change the id in every event."""


class ResponseFormat(ABC):
    """A wire whose responses can be read."""

    name: str
    path_pattern: str | None = None
    """A regular expression for the lower-case URL path of a model call. None if the wire does not use HTTP."""
    streams_json_lines = False
    """Streams are lines of JSON, not server-sent events."""
    standard_finishes: tuple[str, ...] = ()
    """The finish reasons that plain clients know, on a wire where thinkcli reads others too."""
    call_finishes: tuple[str, ...] = ()
    """The finish reasons that tell a client to run the calls, if the wire has such a word."""

    def call_shape_faults(self, events: Sequence[Json], quirks: Sequence[str]) -> list[str]:
        """Return a sentence for each way in which the calls in a response's events would break a plain client."""
        return []

    @abstractmethod
    def recognises(self, event: Json) -> bool:
        """Whether an event or a whole response belongs to this wire."""

    @abstractmethod
    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        """Whether an event of this wire is the first of a new reply."""

    @abstractmethod
    def decoder(self, assembler: "Assembler") -> "Decoder":
        """Create a decoder that reads one response into `assembler`."""


class ProviderFormat(ResponseFormat):
    """A wire on which requests can be read, and sent to a provider."""

    name: Wire

    # Requests
    sampling: Mapping[str, str]
    """The wire's name for each field of `Sampling` that it supports."""
    models_path = "/models"
    """The path that lists a provider's models, relative to the base URL."""
    model_prefix = ""
    """The prefix of each id in the list of models."""
    streams_by_default = False
    """A body without a `stream` field is sent as a streaming request."""
    required_limit: int | None = None
    """On a wire that requires a token limit, the limit to send if neither the user nor the catalog gives one."""
    limit_has_two_names = False
    """The token limit may be called `max_tokens` or `max_completion_tokens`."""
    sdk_parameters: tuple[str, ...] = ()
    """The fields that the official SDK must be given by name. Empty if it cannot be handed a body."""
    beta_fields: Mapping[str, str] = {}
    """Maps each field that needs a beta header to the name of that header."""
    shared_fields: Mapping[str, tuple[str, ...]] = {}
    """Maps another wire's name to those of its request fields that mean the same on this wire."""
    logprobs_fields: Json = {}
    """The fields that ask for the log probabilities of the answer's tokens, if the wire has them."""

    # Features
    has_adaptive_thinking = False
    """Thinking has an `adaptive` type, which some models require in place of `enabled`."""
    has_json_mode = True
    """A request can ask for JSON without giving a schema."""
    has_parallel_calls = True
    """A request can turn parallel tool calls off."""
    requires_tool_schema = True
    """Every tool needs a schema, even one that has no parameters."""
    takes_choice_without_tools = False
    """A request that has no tools may still have `tool_choice` and `parallel_tool_calls`."""
    takes_blank_stop = True
    """A stop sequence may be only whitespace."""
    takes_system_alone = True
    """A request may have a system prompt and no other text."""
    flags_failed_results = False
    """A tool result has a field that marks it as an error."""
    takes_files_in_results = True
    """A tool result can hold images and documents."""
    takes_own_parts_back = True
    """A reply's media and its hosted tools' work can be sent back in a later request."""
    cache_markers: Literal["always", "optional", "never"] = "never"
    """Whether requests carry cache markers. "optional" means that only some providers accept them."""
    later_system_messages: Literal["always", "own clients only", "never"] = "always"
    """Whether a system message can follow other messages. "own clients only": if the request came on this wire."""

    # Sending reasoning back
    reasoning_place: str
    """The name that notices use for the part of a request that holds earlier reasoning."""
    reasoning_fields: tuple[str, ...] = ()
    """The fields that can hold earlier reasoning, on a wire where each provider picks its own."""
    needs_signed_reasoning = False
    """A tool loop can only keep thinking if the signed reasoning of its first step is sent back."""

    @abstractmethod
    def path(self, stream: bool) -> str:
        """Return the path of a model call, relative to the base URL. It may contain `{model}`."""

    def headers(self, key: str | None) -> dict[str, str]:
        """Return the headers that every request needs, including the API key if there is one."""
        return {"authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def read_request(self, body: Json) -> "Request":
        """Read a request body into the neutral form. Raises `UsageError` if the body is malformed."""

    @abstractmethod
    def write_request(self, request: "Request", rules: "Rules") -> Json:
        """Write the body of a request that `translate` has prepared for this wire."""

    @abstractmethod
    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool:
        """Whether `write_request` sends this block of earlier reasoning."""


class ServedFormat(ProviderFormat):
    """A wire that clients of `serve` can speak, because its responses can be written."""

    endpoint: str
    """The path at which `serve` accepts model calls on this wire."""
    count_endpoint: str | None = None
    """The path at which `serve` counts a request's tokens, if the wire has one."""
    client_header: str | None = None
    """A header that only clients of this wire send."""
    carries_unsigned_reasoning = False
    """Clients send reasoning back without needing a signature, and some drop the text if it has one."""
    takes_broken_arguments = True
    """A call's arguments reach the client as text, so that it can tell the model when they do not parse."""
    needs_retry_after = False
    """Some clients give up on a 429 that does not say how long to wait."""
    stores_responses = False
    """A request can continue an earlier response by giving that response's id."""

    def streams_arguments(self, tool: "Tool", request: "Request") -> bool:
        """Whether a call to this tool is written as deltas of JSON, which a custom tool's is not."""
        return not tool.free_text

    @abstractmethod
    def encoder(self) -> "type[Encoder]":
        """Return the class that writes this wire's responses."""

    @abstractmethod
    def signature_fields(self, signature: str, index: int) -> Json:
        """Return the opaque data that gives a client `signature` for the block of reasoning at `index`."""
