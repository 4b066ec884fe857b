"""A request to a model, independent of any wire format.

A reader fills these types from a body, and a writer makes a body of them. Data with no neutral form stays in `extra`,
in a `HostedTool` or in a `WireOnly` part, and can only go to a provider on the wire that it came on.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Cacheable, Message
from thinkcli.core.model.notices import Notice


class Tool(Cacheable, frozen=True, tag="function"):
    """A function that the client runs."""

    name: str
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    path: str = ""
    free_text: bool = False
    """Whether this stands in for a custom tool, whose free text is the function's one argument, `input`."""
    member_name: str = ""
    """For a member of a namespace, its name without the namespace."""


class HostedTool(Struct, frozen=True, omit_defaults=True, tag="hosted"):
    """A tool of a kind that one wire defines, such as web search."""

    wire: str
    name: str
    data: Json
    functions: tuple[Tool, ...] = ()
    """Plain functions that do the same job, where there are any."""
    path: str = ""
    essential: bool = False
    """Whether no other tool can replace this one, because the client runs it or it reaches the client's own data."""


def functions_in(tools: Iterable[Tool | HostedTool]) -> list[Tool]:
    """The plain functions among `tools`, with those that stand in for a hosted tool."""
    functions: list[Tool] = []
    for tool in tools:
        if isinstance(tool, Tool):
            functions.append(tool)
        else:
            functions += tool.functions
    return functions


class ToolChoice(Struct, frozen=True, omit_defaults=True):
    """Whether the model may, must or must not call a tool."""

    mode: Literal["auto", "none", "required"]
    name: str | None = None
    """The one tool that must be called."""


class OutputFormat(Struct, frozen=True, omit_defaults=True):
    """A demand that the answer be JSON, which must match `schema` if there is one."""

    schema: Json | None = None
    name: str | None = None
    description: str | None = None
    strict: bool | None = None


class Sampling(Struct, frozen=True, omit_defaults=True):
    """The token limit, stop sequences and sampling settings. None leaves a setting to the provider."""

    max_tokens: int | None = None
    temperature: int | float | None = None
    top_p: int | float | None = None
    top_k: int | None = None
    seed: int | None = None
    stop: list[str] | None = None
    presence_penalty: int | float | None = None
    frequency_penalty: int | float | None = None

    def given(self) -> Json:
        """The settings that are not None, by name."""
        return without_none(asdict(self))


class Resolved(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The effective settings of a request, once its directives and its list of allowed tools are applied.

    The provider that owns the wire gets the request as it was written. Any other provider gets these settings.
    """

    tools: tuple[Tool | HostedTool, ...] = ()
    tool_choice: ToolChoice | None = None
    withheld: tuple[str, ...] = ()
    """The functions that the request defines, and that the model may not call."""
    changes_output: bool = False
    """Whether `output` replaces the request's own output format."""
    output: OutputFormat | None = None
    intent: Intent = Intent()
    replaces: tuple[str, ...] = ()
    """The paths in the request's `extra` that these settings stand for."""


class Request(Struct, frozen=True, omit_defaults=True):
    """The messages, tools and settings of one call to a model."""

    messages: tuple[Message, ...] = ()
    """The system prompt is the messages of role `system` at the start."""
    tools: tuple[Tool | HostedTool, ...] = ()
    tool_choice: ToolChoice | None = None
    parallel_calls: bool | None = None
    output: OutputFormat | None = None
    sampling: Sampling = Sampling()
    intent: Intent = Intent()
    stream: bool | None = None
    model: str | None = None

    wire: Wire = "openai-chat"
    """The wire that the request was read from."""
    extra: Json = {}
    """Fields that only that wire understands."""
    resolved: Resolved | None = None
    wants_cache: bool = False
    """Whether later requests will extend this one, so that it is worth marking for a cache."""

    # Facts about the body that was read, which notices need
    switch: Json = {}
    """The thinking fields as the body had them, by dotted path."""
    paths: dict[str, str] = {}
    """The body's own path for each setting that it names differently from Chat Completions."""
    notices: tuple[Notice, ...] = ()

    @property
    def functions(self) -> list[Tool]:
        return [tool for tool in self.tools if isinstance(tool, Tool)]

    @property
    def tools_in_force(self) -> tuple[Tool | HostedTool, ...]:
        """The tools that the model may call, with those that the request's directives add."""
        return self.resolved.tools if self.resolved else self.tools

    def path_of(self, setting: str) -> str:
        """The path of a setting in the body that was read, given its name in Chat Completions."""
        return self.paths.get(setting, setting)

    def with_intent(self, intent: Intent) -> "Request":
        """Return a copy in which `intent` overrides the request's own thinking options, unless it is empty."""
        if not intent:
            return self
        resolved = replace(self.resolved, intent=Intent()) if self.resolved else None
        return replace(self, intent=intent, switch={}, resolved=resolved)

    def with_more_tools(self, tools: Sequence[Tool | HostedTool]) -> "Request":
        """Return a copy that also offers `tools`."""
        resolved = replace(self.resolved, tools=(*self.resolved.tools, *tools)) if self.resolved else None
        return replace(self, tools=(*self.tools, *tools), resolved=resolved)

    def settings(self) -> "Request":
        """Return only the settings that a conversation keeps for later turns: no messages, model or intent."""
        return replace(self, messages=(), intent=Intent(), model=None, switch={}, paths={}, notices=())

    def with_defaults_from(self, earlier: "Request") -> "Request":
        """Return a copy that takes `earlier`'s settings wherever this request has none of its own."""
        if self.tools or self.tool_choice:
            earlier = replace(earlier, resolved=None)
        merged = replace(self, sampling=replace(earlier.sampling, **self.sampling.given()))
        for name in ("tools", "tool_choice", "parallel_calls", "output", "stream", "resolved"):
            if getattr(self, name) in (None, ()):
                merged = replace(merged, **{name: getattr(earlier, name)})
        # Extra fields belong to one wire, so those of two wires cannot be combined.
        extras_can_combine = self.wire == earlier.wire or not self.extra
        if earlier.extra and extras_can_combine:
            merged = replace(merged, wire=earlier.wire, extra=earlier.extra | self.extra)
        return merged
