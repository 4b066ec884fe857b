"""Turn a request into exactly what one provider is sent.

Each step gives a notice for whatever it drops, changes or makes up, and the notice has the path of that thing in the
request as it was read. `lint` is nothing but these notices.
"""

from fnmatch import fnmatchcase
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core import jsontext, paths, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_count
from thinkcli.core.model.messages import Origin
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.reply import markers
from thinkcli.core.reply.options import OfferedTool, SplitOptions
from thinkcli.core.request import demands, fields, history, output, portability, read, send_back, tools
from thinkcli.core.request.context import TranslationContext
from thinkcli.core.request.demands import Demands
from thinkcli.core.request.switch import ThinkingFields
from thinkcli.core.secrets import MASK, Redactor

_STOP_PATHS = ("stop", "stop_sequences", "generationConfig.stopSequences")
_LIMIT_PATHS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "generationConfig.maxOutputTokens")


class Translation(Struct, frozen=True):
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
    """What it was made from, so that it can be made again. None for a body that must go as it is."""
    demands: Demands = Demands()

    @property
    def notices(self) -> list[Notice]:
        return [notice for notice in self.all_notices if not notice.routine]

    def headers(self, key: str | None) -> dict[str, str]:
        return {"content-type": "application/json"} | request_headers(self.target, key)

    def shown(self, with_key: bool) -> Json:
        """The request for people to read, with its secrets masked."""
        redactor = Redactor()
        return {
            "url": redactor.url(self.url),
            "headers": redactor.headers(self.headers(MASK if with_key else None)),
            "body": redactor.body(self.body),
        }


def translate(request: Request, target: Target, extra: Json | None = None) -> Translation:
    """`extra` is merged last, over everything."""
    extra = extra or {}
    given = request
    request = wanted = portability.with_directives_applied(request, target)
    _check_sendable(request, target)
    thinking = ThinkingFields(request.intent, target, request.sampling.max_tokens)
    rules = target.rules
    drops_reasoning = thinking.stopped and rules.history.drop_when_off
    if drops_reasoning:
        rules = replace(rules, history=replace(rules.history, send=(), unsigned=False))
    context = TranslationContext(replace(target, rules=rules))
    _report_switch(request, thinking, context)

    origin = send_back.origin_of(target, request)
    request = portability.fit(_with_paths(request), context)
    request = fields.fit(request, thinking, context)
    request = demands.ask_for_forced_tool(wanted, request, context)
    request, offered = tools.fit(request, context)
    request = output.fit(request, wanted.output, context)
    unenforced = demands.unenforced(wanted, request)
    request = history.fit(request, origin, thinking.thinks, context)
    if drops_reasoning:  # a block or an item that the provider itself made would still go back
        request = replace(request, messages=tuple(map(send_back.without_reasoning, request.messages)))

    stream = bool(extra.get("stream", request.stream is not False))
    body = _body(replace(request, model=target.model, stream=stream), thinking, extra, context)
    split = split_options(wanted, body, target, offered, thinking.stopped)
    split = replace(split, json_answer=wanted.output is not None, cut_at=unenforced.stop)
    return Translation(url_of(target, stream), body, context.notices, target, origin, split, given, extra, unenforced)


def as_it_is(body: Json, request: Request, target: Target) -> Translation:
    """A body that goes unchanged. `request` is what it says, which the reply's split depends on."""
    stream = bool(body.get("stream", wires.named(target.wire).streams_by_default))
    split = split_options(request, body, target, offered_tools(request), request.intent.mode == "off")
    return Translation(url_of(target, stream), body, [], target, send_back.origin_of(target, request), split)


def offered_tools(request: Request) -> dict[str, OfferedTool]:
    return {tool.name: OfferedTool(tool.name, tool.parameters or {}) for tool in request.functions}


def request_headers(target: Target, key: str | None) -> dict[str, str]:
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
    return tuple(sorted({pair for prompt in prompts for pair in markers.pairs_in(prompt)} - {"<think>"}))


def _check_sendable(request: Request, target: Target) -> None:
    if not request.messages and not any(name in request.extra for name in portability.STORED_STATE):
        raise UsageError("There is nothing to send: the request has no messages.")
    if target.rules.history.needs_user and all(message.role != "user" for message in request.messages):
        raise UsageError(f"{target.provider} refuses a request that has no user message.")


def _with_paths(request: Request) -> Request:
    """Messages and tools that were not read from a body are known by their position."""
    messages = [it if it.path else replace(it, path=f"messages[{at}]") for at, it in enumerate(request.messages)]
    offered = [it if it.path else replace(it, path=f"tools[{at}]") for at, it in enumerate(request.tools)]
    return replace(request, messages=tuple(messages), tools=tuple(offered))


def _body(request: Request, thinking: ThinkingFields, extra: Json, context: TranslationContext) -> Json:
    rules = context.rules
    written = paths.merge(context.wire.write_request(request, rules), request.extra)
    usual = paths.merge(thinking.visible, rules.fields.set)
    if request.stream and request.tools:
        usual = paths.merge(usual, rules.fields.with_tools)
    kept = [
        paths.nest(path, value)
        for path, value in request.switch.items()
        if request.wire == context.wire.name and any(fnmatchcase(path, pattern) for pattern in rules.thinking.keeps)
    ]
    # The request's own value beats the provider's usual one; the switch and `extra` beat both.
    asked = {key: written[key] for key in usual if key in written}
    body = paths.merge(written, usual, asked, *kept, thinking.fields, extra)
    if jsontext.as_object(body.get("thinking")).keys() == {"display"}:
        del body["thinking"]  # it is refused without a type
    return body


def _report_switch(request: Request, thinking: ThinkingFields, context: TranslationContext) -> None:
    target = context.target
    if target.rules.retired:
        context.notice("unknown-model", f"{target.model} is retired. {target.rules.retired}", "model")
    elif not target.known_model:
        message = f"{target.model} is not in the catalog; using {target.provider}'s usual rules."
        context.notice("unknown-model", message, "model")
    elif request.intent.mode != "auto" and target.rules.standing == "unconfirmed":
        context.notice("unconfirmed-rule", f"How {target} spells its thinking switch is unconfirmed.", "model")

    for notice in (*request.notices, *thinking.notices):
        context.notice(notice.code, notice.message, notice.path or _switch_path(request, notice.code))
    if request.wire == target.wire and not thinking.notices:
        for path, value in request.switch.items():
            if not _reads(target, path, value):
                own = jsontext.dumps(thinking.fields) if thinking.fields else "no switch"
                message = f"{target.model} does not read {path}: {jsontext.dumps(value)}; it takes {own}."
                context.notice("switch-respelled", message, path)


def _switch_path(request: Request, code: str) -> str:
    """The field of the request that a notice about the switch concerns."""
    if code == "field-changed":
        return request.path_of("max_tokens")
    kind = code.partition("-")[0]
    spellings = {"effort": read.EFFORT, "budget": read.BUDGET}.get(kind, ())
    given = [path for path in request.switch if path in spellings] or list(request.switch)
    if given:
        return given[0]
    return kind if spellings else "thinking"


def _reads(target: Target, path: str, value: object) -> bool:
    """Whether the provider would have understood this spelling of the switch."""
    rules = target.rules
    if any(fnmatchcase(path, known) for known in (*rules.thinking.also_reads, *rules.thinking.keeps)):
        return True
    if path == rules.effort.field:
        return value != "none" or rules.effort.off == "none"
    positions = (rules.thinking.on.set, rules.thinking.off.set, rules.budget.set)
    own_values = [known for position in positions for at, known in paths.leaves(position) if at == path]
    return path == rules.budget.field or value in own_values or (isinstance(value, bool) and bool(own_values))
