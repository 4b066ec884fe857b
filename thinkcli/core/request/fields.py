"""Fit a request's settings to what a provider accepts.

The catalog names a setting by its path in a Chat Completions request, whatever the wire. So the settings are laid out
in that form, restricted there, and read back.
"""

from msgspec.structs import replace

from thinkcli.core import jsontext, paths, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Message, Opaque
from thinkcli.core.model.request import HostedTool, Request, Sampling, Tool
from thinkcli.core.model.rules import Restrictions
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.portability import VISIBILITY
from thinkcli.core.request.switch import ThinkingFields

_CHAT = wires.CHAT.name
_MADE_UP_FOR = ("response_format", "parallel_tool_calls", "tools.*.function.strict")
"""Settings that `serve` holds the reply to by itself, or that only tighten a schema which the model still sees."""


def fit(request: Request, thinking: ThinkingFields, context: TranslationContext) -> Request:
    """Apply the provider's restrictions, and those that hold in this thinking mode, to a request's settings."""
    rules = context.rules.fields
    _check_limit_name(request, context)
    if thinking.limit is not None:
        request = replace(request, sampling=replace(request.sampling, max_tokens=thinking.limit))

    view = _Settings(request, context)
    view.restrict(rules, "")
    if thinking.thinks:
        view.restrict(rules.while_thinking, " while thinking")
    if thinking.stopped:
        view.restrict(rules.without_thinking, " with thinking off")
    if thinking.level:
        view.restrict(rules.with_effort, " with an effort")
    if thinking.budget:
        view.restrict(rules.with_budget, " with a budget")
    if thinking.stopped or not context.rules.reasons:
        for path in VISIBILITY:
            paths.pop(view.fields, path)
    view.rename(rules.rename)
    return _within_wire(view.request(), context)


def _check_limit_name(request: Request, context: TranslationContext) -> None:
    """Give notice if the request has used the one of two names for the token limit that the model ignores."""
    rules = context.rules.fields
    given = request.path_of("max_tokens")
    has_choice = request.wire == context.wire.name and context.wire.limit_has_two_names
    if has_choice and rules.limit_only and request.sampling.max_tokens and given != rules.limit:
        context.notice("field-respelled", f"{context.model} does not read {given}; it takes {rules.limit}.", given)


def _within_wire(request: Request, context: TranslationContext) -> Request:
    """Remove what the wire has no field for, or a provider that refuses unknown fields does not know."""

    def report(path: str, problem: str) -> None:
        context.notice("field-removed", f"{problem} {path}; it was removed.", request.path_of(path))

    known = context.wire.sampling
    for name in request.sampling.given():
        if name not in known:
            report(name, f"The {context.wire.name} wire has no")
            request = replace(request, sampling=replace(request.sampling, **{name: None}))
    if not context.wire.takes_blank_stop:
        request = _without_blank_stops(request, context)
    if not context.wire.has_parallel_calls and request.parallel_calls is False:
        report("parallel_tool_calls", f"The {context.wire.name} wire has no")
        request = replace(request, parallel_calls=None)

    extra = dict(request.extra)
    if request.stream is False:
        extra.pop("stream_options", None)  # it is refused without a stream
    for name, header in context.wire.beta_fields.items():
        if name in extra and not _sends_header(header, extra, context):
            context.removed(name, f"{name} needs the {header} header, which is not sent", extra.pop(name))
    accepted = context.rules.fields.only
    for name in list(extra):
        if accepted and name not in accepted:
            context.removed(name, f"{context.model} takes no {name}", extra.pop(name))
    return replace(request, extra=extra)


def _without_blank_stops(request: Request, context: TranslationContext) -> Request:
    """Remove the stop sequences that are only whitespace. The splitter cuts the answer at them instead."""
    given = request.sampling.stop or []
    kept = [stop for stop in given if stop.strip()]
    if kept == given:
        return request
    message = f"{context.model} refuses a stop sequence of only whitespace; it was removed."
    context.notice("field-removed", message, request.path_of("stop"))
    return replace(request, sampling=replace(request.sampling, stop=kept or None))


def _sends_header(header: str, extra: Json, context: TranslationContext) -> bool:
    """Bedrock takes a beta header as a field of the body."""
    return header in map(str.lower, context.rules.headers) or header.replace("-", "_") in extra


class _Settings:
    """A request's settings under their Chat Completions names, where the catalog's restrictions can be applied."""

    def __init__(self, request: Request, context: TranslationContext) -> None:
        self._request = request
        self._context = context
        self._model = context.model
        fields = paths.merge({}, request.extra, request.sampling.given())
        self._keyed = [position for position, message in enumerate(request.messages) if message.opaque]
        fields["messages"] = [dict(request.messages[position].data_for(_CHAT)) for position in self._keyed]
        fields["tools"] = [_tool_view(tool) for tool in request.tools]
        fields["stream"] = request.stream
        fields["parallel_tool_calls"] = request.parallel_calls
        choice = request.tool_choice
        if choice:
            fields["tool_choice"] = {"function": {"name": choice.name}} if choice.name else choice.mode
        if request.output:
            fields["response_format"] = {"type": "json_object" if request.output.schema is None else "json_schema"}
        self.fields = {name: value for name, value in fields.items() if value is not None and value != []}

    def restrict(self, rules: Restrictions, when: str) -> None:
        """Apply one set of restrictions. `when` ends each notice's reason, as in " while thinking"."""
        for path, advice in rules.refuse.items():
            if paths.get(self.fields, path):
                raise UsageError(f"{self._model} refuses {path}{when} here. {advice}", path=path)
        for path in rules.drop:
            self._drop(path, f"{self._model} takes no {path}{when}; it was removed.")
        for path, allowed in rules.allow.items():
            self._allow(path, allowed, when)
        for path, (low, high) in rules.clamp.items():
            self._clamp(path, low, high, when)
        given = [path for path in rules.one_of if paths.get(self.fields, path) is not None]
        for path in given[1:]:
            self._drop(path, f"{self._model} refuses {path} beside {given[0]}{when}; it was removed.")

    def rename(self, names: dict[str, str]) -> None:
        for old, new in names.items():
            if old in self.fields:
                self.fields[new] = self.fields.pop(old)
                self._notice("field-respelled", f"{self._model} does not read {old}; it takes {new}.", old)

    def request(self) -> Request:
        """The request, as the restrictions have left it."""
        request = self._request
        fields = dict(self.fields)
        sampling = Sampling(**{name: fields.pop(name, None) for name in Sampling.__struct_fields__})
        tools = tuple(map(_tool_from_view, request.tools, fields.pop("tools", [])))
        messages = list(request.messages)
        for position, keys in zip(self._keyed, fields.pop("messages", []), strict=False):
            messages[position] = _with_keys(messages[position], keys)

        choice = request.tool_choice
        if choice and fields.pop("tool_choice", None) is None:
            if choice.mode == "none" and tools:
                self._notice("field-removed", "The tools were left out, which is what tool_choice none means.", "tools")
                tools = ()
            choice = None
        output = request.output
        if output and fields.pop("response_format", None) is None:
            output = None
        return replace(
            request,
            messages=tuple(messages),
            tools=tools,
            tool_choice=choice,
            parallel_calls=fields.pop("parallel_tool_calls", None),
            output=output,
            sampling=sampling,
            stream=fields.pop("stream", None),
            extra=fields,
        )

    def _drop(self, path: str, message: str) -> None:
        for holder, key in list(paths.find(self.fields, path)):
            value = holder.pop(key)
            if not _is_default(path, value):
                self._notice("field-removed", message, path)

    def _allow(self, path: str, allowed: tuple[object, ...], when: str) -> None:
        field = path.partition(".")[0]
        for holder, key in list(paths.find(self.fields, path)):
            if holder[key] not in allowed:
                value = jsontext.dumps(holder[key])
                self.fields.pop(field, None)
                self._notice("field-removed", f"{self._model} refuses {path} {value}{when}; {field} was removed.", path)

    def _clamp(self, path: str, low: float, high: float, when: str) -> None:
        for holder, key in paths.find(self.fields, path):
            value = holder[key]
            if isinstance(value, int | float) and not low <= value <= high:
                bound = low if value < low else high
                holder[key] = int(bound) if bound.is_integer() else bound
                takes = f"{self._model} takes {path} from {low:.10g} to {high:.10g}{when}"
                self._notice("field-changed", f"{takes}; {value} became {bound:.10g}.", path)

    def _notice(self, code: str, message: str, path: str) -> None:
        harmless = path.startswith(_MADE_UP_FOR)
        self._context.notice(code, message, self._request.path_of(path).replace(".*", "[*]"), harmless)


def _is_default(path: str, value: object) -> bool:
    """Whether a value is the default of its field, so that removing it needs no notice."""
    name = path.rpartition(".")[2]
    if name.endswith("_penalty"):
        return value == 0
    return (name, value) in (("tool_choice", "auto"), ("strict", False), ("n", 1), ("top_p", 1))


def _tool_view(tool: Tool | HostedTool) -> Json:
    if isinstance(tool, HostedTool):
        return {"type": tool.name}
    function = jsontext.without_none({"description": tool.description, "strict": tool.strict})
    if tool.parameters is not None:
        function["parameters"] = dict(tool.parameters)
    return {"type": "function", "function": function}


def _tool_from_view(tool: Tool | HostedTool, view: Json) -> Tool | HostedTool:
    if isinstance(tool, HostedTool):
        return tool
    function = view.get("function", {})
    return replace(tool, **{name: function.get(name) for name in ("description", "parameters", "strict")})


def _with_keys(message: Message, keys: Json) -> Message:
    if keys == message.data_for(_CHAT):
        return message
    return replace(message, opaque=Opaque(_CHAT, keys))
