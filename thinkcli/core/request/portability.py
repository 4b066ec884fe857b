"""Convert a request to another wire.

Whatever only the request's own wire understands is removed with a notice, or is an error if the request needs it.
"""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec.structs import replace

from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_list, as_text, without_none
from thinkcli.core.model.messages import Cacheable, Message, Part, Text, ToolResult, WireOnly
from thinkcli.core.model.request import HostedTool, Request, Tool, ToolChoice
from thinkcli.core.model.rules import Target
from thinkcli.core.request.context import TranslationContext

C = TypeVar("C", bound=Cacheable)

STORED_STATE = ("previous_response_id", "conversation", "prompt", "cachedContent", "thread")
"""Fields that name a part of the prompt that only the first provider has."""

VISIBILITY = (
    *("thinking.display", "reasoning.summary", "reasoning.generate_summary"),
    "generationConfig.thinkingConfig.includeThoughts",
)
"""Fields that ask for the thoughts' text. Every provider is asked for that in its own way."""

_FRAMING = ("stream_options", "anthropic_version", "reasoning_split")
_DEFAULTS = {
    "n": 1,
    "store": False,
    "include": ["reasoning.encrypted_content"],
    "generationConfig.candidateCount": 1,
    "generationConfig.responseModalities": ["TEXT"],
    "generationConfig.responseMimeType": "text/plain",
}
_INCLUDE_LOGPROBS = "message.output_text.logprobs"
_NESTED_SETTINGS = ("generationConfig", "output_config", "text", "reasoning", "thinking")


def has_stored_state(request: Request) -> bool:
    """Whether a part of the prompt is not in the request, but kept by the provider."""
    return any(name in request.extra for name in STORED_STATE)


def with_directives_applied(request: Request, target: Target) -> Request:
    """Give a provider that does not own the request's wire the settings that its directives come to."""
    resolved = request.resolved
    if resolved is None or target.owns(request.wire):
        return replace(request, resolved=None)
    extra = dict(request.extra)
    for path in resolved.replaces:
        paths.pop(extra, path)
    request = replace(request, tools=resolved.tools, tool_choice=resolved.tool_choice, extra=extra)
    if resolved.changes_output:
        request = replace(request, output=resolved.output)
    return request.with_intent(resolved.intent)


def runs_hosted(tool: HostedTool, target: Target) -> bool:
    """Whether the target takes a hosted tool as it is written."""
    if tool.name == "tool_search":  # what it finds comes back as a directive
        return target.owns(tool.wire)
    return tool.wire == target.wire and any(fnmatchcase(tool.name, pattern) for pattern in target.rules.tools.hosted)


def fit(request: Request, context: TranslationContext) -> Request:
    """Keep only the tools, parts and fields that the target's wire can carry."""
    converter = _WireConverter(context, keeps_cache_markers(request, context))
    tools = tuple(converter.tools(request.tools))
    _report_removed_tools(request, converter.removed_tools, bool(tools), context)
    if request.tools and not tools:
        request = replace(request, tool_choice=None, parallel_calls=None)
    if any(_is_forced(tool, request) for tool in converter.removed_tools):
        request = replace(request, tool_choice=None)
    if not tools and not context.wire.takes_choice_without_tools:
        request = _without_tool_settings(request, context)
    messages = tuple(converter.messages(request.messages))
    tools = tuple(_loaded(tool, converter.referenced_tools) for tool in tools)
    return replace(request, messages=messages, tools=tools, extra=_extra(request, context))


def _without_tool_settings(request: Request, context: TranslationContext) -> Request:
    """Remove `tool_choice` and `parallel_tool_calls` from a request that has no tools."""
    for name, value in (("tool_choice", request.tool_choice), ("parallel_tool_calls", request.parallel_calls)):
        if value is None:
            continue
        demands_a_call = isinstance(value, ToolChoice) and value.mode == "required"
        code = "field-removed" if demands_a_call else "field-respelled"
        context.notice(code, f"The request has no tools, so {name} was removed.", request.path_of(name))
    return replace(request, tool_choice=None, parallel_calls=None)


def _loaded(tool: Tool | HostedTool, names: set[str]) -> Tool | HostedTool:
    """Stop deferring a tool that is among `names`, since the reference that would load it went as text."""
    if not isinstance(tool, Tool) or tool.name not in names or not tool.opaque:
        return tool
    data = {key: value for key, value in tool.opaque.data.items() if key != "defer_loading"}
    return replace(tool, opaque=replace(tool.opaque, data=data))


def keeps_cache_markers(request: Request, context: TranslationContext) -> bool:
    if context.wire.cache_markers == "optional":
        return request.wire == context.wire.name or context.rules.fields.cache_markers
    return context.wire.cache_markers == "always"


def _report_removed_tools(
    request: Request, removed: list[HostedTool], others_left: bool, context: TranslationContext
) -> None:
    may_call = request.tool_choice is None or request.tool_choice.mode != "none"
    for tool in removed:
        essential = may_call and (tool.essential or not others_left or _is_forced(tool, request))
        message = f"{context.target.provider} does not run the hosted tool {tool.name}"
        if essential:
            context.notice("essential-removed", f"{message}.", tool.path)
        else:
            context.notice("tool-removed", f"{message}; it was left out.", tool.path)


def _is_forced(tool: HostedTool, request: Request) -> bool:
    forced = request.tool_choice.name if request.tool_choice else None
    return forced is not None and forced in (tool.name, tool.data.get("name"))


def _extra(request: Request, context: TranslationContext) -> Json:
    """The extra fields that mean the same on the target's wire. The others are reported as removed."""
    extra = dict(request.extra)
    if request.wire == context.wire.name or not extra:
        return extra
    for name in STORED_STATE:
        if name in extra:
            raise UsageError(f"{name} names state that only a provider on the {request.wire} wire has.", path=name)

    shared = {name: extra.pop(name) for name in context.wire.shared_fields.get(request.wire, ()) if name in extra}
    shared |= _take_logprobs(extra, context)
    at_default = [path for path, default in _DEFAULTS.items() if paths.get(extra, path) == default]
    for path in (*_FRAMING, *VISIBILITY, *at_default):  # these need no notice
        paths.pop(extra, path)
    for path in _setting_paths(extra):
        context.removed(path, f"The {context.wire.name} wire has no {path}", paths.get(extra, path))
    return shared


def _take_logprobs(extra: Json, context: TranslationContext) -> Json:
    """Take a request for log probabilities out of `extra`, and word it for the target's wire if that has them."""
    included = as_list(extra.get("include"))
    wanted = extra.get("logprobs") is True or _INCLUDE_LOGPROBS in included
    if not wanted or not context.wire.logprobs_fields:
        return {}
    extra.pop("logprobs", None)
    extra.pop("include", None)
    others = [name for name in included if name != _INCLUDE_LOGPROBS]
    if others:
        extra["include"] = others
    return without_none({**context.wire.logprobs_fields, "top_logprobs": extra.pop("top_logprobs", None)})


def _setting_paths(extra: Json) -> Iterator[str]:
    """The path of each setting, also of those that a wire groups in an object."""
    for name, value in extra.items():
        if name in _NESTED_SETTINGS and isinstance(value, dict):
            yield from (f"{name}.{key}" for key in value)
        else:
            yield name


class _WireConverter:
    """Converts tools and messages for the target's wire, and collects the hosted tools that it has to remove."""

    def __init__(self, context: TranslationContext, keeps_cache: bool) -> None:
        self._context = context
        self._wire = context.wire.name
        self._keeps_cache = keeps_cache
        self.removed_tools: list[HostedTool] = []
        self.referenced_tools: set[str] = set()
        """The names of the tools whose `tool_reference` was replaced by text."""

    def tools(self, tools: Iterable[Tool | HostedTool]) -> Iterator[Tool | HostedTool]:
        for tool in tools:
            if isinstance(tool, Tool):
                self._report_extra_fields(tool, tool.path)
                yield self._cached(tool, tool.path)
            elif runs_hosted(tool, self._context.target):
                yield tool
            elif tool.functions:
                yield from (replace(function, opaque=None) for function in tool.functions)
            else:
                self.removed_tools.append(tool)

    def messages(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            if message.opaque:
                self._report_extra_fields(message, message.path)
            if not _may_need_converting(message.parts):
                yield message
                continue
            parts = tuple(self._parts(message.parts, message))
            if parts:
                yield replace(message, parts=parts)

    def _parts(self, parts: Iterable[Part], message: Message) -> Iterator[Part]:
        for part in parts:
            if isinstance(part, WireOnly) and not self._takes(part, message):
                yield from self._stand_in(part, message)
                continue
            if isinstance(part, ToolResult):
                part = replace(part, parts=tuple(self._parts(part.parts, message)))
            elif message.role != "assistant":
                self._report_extra_fields(part, message.path)
            yield self._cached(part, message.path)

    def _takes(self, part: WireOnly, message: Message) -> bool:
        if part.kind == "directive":
            return self._context.target.owns(part.wire)
        is_from_a_reply = message.origin is not None
        return part.wire == self._wire and (self._context.wire.takes_own_parts_back or not is_from_a_reply)

    def _stand_in(self, part: WireOnly, message: Message) -> Iterator[Text]:
        """The text that replaces a part which the wire cannot carry, if it has any."""
        if part.name == "tool_reference":
            self.referenced_tools.add(as_text(part.data.get("tool_name")))
        if part.text:
            yield self._cached(Text(part.text, cache=part.cache), message.path)
        elif part.essential and not message.origin:
            where = "read by the provider that owns" if part.kind == "directive" else "sent on"
            problem = f"{message.path} holds {part.name}, which can only be {where} the {part.wire} wire."
            raise UsageError(problem, path=message.path)
        elif part.kind != "directive":  # the request's resolved settings stand in for a directive
            if message.role == "assistant":
                said = f"An earlier {part.name} cannot be sent on the {self._wire} wire; it was left out."
                self._context.notice("history-changed", said, message.path)
            else:
                self._context.notice("essential-removed", f"The {self._wire} wire has no {part.name}.", message.path)

    def _cached(self, part: C, path: str) -> C:
        if part.cache is None or self._keeps_cache:
            return part
        message = f"{self._context.model} takes no cache markers; they were removed."
        self._context.notice("field-removed", message, path, harmless=True)
        return replace(part, cache=None)

    def _report_extra_fields(self, holder: Cacheable | Message, path: str) -> None:
        if holder.opaque and holder.opaque.wire != self._wire:
            for name in _extra_field_names(holder.opaque.data):
                message = f"The {self._wire} wire has no {name} there; it was removed."
                self._context.notice("field-removed", message, f"{path}.{name}")


def _extra_field_names(data: Json) -> Iterator[str]:
    for name, value in data.items():
        if name in ("image_url", "file") and isinstance(value, dict):  # Chat Completions nests a part's fields
            yield from (f"{name}.{key}" for key in value)
        elif name != "fileData":  # Gemini's form of a part's URL
            yield name


def _may_need_converting(parts: Iterable[Part]) -> bool:
    for part in parts:
        if part.cache is not None or part.opaque is not None or type(part) is WireOnly:
            return True
        if type(part) is ToolResult and _may_need_converting(part.parts):
            return True
    return False
