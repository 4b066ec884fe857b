"""Go on from a stored response, which a request of the Responses wire names in `previous_response_id`."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from thinkcli.core.jsontext import Json, as_list
from thinkcli.core.model.messages import Message, ToolResult, WireOnly
from thinkcli.core.model.request import Request
from thinkcli.core.request.read import read_request
from thinkcli.serve import ids
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.reply_store import ReplyStore


def with_earlier_turns(request: Request, body: Json, store: ReplyStore) -> Request:
    """Put the stored turns in front of the request's own. An id of the provider's own goes on to the provider."""
    named = request.extra.get("previous_response_id")
    own_id = ids.read_id(named)
    if own_id is None:
        return request
    record = store.with_prompt(own_id.reply_id)
    if record is None or record.prompt is None:
        raise RefusalError(400, f"Previous response with id '{named}' not found.", "previous_response_not_found")

    instructions = [message for message in request.messages if message.path == "instructions"]
    reply = ids.with_client_ids(record.reply, record.reply_id)
    messages = (*instructions, *record.prompt, reply, *request.messages[len(instructions) :])
    extra = {key: value for key, value in request.extra.items() if key != "previous_response_id"}
    request = replace(request, messages=messages, extra=extra)

    earlier_directives = list(_directives_in(record.prompt))
    if earlier_directives:  # tools that an earlier turn added are still on offer
        items = [*earlier_directives, *as_list(body.get("input"))]
        request = replace(request, resolved=read_request(body | {"input": items}, wire="openai-responses").resolved)
    return request


def prompt_to_store(request: Request) -> list[Message] | None:
    """The messages that a later request may go on from. Instructions do not carry over."""
    if request.wire != "openai-responses" or request.extra.get("store") is False:
        return None
    return [message for message in request.messages if message.path != "instructions"]


def _directives_in(messages: Sequence[Message]) -> Iterator[Json]:
    for message in messages:
        for part in message.parts:
            if isinstance(part, WireOnly) and (part.kind == "directive" or part.name == "tool_search_output"):
                yield part.data
            elif isinstance(part, ToolResult) and part.opaque:  # the result of a tool search
                yield part.opaque.data
