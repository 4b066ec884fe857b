"""Turn a request and an intent into exactly what one host is sent."""

from copy import deepcopy
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core import paths, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Message, Origin
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.request import history
from thinkcli.core.request.fields import restrict
from thinkcli.core.request.read import Request
from thinkcli.core.request.switch import Spelling
from thinkcli.core.secrets import MASK, mask_headers, mask_url


class Translation(Struct, frozen=True):
    url: str
    body: Json
    notices: list[Notice]
    target: Target
    origin: Origin
    split: SplitOptions
    """How to split the reply to this request."""

    def headers(self, key: str | None) -> dict[str, str]:
        own = wires.encoder(self.target.wire).headers(key)
        return {"content-type": "application/json", **own, **self.target.rules.headers}

    def shown(self, with_key: bool) -> Json:
        """The request for people to read, with its secrets masked."""
        headers = mask_headers(self.headers(MASK if with_key else None))
        return {"url": mask_url(self.url), "headers": headers, "body": self.body}


def translate(request: Request, target: Target, extra: Json | None = None) -> Translation:
    """`extra` is merged last, over everything."""
    rules, wire, extra = target.rules, wires.encoder(target.wire), extra or {}
    if not request.messages:
        raise UsageError("There is nothing to send: the request has no messages.")
    if rules.history.needs_user and all(message.role != "user" for message in request.messages):
        raise UsageError(f"{target.provider} refuses a request that has no user message.")

    spelling = Spelling(request.intent, target, request.fields.get("max_tokens"), wires.REQUIRED_LIMIT.get(target.wire))
    fields = deepcopy(request.fields) | ({"max_tokens": spelling.limit} if spelling.limit else {})
    stream = bool(extra.get("stream", fields.get("stream", True)))
    fields.pop("stream", None)
    origin = history.origin_of(target, request.messages, fields)
    messages, history_notices = history.fit(request.messages, origin, rules.history)
    messages, field_notices = _restrict(fields, messages, spelling, target)
    notices = [*_doubts(request, target), *spelling.notices, *field_notices, *history_notices]

    usual = paths.merge(rules.fields.set, rules.fields.with_tools if stream and fields.get("tools") else {})
    stops = any(paths.get(body, path) for body in (fields, extra) for path in wires.STOP_FIELDS)
    if spelling.stopped and rules.history.drop_when_off:
        rules = replace(rules, history=replace(rules.history, send=(), unsigned=False))
    encoded = wire.encode(target.model, messages, fields, stream, rules)
    notices += [Notice("field-removed", f"The {target.wire} wire has no {name}; it was removed.") for name in fields]

    path = (rules.path or wire.path(stream)).replace("{model}", quote(target.model.removeprefix("models/")))
    split = SplitOptions(opener_in_prompt=rules.opener_in_prompt, thinking_off=spelling.stopped, stop_sequences=stops)
    # The request's own value beats the host's usual one; the switch and `extra` beat both.
    asked = {key: encoded[key] for key in usual if key in encoded}
    body = paths.merge(encoded, usual, asked, spelling.fields, extra)
    return Translation(_join(rules.base_url, path), body, notices, target, origin, split)


def _restrict(
    fields: Json, messages: list[Message], spelling: Spelling, target: Target
) -> tuple[list[Message], list[Notice]]:
    rules = target.rules.fields
    fields["messages"] = [dict(message.extra) for message in messages]
    cases = (
        (True, rules, ""),
        (spelling.thinks, rules.while_thinking, " while thinking"),
        (spelling.stopped, rules.without_thinking, " with thinking off"),
        (spelling.level, rules.with_effort, " with an effort"),
        (spelling.budget, rules.with_budget, " with a budget"),
    )
    notices = [n for applies, limits, when in cases if applies for n in restrict(fields, limits, target.model, when)]
    extras = fields.pop("messages")
    return [replace(message, extra=extra) for message, extra in zip(messages, extras, strict=True)], notices


def _doubts(request: Request, target: Target) -> list[Notice]:
    if target.rules.retired:
        return [Notice("unknown-model", f"{target.model} is retired. {target.rules.retired}")]
    if not target.known_model:
        return [
            Notice("unknown-model", f"{target.model} is not in the catalog; using {target.provider}'s usual rules.")
        ]
    if request.intent.mode != "auto" and target.rules.standing == "unconfirmed":
        return [Notice("unconfirmed-rule", f"How {target} spells its thinking switch is unconfirmed.")]
    return []


def _join(base_url: str, path: str) -> str:
    base, _, base_query = base_url.partition("?")
    path, _, path_query = path.partition("?")
    base, path = base.rstrip("/"), "/" + path.lstrip("/")
    if path.startswith("/v1/"):  # Anthropic-format base URLs are published both with and without it
        base = base.removesuffix("/v1")
    query = "&".join(filter(None, (base_query, path_query)))
    return base.removesuffix(path) + path + (f"?{query}" if query else "")
