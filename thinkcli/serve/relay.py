"""Send a model call to the provider, and write the reply on the client's wire.

The status is held for a moment, so that a refusal keeps its own. A fallback takes over only before any output. A reply
is stored before its end is written, so the client's next request always finds it.
"""

import asyncio
import time
from contextlib import aclosing

from aiohttp import web

from thinkcli.client.async_driver import drive
from thinkcli.client.exchange import Exchange
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event
from thinkcli.core.model.messages import Message
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.core.secrets import Redactor
from thinkcli.core.wires.common.encoder import Encoder
from thinkcli.core.wires.common.errors import ClientError, error_for
from thinkcli.serve import continuation, errors, headers, ids, search
from thinkcli.serve.errors import json_response
from thinkcli.serve.model_call import Attempt, ModelCall, Upstream, prepare_attempt
from thinkcli.serve.presenting import Presenter
from thinkcli.serve.reply_database import Record
from thinkcli.serve.served_models import is_down
from thinkcli.serve.streams import ClientStream, Deadline, OpenStreams


class Relay:
    """Sends one model call, and answers the client. `own_headers` go into that answer."""

    def __init__(self, upstream: Upstream, call: ModelCall, own_headers: dict[str, str]) -> None:
        self._upstream = upstream
        self._call = call
        self._own_headers = own_headers
        self._status = 200
        self._reply_id = ids.new_reply_id()
        self._fallbacks = call.routes[1:]
        self._stream: ClientStream | None = None
        self._logged: list[Exchange] = []
        self._attempt = prepare_attempt(upstream, call, call.routes[0])
        self._presenter = self._new_presenter()
        self._encoder = self._new_encoder()

    async def run(self, http_request: web.BaseRequest, streams: OpenStreams) -> web.StreamResponse:
        try:
            if not self._call.given.stream:
                return self._whole_response(await self._exchange(streams.deadline()))
            with streams.open(http_request, self) as self._stream:
                return await self._end_stream(self._stream, await self._exchange(streams.deadline()))
        except (asyncio.CancelledError, ConnectionError):  # the client has hung up
            self._attempt.exchange.cancel()
            raise
        finally:
            self._log(self._status)

    def headers(self) -> dict[str, str]:
        return headers.for_client(self._attempt.exchange.headers, f"req_{self._reply_id}") | self._own_headers

    def keep_alive(self) -> bytes:
        return self._encoder.keep_alive()

    # The provider's side

    async def _exchange(self, deadline: Deadline) -> list[Event]:
        """Pass the reply on as it comes, from the first route that answers, and return its closing events."""
        try:
            async with deadline:
                closing = await self._drive_routes()
        except TimeoutError:  # the server is stopping
            closing = self._attempt.exchange.cancel()
        if self._attempt.is_search and self._reply.wire != self._call.wire.name:
            return search.with_sources(closing, self._reply)
        return closing

    async def _drive(self) -> list[Event]:
        exchange = self._attempt.exchange
        closing: list[Event] = []
        transport = self._upstream.transports.to(exchange.translation.target.rules.base_url)
        async with aclosing(drive(exchange, transport)) as batches:
            async for events in batches:
                if exchange.reply:
                    closing = events
                elif exchange.has_output:
                    data = self._encode(events)
                    if self._stream:
                        await self._stream.write(data)
        if not self._attempt.is_search:
            self._attempt.route.observe(self._reply, exchange.learned_rule, self._attempt.estimated_tokens)
        return closing

    async def _drive_routes(self) -> list[Event]:
        """Try each route in turn. If all fail, prefer a failure that may pass, since the client then tries again."""
        closing = await self._drive()
        passing: tuple[Attempt, list[Event]] | None = None
        while not self._attempt.exchange.has_output:
            if is_down(self._reply):
                passing = (self._attempt, closing)
            seconds = self._upstream.models.rest_after(self._attempt.route, self._reply)
            if seconds is None:
                break
            if not self._turn_to_fallback(seconds):
                if passing and passing[0] is not self._attempt:
                    self._log(self._attempt.exchange.status or 502)
                    self._attempt, closing = passing
                break
            closing = await self._drive()
        return closing

    def _turn_to_fallback(self, seconds: float) -> bool:
        """Prepare an attempt at the next route that can take the request. Returns whether there is one."""
        while self._fallbacks:
            route = self._fallbacks.pop(0)
            try:
                attempt = prepare_attempt(self._upstream, self._call, route)
            except UsageError as error:
                self._upstream.request_log.write(f"  {route.target} cannot take this request: {error}")
                continue
            failed = self._attempt.route.target
            message = f"{failed} failed, so {route.target} answers for the next {seconds / 60:g} minutes."
            attempt.notices.append(Notice("fallback-used", message))
            self._log(self._attempt.exchange.status or 502)
            self._attempt = attempt
            self._presenter = self._new_presenter()
            if not (self._stream and self._stream.started):
                self._encoder = self._new_encoder()
            return True
        return False

    @property
    def _reply(self) -> Reply:
        assert self._attempt.exchange.reply
        return self._attempt.exchange.reply

    # The client's side

    @property
    def _input_tokens(self) -> int:
        return round(self._attempt.estimated_tokens * self._attempt.route.tokens_per_estimate)

    def _new_presenter(self) -> Presenter:
        origin = self._attempt.exchange.translation.origin
        return Presenter(self._reply_id, self._call.wire, self._call.given, origin, self._input_tokens)

    def _new_encoder(self) -> Encoder:
        model = self._attempt.route.target.model
        new_encoder = self._call.wire.encoder()
        encoder = new_encoder(self._call.given, self._reply_id, model, int(time.time()), self._input_tokens)
        encoder.reword_error = self._call.quirks.streamed_error
        return encoder

    def _encode(self, events: list[Event]) -> bytes:
        return self._encoder.encode(self._presenter.present(events))

    async def _end_stream(self, stream: ClientStream, closing: list[Event]) -> web.StreamResponse:
        recovery = self._call.quirks.recovery(self._call.session, self._call.given, self._reply)
        if recovery and not self._attempt.exchange.has_output:
            return await stream.end(self._encoder.encode(recovery))
        error = error_for(self._reply, self._call.wire.name)
        if error and not stream.started and not self._attempt.exchange.has_output:
            return self._refusal(error)
        ending = self._encode(closing)
        self._remember()
        return await stream.end(ending)

    def _whole_response(self, closing: list[Event]) -> web.Response:
        error = error_for(self._reply, self._call.wire.name)
        if error:
            return self._refusal(error)
        self._encode(closing)
        self._remember()
        return json_response(self._whole_body(), headers=self.headers())

    def _whole_body(self) -> Json:
        return self._encoder.whole_body(self._presenter.with_usage(self._reply))

    def _refusal(self, error: ClientError) -> web.Response:
        error = self._call.quirks.refusal(error)
        self._status = self._encoder.error_status(error)
        retry_headers = errors.retry_headers(error, self._reply.failure, self._attempt.exchange.headers)
        return json_response(self._encoder.error_body(error), self._status, self.headers() | retry_headers)

    # What is kept

    def _remember(self) -> None:
        """Store a finished reply. All its events must have been encoded."""
        attempt = self._attempt
        reply = self._reply
        if reply.broke_off:
            return
        message = Message("assistant", reply.parts, attempt.exchange.translation.origin)
        digest = None if message.calls else attempt.restorer.add_to_digest(message)
        prompt = response = None
        if continuation.is_stored(self._call.given, self._call.wire):
            prompt = continuation.prompt_to_store(self._call.given)
            response = Redactor().tools(self._whole_body())
        self._upstream.store.keep(Record(self._reply_id, message, digest, prompt, response))

    def _log(self, status: int) -> None:
        """Log the current attempt, once."""
        exchange = self._attempt.exchange
        if exchange.reply is None or exchange in self._logged:
            return
        self._logged.append(exchange)
        request_log = self._upstream.request_log
        request_log.exchange(self._call.wire.name, status, exchange, self._attempt.notices)
        if request_log.record and exchange.status:
            request_log.save(exchange, self._call.body)
