"""Pass a response to the client as it arrives. The splitter reads a copy, only for the log."""

import asyncio
from contextlib import AbstractAsyncContextManager

from aiohttp import web

from thinkcli.client.async_driver import RawResponse
from thinkcli.client.compression import Decompressor
from thinkcli.client.transport import HttpRequest, TransportError
from thinkcli.core.secrets import Redactor
from thinkcli.core.wires.common.errors import ClientError, error_for
from thinkcli.serve import headers
from thinkcli.serve.errors import json_response
from thinkcli.serve.masking import BodyMask, masked, redactor_for_model_text
from thinkcli.serve.model_call import Upstream
from thinkcli.serve.raw_call import RawCall
from thinkcli.serve.streams import OpenStreams

_CLIENT_LEFT = 499


class _ClientLeftError(Exception):
    """The client has hung up. A transport would take the usual ConnectionError for the provider's fault."""


class RawRelay:
    """Sends one request once, and answers the client with what comes back. `own_headers` go into that answer."""

    def __init__(self, upstream: Upstream, call: RawCall, own_headers: dict[str, str]) -> None:
        self._upstream = upstream
        self._call = call
        self._exchange = call.exchange
        self._own_headers = own_headers
        self._redactor = Redactor()
        self._response: web.StreamResponse | None = None

    async def run(self, request: web.BaseRequest, streams: OpenStreams) -> web.StreamResponse:
        try:
            async with streams.deadline():
                await self._pass_on(request)
        except TransportError as error:
            await self._finish(error)
            return self._break_off(request)
        except _ClientLeftError:
            return web.Response(status=_CLIENT_LEFT)
        except TimeoutError:  # the server is stopping
            self._exchange.cancel()
            return self._break_off(request)
        else:
            await self._finish(None)
            assert self._response is not None
            return self._response
        finally:
            self._log()

    async def _pass_on(self, request: web.BaseRequest) -> None:
        while self._response is None:
            sent = self._exchange.request()
            async with self._send(sent) as response:
                self._exchange.respond(response.status, response.headers)
                if not self._exchange.redirected:
                    await self._copy(sent, response, request)

    def _send(self, sent: HttpRequest) -> AbstractAsyncContextManager[RawResponse]:
        translation = self._exchange.translation
        if self._upstream.player:
            return self._upstream.player.play(stream=bool(translation.body.get("stream")))
        return self._upstream.transports.to(translation.target.rules.base_url).send(sent)

    async def _copy(self, sent: HttpRequest, source: RawResponse, request: web.BaseRequest) -> None:
        decompressor = Decompressor(source.headers)
        self._redactor = redactor_for_model_text(sent) if source.status < 300 else self._exchange.redactor()
        passed = headers.for_raw_client(source.headers, self._redactor)
        self._response = web.StreamResponse(status=source.status, headers=passed | self._own_headers)
        await self._response.prepare(request)
        mask = BodyMask(self._redactor)
        try:
            async for chunk in source.chunks:
                for piece in decompressor.pieces(chunk):
                    self._exchange.feed(piece)
                    await _write(self._response, mask.feed(piece))
        finally:
            await _write(self._response, mask.rest())

    async def _finish(self, error: TransportError | None) -> None:
        self._exchange.end(error)
        if self._exchange.key_expired:  # the refusal stands, and the client's next request gets a new key
            await asyncio.to_thread(self._exchange.new_key)
            self._exchange.retry_with_key(self._call.key)

    def _break_off(self, request: web.BaseRequest) -> web.StreamResponse:
        """Drop the client's connection as the provider dropped ours, or give an error if nothing has come at all."""
        if self._response is None:
            assert self._exchange.reply
            wire = self._call.wire
            error = error_for(self._exchange.reply, wire.name) or ClientError("The provider gave no response.", 502)
            self._response = json_response(wire.encoder().error_body(error), error.status, self._own_headers)
        elif request.transport:
            request.transport.close()
        return self._response

    def _log(self) -> None:
        exchange = self._exchange
        if exchange.reply is None:  # the client has hung up, as many do once they have the last event
            if exchange.body_done:
                exchange.end()
            exchange.cancel()
        status = _CLIENT_LEFT if self._response is None else self._response.status
        request_log = self._upstream.request_log
        request_log.raw_exchange(self._call.wire.name, status, exchange, self._call.intent, self._call.findings)
        if request_log.record and exchange.status:
            exchange.body = [masked(b"".join(exchange.body), self._redactor)]
            request_log.save(exchange, None)


async def _write(response: web.StreamResponse, data: bytes) -> None:
    try:
        if data:
            await response.write(data)
    except ConnectionError:
        raise _ClientLeftError from None
