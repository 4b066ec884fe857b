"""Turn a request into exactly what one provider is sent.

Every repair of a request is made here. Each step gives a notice for whatever it drops, changes or makes up, with the
path of that thing in the request as it was read. `lint` reports these notices.
"""

from fnmatch import fnmatchcase
from typing import TypeVar
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core import jsontext, paths, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_count
from thinkcli.core.limits import MIB
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Origin, Reasoning, only
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.model.rules import Target
from thinkcli.core.reply import markers
from thinkcli.core.reply.options import OfferedTool, SplitOptions
from thinkcli.core.request import (
    attribution,
    cache_markers,
    demands,
    fields,
    history,
    media,
    output,
    portability,
    send_back,
    size,
    surrogates,
    switch_notices,
    tools,
    workarounds,
)
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.demands import Demands
from thinkcli.core.request.switch import ThinkingFields
from thinkcli.core.secrets import MASK, Redactor

T = TypeVar("T", bound=Message | Tool | HostedTool)

_LARGEST_KEPT_PAYLOAD = 8 * MIB
_FEWEST_BYTES_A_TOKEN = 3
_ESTIMATE_MARGIN = 1.1
_LEAST_ROOM = 4096  # with less left, only the provider can tell whether the prompt fits
_STOP_PATHS = ("stop", "stop_sequences", "generationConfig.stopSequences")
_LIMIT_PATHS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "generationConfig.maxOutputTokens")


class Translation(Struct, frozen=True):
    """A request as it will be sent to one target, with notices of all that was changed."""

    url: str
    body: Json
    all_notices: list[Notice]
    """Every notice, also those that only say how something was respelled."""
    target: Target
    origin: Origin
    split: SplitOptions
    """How to split the reply to this request."""
    request: Request | None = None
    extra: Json = {}
    """`request` and `extra` are the inputs, kept for healing. `request` is None for a body that goes as it is."""
    demands: Demands = Demands()
    payload: bytes | None = None
    """`body` as bytes, which saves encoding it again. Whoever changes `body` must clear it."""

    @property
    def notices(self) -> list[Notice]:
        """The notices that are worth showing to a user."""
        return [notice for notice in self.all_notices if not notice.routine]

    def headers(self, key: str | None) -> dict[str, str]:
        return {"content-type": "application/json"} | request_headers(self.target, key)

    @property
    def sdk_arguments(self) -> Json:
        """The keyword arguments with which the `create` method of the wire's official SDK sends this request.

        Only what the SDK itself needs is named. The rest goes in `extra_body`, which every version of it passes on.
        """
        parameters = wires.named(self.target.wire).sdk_parameters
        if not parameters:
            raise UsageError(f"The SDK of the {self.target.wire} wire takes no request body. Use send() instead.")
        named = {name: value for name, value in self.body.items() if name in parameters}
        others = {name: value for name, value in self.body.items() if name not in parameters}
        return named | {"extra_body": others, "extra_headers": dict(self.target.rules.headers)}

    def shown(self, with_key: bool) -> Json:
        """The request for people to read, with its secrets masked."""
        redactor = Redactor()
        return {
            "url": redactor.url(self.url),
            "headers": redactor.headers(self.headers(MASK if with_key else None)),
            "body": redactor.body(self.body),
        }


def translate(request: Request, target: Target, extra: Json | None = None) -> Translation:
    """Make every repair that the target needs, and write the body. `extra` is merged into it last."""
    translation = _translate(request, target, extra or {})
    room = _room_for_output(translation)
    if room:
        message = f"The prompt leaves about {room:,} tokens of {target.model}'s context, so that is the token limit."
        notice = Notice("field-changed", message, path=request.path_of("max_tokens"), harmless=True)
        smaller = translate(replace(request, sampling=replace(request.sampling, max_tokens=room)), target, extra)
        return replace(smaller, all_notices=[notice, *smaller.all_notices])
    missing = [notice for notice in translation.all_notices if notice.code == "reasoning-missing"]
    if not (missing and send_back.needs_signature(target) and target.rules.can_stop):
        return translation

    # A signature cannot be made up, so the only request that the provider accepts is one that does not think.
    notices = [replace(missing[0], message=f"{missing[0].message} So this step goes with thinking off.")]
    if request.intent.mode == "on":
        message = f"{target.model} can only go on with thinking off, since the tool loop has lost its signed reasoning."
        notices.append(Notice("field-changed", message, path="thinking"))
    translation = _translate(request.with_intent(Intent("off")), target, extra or {})
    return replace(translation, all_notices=notices + translation.all_notices)


def _room_for_output(translation: Translation) -> int | None:
    """Return a lower token limit if the request's own does not fit into the context window beside its prompt."""
    request = translation.request
    window = translation.target.rules.context_window
    limit = translation.split.max_tokens
    if not (request and window and limit) or any(paths.get(translation.extra, path) for path in _LIMIT_PATHS):
        return None
    if translation.payload and len(translation.payload) // _FEWEST_BYTES_A_TOKEN + limit <= window:
        return None  # this spares counting
    room = max(window - round(size.count_tokens(request) * _ESTIMATE_MARGIN), _LEAST_ROOM)
    was_tried = room == request.sampling.max_tokens  # a thinking budget has raised the limit again
    return room if room < limit and not was_tried else None


def _translate(given: Request, target: Target, extra: Json) -> Translation:
    wanted = portability.with_directives_applied(given, target)
    _check_sendable(wanted, target)
    thinking = ThinkingFields(wanted.intent, target, wanted.sampling.max_tokens)
    drops_reasoning = thinking.stopped and target.rules.history.drop_when_off
    context = TranslationContext(_without_send_back(target) if drops_reasoning else target)
    switch_notices.report(wanted, thinking, context)

    request = attribution.remove(_with_paths(wanted), context)
    origin = send_back.origin_of(target, request)
    request = media.fit(request, context)
    request = portability.fit(request, context)
    request = workarounds.fit(request, context)
    request = fields.fit(request, thinking, context)
    request = demands.ask_for_forced_tool(wanted, request, context)
    request, offered = tools.fit(request, context)
    request = output.fit(request, wanted.output, context)
    unenforced = demands.unenforced(wanted, request)
    request = history.fit(request, origin, thinking.thinks, context)
    if drops_reasoning:  # a block or an item that the provider itself made would still go back
        request = replace(request, messages=tuple(map(send_back.without_reasoning, request.messages)))
    request = cache_markers.fit(request, context)

    stream = bool(extra.get("stream", request.stream is not False))
    body = _body(replace(request, model=target.model, stream=stream), thinking, extra, context)
    body, payload = surrogates.encode_body(body, context)
    split = split_options(wanted, body, target, offered, thinking.stopped)
    split = replace(split, json_answer=wanted.output is not None, cut_at=unenforced.stop)
    kept_payload = payload if len(payload) <= _LARGEST_KEPT_PAYLOAD else None
    url = url_of(target, stream)
    return Translation(url, body, context.notices, target, origin, split, given, extra, unenforced, kept_payload)


def _without_send_back(target: Target) -> Target:
    history_rules = replace(target.rules.history, send=(), unsigned=False)
    return replace(target, rules=replace(target.rules, history=history_rules))


def as_it_is(body: Json, request: Request, target: Target) -> Translation:
    """Wrap a body that is to be sent unchanged. `request` is its parsed form, which decides how to split the reply."""
    stream = bool(body.get("stream", wires.named(target.wire).streams_by_default))
    split = split_options(request, body, target, offered_tools(request), request.intent.mode == "off")
    return Translation(url_of(target, stream), body, [], target, send_back.origin_of(target, request), split)


def offered_tools(request: Request) -> dict[str, OfferedTool]:
    """The tools that a request lets the model call."""
    if request.tool_choice and request.tool_choice.mode == "none":
        return {}
    return {tool.name: OfferedTool(tool.name, tool.parameters or {}) for tool in request.functions}


def request_headers(target: Target, key: str | None) -> dict[str, str]:
    """The headers that the target's wire and the catalog ask for, with the key in the right one."""
    rules = target.rules
    wire = wires.named(target.wire)
    own_headers = {name.lower(): value for name, value in rules.headers.items()}
    if rules.key_header and key:
        return wire.headers(None) | {rules.key_header.lower(): key} | own_headers
    return wire.headers(key) | own_headers


def url_of(target: Target, stream: bool) -> str:
    path = target.rules.path or wires.named(target.wire).path(stream)
    model = quote(target.model.removeprefix("models/"), errors="replace")
    return join_url(target.rules.base_url, path.replace("{model}", model))


def join_url(base_url: str, path: str) -> str:
    """Join a base URL and a path, without repeating what the base URL already ends with."""
    base, _, base_query = base_url.partition("?")
    path, _, path_query = path.partition("?")
    base = base.rstrip("/")
    path = "/" + path.lstrip("/")
    if path.startswith("/v1/"):  # Anthropic-format base URLs are published both with and without it
        base = base.removesuffix("/v1")
    query = "&".join(part for part in (base_query, path_query) if part)
    return base.removesuffix(path) + path + (f"?{query}" if query else "")


def split_options(
    request: Request, body: Json, target: Target | None, offered: dict[str, OfferedTool], thinking_off: bool
) -> SplitOptions:
    """The options for splitting the reply to a request, as the request and its body imply them."""
    limits = [as_count(paths.get(body, path)) for path in _LIMIT_PATHS]
    return SplitOptions(
        opener_in_prompt=target.rules.opener_in_prompt if target else True,
        thinking_off=thinking_off,
        stop_sequences=any(paths.get(body, path) for path in _STOP_PATHS),
        max_tokens=next((limit for limit in limits if limit), None),
        tools=offered,
        literal_markers=literal_markers(request),
    )


def literal_markers(request: Request) -> tuple[str, ...]:
    """The markers that the prompt spells out, which the model is likely to write as text."""
    prompts = [message.text for message in request.messages if message.role in ("system", "user")]
    found: set[str] = set()
    for prompt in prompts:
        found.update(markers.pairs_in(prompt))
    return tuple(sorted(found - {"<think>"}))


def _check_sendable(request: Request, target: Target) -> None:
    if not request.messages and not portability.has_stored_state(request):
        raise UsageError("There is nothing to send: the request has no messages.")
    if target.rules.history.needs_user and all(message.role != "user" for message in request.messages):
        raise UsageError(f"{target.provider} refuses a request that has no user message.")


def _with_paths(request: Request) -> Request:
    """Give each message and tool that was not read from a body a path, so that notices can point at it."""
    return replace(request, messages=_numbered(request.messages, "messages"), tools=_numbered(request.tools, "tools"))


def _numbered(items: tuple[T, ...], field: str) -> tuple[T, ...]:
    return tuple(item if item.path else replace(item, path=f"{field}[{index}]") for index, item in enumerate(items))


def _body(request: Request, thinking: ThinkingFields, extra: Json, context: TranslationContext) -> Json:
    """Write the body in layers, each of which overrides those before it."""
    rules = context.rules
    body = paths.merge(context.wire.write_request(request, rules), request.extra)

    provider_defaults = paths.merge(thinking.visible, rules.fields.set)
    if request.stream and request.tools:
        provider_defaults = paths.merge(provider_defaults, rules.fields.with_tools)
    if rules.history.set and thinking.thinks and _has_reasoning(request):
        provider_defaults = paths.merge(provider_defaults, rules.history.set)
    caller_fields = {name: _joined(body[name], default) for name, default in provider_defaults.items() if name in body}
    caller_switch = _switch_fields_to_keep(request, context)

    body = paths.merge(body, provider_defaults, caller_fields, caller_switch, thinking.fields, extra)
    if jsontext.as_object(body.get("thinking")).keys() == {"display"}:
        del body["thinking"]  # Anthropic refuses it without a type
    return body


def _joined(given: object, default: object) -> object:
    """The caller's value for a field that has a default. A list, such as `include`, adds to the default's."""
    if isinstance(given, list) and isinstance(default, list):
        return [*given, *(item for item in default if item not in given)]
    return given


def _has_reasoning(request: Request) -> bool:
    return any(only(Reasoning, message.parts) for message in request.messages)


def _switch_fields_to_keep(request: Request, context: TranslationContext) -> Json:
    """The request's own thinking fields that the catalog says to pass on as they are."""
    kept: Json = {}
    if request.wire != context.wire.name:
        return kept
    for path, value in request.switch.items():
        if any(fnmatchcase(path, pattern) for pattern in context.rules.thinking.keeps):
            kept = paths.merge(kept, paths.nest(path, value))
    return kept
