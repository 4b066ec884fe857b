"""Go on from a stored response, which a request of the Responses wire names in `previous_response_id`."""

from msgspec.structs import replace

from thinkcli.core.jsontext import Json, as_list
from thinkcli.core.model.messages import Message, WireOnly, directive_in
from thinkcli.core.model.request import Request
from thinkcli.core.request.read import read_request
from thinkcli.core.wires.common.formats import ServedFormat
from thinkcli.serve import ids
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.reply_store import ReplyStore


def with_earlier_turns(request: Request, body: Json, store: ReplyStore) -> Request:
    """Put the stored turns in front of the request's own."""
    named = request.extra.get("previous_response_id")
    own_id = ids.read_id(named)
    if own_id is None:
        return request
    record = store.with_prompt(own_id.reply_id)
    if record is None or record.prompt is None:
        raise RefusalError(400, f"Previous response with id '{named}' not found.", "previous_response_not_found")

    instructions = [message for message in request.messages if message.is_instructions]
    reply = ids.with_client_ids(record.reply, record.reply_id)
    messages = (*instructions, *record.prompt, reply, *request.messages[len(instructions) :])
    request = replace(request, messages=messages)

    earlier_parts = [
        part for message in record.prompt for part in message.parts if part.opaque or type(part) is WireOnly
    ]
    earlier_directives = [item for item in map(directive_in, earlier_parts) if item]
    if earlier_directives:  # tools that an earlier turn added are still on offer
        items = [*earlier_directives, *as_list(body.get("input"))]
        request = replace(request, resolved=read_request(body | {"input": items}, wire=request.wire).resolved)
    return request


def without_own_id(request: Request) -> Request:
    """Remove a `previous_response_id` that this server gave. An id of the provider's own goes on to the provider."""
    if ids.read_id(request.extra.get("previous_response_id")) is None:
        return request
    return replace(request, extra={key: value for key, value in request.extra.items() if key != "previous_response_id"})


def is_stored(request: Request, wire: ServedFormat) -> bool:
    """Whether the client may later fetch the response to this request, or go on from it."""
    return wire.stores_responses and request.extra.get("store") is not False


def prompt_to_store(request: Request) -> list[Message]:
    """The messages that a later request may go on from. Instructions do not carry over."""
    return [message for message in request.messages if not message.is_instructions]
