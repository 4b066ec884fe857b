"""The library's calls. `thinkcli` exports them, with the splitter and every type that they return."""

import math
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from thinkcli.catalog import Address, Catalog
from thinkcli.client.client import Client
from thinkcli.client.exchange import Exchange
from thinkcli.client.retries import RetryPolicy
from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UsageError, WrongTypeError
from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.library_splitter import Splitter
from thinkcli.core.model.choices import Effort, Thinking, Wire
from thinkcli.core.model.events import Event
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.request import healing
from thinkcli.core.request import translate as core
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import Translation
from thinkcli.core.splitter import Chunk
from thinkcli.core.wires.chat.write_request import write_script_message

if TYPE_CHECKING:
    import httpx

_DEFAULTS = RetryPolicy()
_learned_rules: dict[str, dict[str, Json]] = {}
"""The rules that `chat` and `achat` have learned from refusals, by URL and then by `provider:model`."""


def translate(
    request: str | Mapping[str, Any],
    model: str | None = None,
    *,
    thinking: Thinking | None = None,
    effort: Effort | None = None,
    budget: int | None = None,
    wire: Wire | None = None,
    base_url: str | None = None,
    headers: Mapping[str, str] | None = None,
    extra: Mapping[str, Any] | None = None,
    hosts: Mapping[str, Json] | None = None,
) -> Translation:
    """Turn a prompt, or a request on any wire, into what `model`, a `provider:model` id, must be sent."""
    if isinstance(request, str):
        request = {"messages": [{"role": "user", "content": request}]}
    if not isinstance(request, Mapping):
        raise WrongTypeError(f"A request is a prompt or a dict, not {type(request).__name__}.")
    body = _plain(request)
    address = Address(wire=wire, base_url=base_url, headers=dict(headers or {}))
    target = Catalog(hosts).target(None, model or as_text(body.get("model")), address)
    parsed = read_request(body, likely=target.wire).with_intent(Intent(thinking, effort, budget))
    translation = core.translate(parsed, target, _plain(extra or {}))
    return replace(translation, payload=None)  # the caller may change the body


def lint(
    request: Mapping[str, Any],
    model: str | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    hosts: Mapping[str, Json] | None = None,
) -> list[Notice]:
    """List what `model`, a `provider:model` id, would refuse or ignore in a request. Nothing is sent."""
    from thinkcli.diagnose.lint import lint_request, unserved_wire

    if not isinstance(request, Mapping):
        raise WrongTypeError(f"A request to lint is a dict, not {type(request).__name__}.")
    body = _plain(request)
    catalog = Catalog(hosts)
    name, model = catalog.split_id(None, model or as_text(body.get("model")))
    if not name:
        raise UsageError("Name the provider too, as in deepseek:deepseek-flash.")
    provider = catalog.provider(name)
    wire = wires.of_request(body, provider.wires[0])
    if wire not in provider.wires:
        return [unserved_wire(wire, provider)]
    target = provider.target(model or as_text(body.get("model")) or provider.facts.default_model or "default", wire)
    rules = replace(target.rules, headers=target.rules.headers | dict(headers or {}))
    return lint_request(body, wire, replace(target, rules=rules)).findings


def split(body: Chunk | Iterable[Chunk], options: SplitOptions | None = None, *, status: int | None = None) -> Reply:
    """Split a whole response: its bytes or text, the parsed body, an SDK's response, or its lines or events."""
    splitter = Splitter(options, status=status)
    is_one_chunk = isinstance(body, bytes | bytearray | memoryview | str | Mapping) or hasattr(body, "model_dump")
    chunks: Iterable[Any] = body if isinstance(body, Iterable) and not is_one_chunk else [body]
    for chunk in chunks:
        splitter.feed(chunk)
    return splitter.reply


def split_text(text: str, options: SplitOptions | None = None, *, finish: Literal["stop", "length"] = "stop") -> Reply:
    """Split a model's bare text, which no response surrounds. `finish` is `length` if a token limit cut it."""
    if not isinstance(text, str):
        raise WrongTypeError(f"Expected text, and got {type(text).__name__}.")
    reply = split({"choices": [{"message": {"content": text}, "finish_reason": finish}]}, options)
    return replace(reply, wire=None, raw_finish=None)


def send(
    translation: Translation,
    *,
    key: str | None = None,
    timeout: float | None = None,
    retries: int = _DEFAULTS.retries,
    client: "httpx.Client | None" = None,
) -> Generator[Event, None, None]:
    """Send a translated request and yield its events, `Finish` last. Closing the generator closes the connection."""
    return _send(_exchange(translation, key, _patience(timeout, client), retries), client, timeout)


def asend(
    translation: Translation,
    *,
    key: str | None = None,
    timeout: float | None = None,
    retries: int = _DEFAULTS.retries,
    client: "httpx.AsyncClient | None" = None,
) -> AsyncGenerator[Event, None]:
    """Send a translated request with asyncio, and yield its events as `send` does."""
    return _asend(_exchange(translation, key, _patience(timeout, client), retries), client, timeout)


def chat(
    request: str | Mapping[str, Any],
    model: str | None = None,
    *,
    thinking: Thinking | None = None,
    effort: Effort | None = None,
    budget: int | None = None,
    base_url: str | None = None,
    key: str | None = None,
    timeout: float | None = None,
    client: "httpx.Client | None" = None,
) -> Generator[Event, None, None]:
    """Translate a prompt or a request, send it, and yield its events."""
    translation = translate(request, model, thinking=thinking, effort=effort, budget=budget, base_url=base_url)
    return _send(_remembering_exchange(translation, key, _patience(timeout, client)), client, timeout)


def achat(
    request: str | Mapping[str, Any],
    model: str | None = None,
    *,
    thinking: Thinking | None = None,
    effort: Effort | None = None,
    budget: int | None = None,
    base_url: str | None = None,
    key: str | None = None,
    timeout: float | None = None,
    client: "httpx.AsyncClient | None" = None,
) -> AsyncGenerator[Event, None]:
    """Translate a prompt or a request, send it with asyncio, and yield its events."""
    translation = translate(request, model, thinking=thinking, effort=effort, budget=budget, base_url=base_url)
    return _asend(_remembering_exchange(translation, key, _patience(timeout, client)), client, timeout)


def assistant_message(reply: Reply, translation: Translation) -> Json:
    """The reply as a message for the next request, with all that the provider will want back."""
    return write_script_message(reply.as_message(translation.origin))


def _plain(value: Mapping[str, Any]) -> Json:
    try:
        plain: Json = jsontext.from_python(value)
    except RecursionError:
        raise UsageError("The request is nested too deeply, or holds itself.") from None
    return plain


def _send(exchange: Exchange, client: "httpx.Client | None", timeout: float | None) -> Generator[Event, None, None]:
    import httpx

    from thinkcli.client.sync_driver import Transport, drive

    _check_client(client, httpx.Client)
    return drive(exchange, Transport(client, keeps_timeout=client is not None and timeout is None))


def _asend(
    exchange: Exchange, client: "httpx.AsyncClient | None", timeout: float | None
) -> AsyncGenerator[Event, None]:
    import httpx

    from thinkcli.client.async_driver import drive_in_task
    from thinkcli.client.async_httpx import HttpxTransport

    _check_client(client, httpx.AsyncClient)
    return drive_in_task(exchange, HttpxTransport(client, keeps_timeout=client is not None and timeout is None))


def _patience(timeout: float | None, client: "httpx.Client | httpx.AsyncClient | None") -> float:
    """The seconds that an exchange waits for content. By default it never gives up before the caller's client does."""
    import httpx

    if timeout is not None:
        return timeout
    if not isinstance(client, httpx.Client | httpx.AsyncClient):
        return _DEFAULTS.timeout
    return max(client.timeout.read or math.inf, _DEFAULTS.timeout)


def _remembering_exchange(translation: Translation, key: str | None, timeout: float) -> Exchange:
    """Prepare an exchange that starts from what earlier calls have learned of its model, and adds to that."""
    learned = _learned_rules.setdefault(translation.url, {})
    name = str(translation.target)
    if name in learned:
        translation = healing.translate_again(translation, learned[name])
    exchange = _exchange(translation, key, timeout, _DEFAULTS.retries)
    exchange.on_finish = lambda: learned.update(exchange.learned_rules(learned))
    return exchange


def _exchange(translation: Translation, key: str | None, timeout: float, retries: int) -> Exchange:
    if not isinstance(translation, Translation):
        raise WrongTypeError(f"Expected what translate() returns, and got {type(translation).__name__}.")
    if timeout <= 0 or retries < 0:
        raise UsageError("timeout must be above 0, and retries at least 0.")
    split = translation.split  # the caller may have changed it
    client = Client(
        retry_policy=RetryPolicy(timeout, retries),
        given_key=key,
        tags=split.tags,
        retracts=not split.hold,
        part_events=split.part_events,
    )
    return client.exchange(translation)


def _check_client(client: object, kind: type) -> None:
    if client is not None and not isinstance(client, kind):
        raise WrongTypeError(f"client must be an httpx.{kind.__name__}, not {type(client).__name__}.")
