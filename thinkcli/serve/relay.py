"""Relay one model call: read it, restore its reasoning, translate it, and write the reply on the client's wire.

The status is held until the reply has output, so a refusal keeps its own. A reply is stored before its end is written,
so the client's next request always finds it.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import aclosing

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from thinkcli.client.async_driver import AsyncTransport, drive
from thinkcli.client.client import Client
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, events_of
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message
from thinkcli.core.model.reply import Reply
from thinkcli.core.request.read import read_request
from thinkcli.core.request.translate import translate
from thinkcli.core.wires.common.encoder import problem_of
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import checks, continuation, errors, ids
from thinkcli.serve.errors import json_response
from thinkcli.serve.presenting import Presenter
from thinkcli.serve.reply_database import Record
from thinkcli.serve.reply_store import ReplyStore
from thinkcli.serve.request_log import RequestLog
from thinkcli.serve.restoring import Restorer
from thinkcli.serve.routing import Router
from thinkcli.serve.streams import ClientStream, Deadline, OpenStreams

_SESSION_HEADERS = ("x-claude-code-session-id", "session-id", "x-session-id", "thread-id")


class Upstream(Struct, kw_only=True):
    """All that stays the same from request to request."""

    router: Router
    transport: AsyncTransport
    client: Client
    store: ReplyStore
    request_log: RequestLog
    override: Intent = Intent()
    """It beats the client's switch."""
    fallback: Intent = Intent()
    """It is used if the client has none."""
    extra: Json = {}


class Relay:
    def __init__(self, upstream: Upstream, wire: ServedFormat, body: Json, headers: Mapping[str, str]) -> None:
        """Raises UsageError or RefusalError for a request that cannot be sent."""
        self._upstream = upstream
        self._wire = wire
        self._body = body
        self._given = given = continuation.with_earlier_turns(read_request(body, wire=wire.name), body, upstream.store)
        self._route, self._notices = upstream.router.route(given.model)
        target = self._route.target

        session = " ".join(headers.get(name, "") for name in _SESSION_HEADERS)
        self._restorer = Restorer(upstream.store, session, checks_prefix=wire.name != target.wire)
        request = self._restorer.restore(given)
        request = replace(request, stream=bool(given.stream), intent=given.intent or upstream.fallback)
        self._notices += self._restorer.notices
        translation = translate(request.with_intent(upstream.override), target, upstream.extra)

        checks.check_request(translation)
        hold = not request.stream or self._route.must_hold(translation.split.thinking_off)
        self._exchange = upstream.client.exchange(translation, opener_in_prompt=hold, check=checks.check_reply)
        self._reply_id = ids.new_reply_id()
        self._presenter = Presenter(self._reply_id, wire, translation.origin, request)
        self._encoder = wire.encoder()(given, self._reply_id, target.model, int(time.time()))
        self._status = 200

    async def run(self, http_request: web.BaseRequest, streams: OpenStreams) -> web.StreamResponse:
        try:
            if self._given.stream:
                with streams.open(http_request, self._encoder.keep_alive) as stream:
                    return await self._stream(stream, streams.deadline())
            return await self._whole(streams.deadline())
        except (asyncio.CancelledError, ConnectionError):  # the client has hung up
            self._exchange.cancel()
            raise
        finally:
            self._report()

    async def _stream(self, stream: ClientStream, deadline: Deadline) -> web.StreamResponse:
        exchange = self._exchange
        closing_events: list[Event] = []
        try:
            async with deadline, aclosing(drive(exchange, self._upstream.transport)) as batches:
                async for events in batches:
                    if exchange.reply:
                        closing_events = events
                    elif stream.started or exchange.has_output:
                        await stream.write(self._encoder.encode(self._presenter.present(events)))
        except TimeoutError:  # the server is stopping
            closing_events = exchange.cancel()
        assert exchange.reply
        if not stream.started and not exchange.has_output and problem_of(exchange.reply, self._wire.name):
            return self._error(exchange.reply)
        self._remember(exchange.reply)
        return await stream.end(self._encoder.encode(self._presenter.present(closing_events)))

    async def _whole(self, deadline: Deadline) -> web.Response:
        try:
            async with deadline, aclosing(drive(self._exchange, self._upstream.transport)) as batches:
                async for _ in batches:
                    pass
        except TimeoutError:
            self._exchange.cancel()
        reply = self._exchange.reply
        assert reply
        if problem_of(reply, self._wire.name):
            return self._error(reply)
        self._remember(reply)
        self._encoder.encode(self._presenter.present(list(events_of(reply))))
        return json_response(self._encoder.whole(self._presenter.with_usage(reply)))

    def _error(self, reply: Reply) -> web.Response:
        problem = problem_of(reply, self._wire.name)
        assert problem
        message, code = problem
        self._status = errors.status_for(reply.failure, reply.found("timed-out"))
        headers = errors.retry_headers(reply.failure, self._exchange.headers)
        return json_response(self._encoder.error_body(message, self._status, code), self._status, headers)

    def _remember(self, reply: Reply) -> None:
        self._route.observe(reply, self._exchange.learned_rule)
        if reply.finish in ("error", "truncated", "cancelled"):
            return
        message = Message("assistant", reply.parts, self._exchange.translation.origin)
        digest = None if message.calls else self._restorer.digest_up_to(message)
        self._upstream.store.keep(
            Record(self._reply_id, message, digest, continuation.prompt_to_store(self._given, self._wire))
        )

    def _report(self) -> None:
        exchange = self._exchange
        if exchange.reply:
            request = exchange.translation.request
            intent = request.intent if request else Intent()
            self._upstream.request_log.exchange(self._wire.name, intent, self._status, exchange, self._notices)
            if self._upstream.request_log.record and exchange.status:
                self._upstream.request_log.save(exchange, self._body)
