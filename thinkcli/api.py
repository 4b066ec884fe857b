"""The library's two calls. `thinkcli` exports them, with the splitter and its events."""

from collections.abc import Generator, Mapping
from typing import Any

from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.client import keys
from thinkcli.client.retries import Patience
from thinkcli.client.turn import HostTurn
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Effort, Thinking, Wire
from thinkcli.core.model.events import Event, Reply
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message
from thinkcli.core.request import translate as core
from thinkcli.core.request.read import openai_style, parse_request
from thinkcli.core.request.translate import Translation


def translate(
    request: str | Mapping[str, Any],
    model: str | None = None,
    *,
    thinking: Thinking | None = None,
    effort: Effort | None = None,
    budget: int | None = None,
    wire: Wire | None = None,
    base_url: str | None = None,
    extra: Json | None = None,
    hosts: Mapping[str, Json] | None = None,
) -> Translation:
    """Turn a prompt or an OpenAI-style request into what `model`, a `provider:model` id, must be sent."""
    body = {"messages": [{"role": "user", "content": request}]} if isinstance(request, str) else dict(request)
    parsed = parse_request(body)
    target = Catalog(hosts).target(None, model or parsed.model, wire, base_url)
    return core.translate(replace(parsed, intent=Intent(thinking, effort, budget) or parsed.intent), target, extra)


def send(
    translation: Translation,
    *,
    key: str | None = None,
    timeout: float = Patience().timeout,
    retries: int = Patience().retries,
) -> Generator[Event, None, None]:
    """Send a translated request and yield its events, `Finish` last. Closing the generator closes the connection."""
    return iter(HostTurn(translation, key or keys.find(translation.target), Patience(timeout, retries)))


def chat(
    request: str | Mapping[str, Any],
    model: str | None = None,
    *,
    thinking: Thinking | None = None,
    effort: Effort | None = None,
    budget: int | None = None,
    base_url: str | None = None,
    key: str | None = None,
) -> Generator[Event, None, None]:
    """`translate`, then `send`."""
    return send(translate(request, model, thinking=thinking, effort=effort, budget=budget, base_url=base_url), key=key)


def assistant_message(reply: Reply, translation: Translation) -> Json:
    """The reply as a message for the next request, with all that the host will want back."""
    return openai_style(Message("assistant", reply.parts, translation.origin, reply.finish))
