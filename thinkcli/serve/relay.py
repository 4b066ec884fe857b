"""Send a model call to the provider, and write the reply on the client's wire.

The status is held until the reply has output, so a refusal keeps its own. A reply is stored before its end is written,
so the client's next request always finds it.
"""

import asyncio
import time
from contextlib import aclosing

from aiohttp import web

from thinkcli.client.async_driver import drive
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message
from thinkcli.core.model.reply import Reply
from thinkcli.core.request import size
from thinkcli.core.secrets import Redactor
from thinkcli.core.wires.common.errors import ClientError, error_for
from thinkcli.serve import checks, continuation, errors, headers, ids
from thinkcli.serve.errors import json_response
from thinkcli.serve.model_call import ModelCall, Upstream
from thinkcli.serve.presenting import Presenter
from thinkcli.serve.reply_database import Record
from thinkcli.serve.streams import ClientStream, Deadline, OpenStreams


class Relay:
    """Sends one model call, and answers the client."""

    def __init__(self, upstream: Upstream, call: ModelCall) -> None:
        self._upstream = upstream
        self._call = call
        self._status = 200

        translation = call.translation
        may_lack_opener = not call.given.stream or call.route.may_lack_opener(translation.split.thinking_off)
        self._exchange = upstream.client.exchange(
            translation, opener_in_prompt=may_lack_opener, check=checks.check_reply
        )
        self._reply_id = ids.new_reply_id()
        self._presenter = Presenter(
            self._reply_id, call.wire, translation.origin, call.restorer.tokens + size.tokens_in_tools(call.given)
        )
        self._encoder = call.wire.encoder()(call.given, self._reply_id, translation.target.model, int(time.time()))

    async def run(self, http_request: web.BaseRequest, streams: OpenStreams) -> web.StreamResponse:
        try:
            if self._call.given.stream:
                with streams.open(http_request, self._encoder.keep_alive, self._headers) as stream:
                    return await self._stream(stream, streams.deadline())
            return await self._whole(streams.deadline())
        except (asyncio.CancelledError, ConnectionError):  # the client has hung up
            self._exchange.cancel()
            raise
        finally:
            self._log()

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
        error = error_for(exchange.reply, self._call.wire.name)
        if error and not stream.started and not exchange.has_output:
            return self._refuse(error, exchange.reply)
        ending = self._encoder.encode(self._presenter.present(closing_events))
        self._remember(exchange.reply)
        return await stream.end(ending)

    async def _whole(self, deadline: Deadline) -> web.Response:
        try:
            async with deadline, aclosing(drive(self._exchange, self._upstream.transport)) as batches:
                async for events in batches:
                    self._encoder.encode(self._presenter.present(events))
        except TimeoutError:
            self._exchange.cancel()
        reply = self._exchange.reply
        assert reply
        error = error_for(reply, self._call.wire.name)
        if error:
            return self._refuse(error, reply)
        self._remember(reply)
        return json_response(self._whole_body(reply), headers=self._headers())

    def _whole_body(self, reply: Reply) -> Json:
        return self._encoder.whole_body(self._presenter.with_usage(reply))

    def _headers(self) -> dict[str, str]:
        return headers.for_client(self._exchange.headers, f"req_{self._reply_id}")

    def _refuse(self, error: ClientError, reply: Reply) -> web.Response:
        self._status = self._encoder.error_status(error)
        retry_headers = errors.retry_headers(reply.failure, self._exchange.headers)
        return json_response(self._encoder.error_body(error), self._status, self._headers() | retry_headers)

    def _remember(self, reply: Reply) -> None:
        """Note how the model behaves, and store a finished reply. All its events must have been encoded."""
        self._call.route.observe(reply, self._exchange.learned_rule)
        if reply.finish in ("error", "truncated", "cancelled"):
            return
        message = Message("assistant", reply.parts, self._exchange.translation.origin)
        digest = None if message.calls else self._call.restorer.add_to_digest(message)
        prompt = response = None
        if continuation.is_stored(self._call.given, self._call.wire):
            prompt = continuation.prompt_to_store(self._call.given)
            response = Redactor().tools(self._whole_body(reply))
        self._upstream.store.keep(Record(self._reply_id, message, digest, prompt, response))

    def _log(self) -> None:
        exchange = self._exchange
        if exchange.reply is None:
            return
        request = exchange.translation.request
        intent = request.intent if request else Intent()
        request_log = self._upstream.request_log
        request_log.exchange(self._call.wire.name, intent, self._status, exchange, self._call.notices)
        if request_log.record and exchange.status:
            request_log.save(exchange, self._call.body)
