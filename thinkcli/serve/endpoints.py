"""The server's endpoints. Every error is in the format of the wire that the client speaks."""

from collections.abc import Mapping

from aiohttp import web

from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.request.read import read_request
from thinkcli.core.request.size import count_tokens
from thinkcli.core.wires.common.errors import ClientError
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import ids, model_list, unsupported
from thinkcli.serve.bodies import BodyReader
from thinkcli.serve.errors import json_response
from thinkcli.serve.guard import Guard, RefusalError, preflight_headers
from thinkcli.serve.linting import FaultyRequestError
from thinkcli.serve.model_call import Upstream, read_call
from thinkcli.serve.raw_call import read_raw_call
from thinkcli.serve.raw_relay import RawRelay
from thinkcli.serve.relay import Relay
from thinkcli.serve.streams import OpenStreams

_CALLS = {wire.endpoint: wire for wire in wires.SERVED}
_GREETINGS = ("", "/api/hello")  # Claude Code asks for these with no token
_COUNTS = {wire.count_endpoint: wire for wire in wires.SERVED if wire.count_endpoint}


class Endpoints:
    """Handles each HTTP request: guards it, and passes it to the endpoint for its path."""

    def __init__(self, upstream: Upstream, guard: Guard) -> None:
        self._upstream = upstream
        self._guard = guard
        self._bodies = BodyReader(keeps_bytes=upstream.raw)
        self.streams = OpenStreams()
        self.http_logger = upstream.request_log.http_logger()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        response = await self._answer(request)
        if not response.prepared:
            response.headers.update(self._guard.cors_headers(request.headers))
        return response

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        path = request.path.rstrip("/").removeprefix("/v1").removeprefix("/v1")  # base URLs come with and without it
        wire = _CALLS.get(path) or _COUNTS.get(path) or _wire_by_headers(request.headers)
        try:
            self._guard.check_caller(request.headers)
            if path == "/health" or (request.method == "HEAD" and path in _GREETINGS):
                return json_response({"status": "ok"})
            if request.method == "OPTIONS" and self._guard.cors_headers(request.headers):
                return web.Response(status=204, headers=preflight_headers(request.headers))
            self._guard.check_token(request.headers)
            return await self._dispatch(request, path, wire)
        except UsageError as error:
            return self._refuse(request, wire, RefusalError(400, str(error)))
        except FaultyRequestError as error:
            self._upstream.request_log.count_faults(error.findings)
            return self._refuse(request, wire, error)
        except RefusalError as error:
            return self._refuse(request, wire, error)
        except MemoryError:
            return self._refuse(request, wire, RefusalError(503, "thinkcli is out of memory. Send less at a time."))
        except ConnectionError:
            return web.Response(status=499)  # the client has gone, so nobody reads it

    async def _dispatch(self, request: web.BaseRequest, path: str, wire: ServedFormat) -> web.StreamResponse:
        takes_body = path in _CALLS or path in _COUNTS
        if not takes_body or request.method != "POST":
            unsupported.check_endpoint(request, path)
        if not takes_body:
            return json_response(self._resource(request, path))
        if request.method != "POST":
            raise RefusalError(405, "Use POST.")

        async with self._bodies.read(request) as body:
            if path in _COUNTS:
                return json_response(_token_count(body.fields, wire))
            cors_headers = self._guard.cors_headers(request.headers)
            if self._upstream.raw:
                raw_call = read_raw_call(self._upstream, wire, body, request.headers)
                return await RawRelay(self._upstream, raw_call, cors_headers).run(request, self.streams)
            call = read_call(self._upstream, wire, body.fields, request.headers)
            return await Relay(self._upstream, call, cors_headers).run(request, self.streams)

    def _resource(self, request: web.BaseRequest, path: str) -> Json:
        """Answer a request about the models, or about a stored response."""
        collection, _, name = path.removeprefix("/").partition("/")
        if collection == "models":
            if request.method not in ("GET", "HEAD"):
                raise RefusalError(405, "Use GET.")
            return model_list.describe(self._upstream.models, name)
        if collection == "responses":
            if request.method == "GET":
                return self._stored_response(name)
            if request.method == "DELETE":
                return self._delete_response(name)
            raise RefusalError(405, "Use GET or DELETE.")
        known = ", ".join(f"/v1{endpoint}" for endpoint in _CALLS)
        raise RefusalError(404, f"There is no {request.path[:80]} here. There are {known}.")

    def _stored_response(self, response_id: str) -> Json:
        own_id = ids.read_id(response_id)
        record = self._upstream.store.with_prompt(own_id.reply_id) if own_id else None
        if record is None or record.response is None:
            raise _response_not_found(response_id)
        return record.response

    def _delete_response(self, response_id: str) -> Json:
        own_id = ids.read_id(response_id)
        if own_id is None or not self._upstream.store.delete(own_id.reply_id):
            raise _response_not_found(response_id)
        self._upstream.recent.clear()
        self._upstream.prefixes.clear()
        return {"id": response_id, "object": "response.deleted", "deleted": True}

    def _refuse(self, request: web.BaseRequest, wire: ServedFormat, error: RefusalError) -> web.Response:
        self._upstream.request_log.plain(f"{request.method} {request.rel_url.raw_path[:80]}", error.status, str(error))
        body = wire.encoder().error_body(ClientError(str(error), error.status, error.code))
        response = json_response(body, error.status)
        if request.can_read_body:
            response.force_close()
        return response


def _response_not_found(response_id: str) -> RefusalError:
    return RefusalError(404, f"Response with id '{response_id[:80]}' not found.", "response_not_found")


def _token_count(body: Json, wire: ServedFormat) -> Json:
    count = {"input_tokens": count_tokens(read_request(body, wire=wire.name))}
    return {"object": "response.input_tokens", **count} if wire.stores_responses else count


def _wire_by_headers(headers: Mapping[str, str]) -> ServedFormat:
    for wire in wires.SERVED:
        if wire.client_header and wire.client_header in headers:
            return wire
    return wires.CHAT
