"""Hold a request and its reply to what the client asked for.

A client cannot see notices. So whatever it depends on is either honoured, or the request fails with the reason.
"""

from msgspec.structs import replace

from thinkcli.core.errors import UsageError
from thinkcli.core.model.messages import ToolCall, WireOnly, only
from thinkcli.core.model.reply import Failure, Reply, is_output
from thinkcli.core.model.request import OutputFormat, Request
from thinkcli.core.request.translate import Translation


def check_request(translation: Translation) -> None:
    """Raise UsageError if the translation has left out something that the request depends on."""
    for notice in translation.all_notices:
        if notice.code == "essential-removed":
            raise UsageError(f"The request depends on {notice.path}, so it was not sent. {notice.message}")


def check_reply(translation: Translation, reply: Reply) -> Reply:
    """Return the reply, as a failure if the client could take it for what it asked for and it is not."""
    demands = translation.demands
    assert translation.request
    withheld = [call.name for call in reply.tool_calls if call.name in demands.withheld_tools]
    if withheld and not reply.failure:
        return failed(reply, f"The model called {withheld[0]}, which this request does not allow.")
    if reply.filled_context and not any(map(is_output, reply.parts)):
        failure = Failure("The conversation has filled the model's context.", kind="context-too-long")
        return replace(reply, finish="error", failure=failure)
    if demands.one_call and len(reply.tool_calls) > 1:
        return _with_first_call_only(reply)
    if reply.finish != "stop":
        return reply
    if demands.must_call:
        return failed(reply, "The request forces a tool call, the provider cannot enforce that, and none was made.")
    if not reply.ok and not _may_be_empty(translation.request, reply):
        return failed(reply, "The model's reply is empty.")
    outputs = list(filter(is_output, reply.parts))
    stuck = [part for part in only(WireOnly, outputs) if part.wire != translation.request.wire]
    if stuck and len(stuck) == len(outputs):
        return failed(reply, f"The reply holds only {stuck[0].name}, which the client's wire cannot carry.")
    if demands.output and reply.ok:
        return _held_to_format(reply, demands.output)
    return reply


def _may_be_empty(request: Request, reply: Reply) -> bool:
    """A model may have nothing to add to a tool's result or to a prefill, or may begin with a stop sequence."""
    roles = [message.role for message in request.messages if message.role != "system"]
    may_have_stopped = request.sampling.stop and reply.raw_finish != "end_turn" and reply.usage.output_tokens != 0
    if may_have_stopped or roles[-1:] == ["assistant"]:
        return True
    # Agents add reminders to their results as the user's text.
    return roles[-1:] == ["tool"] or roles[-2:] == ["tool", "user"]


def _with_first_call_only(reply: Reply) -> Reply:
    """The model makes the other calls in later steps, as it would have had the provider taken the setting."""
    first = reply.tool_calls[0]
    return replace(reply, parts=tuple(part for part in reply.parts if part is first or not isinstance(part, ToolCall)))


def _held_to_format(reply: Reply, output: OutputFormat) -> Reply:
    from thinkcli.conversation.structured import Schema

    try:
        schema = Schema(output.schema or {}, "The schema")
    except UsageError:  # a schema that cannot be checked still asks for JSON
        schema = Schema({}, "The schema")
    failure = schema.validated(reply).failure
    return failed(reply, failure.message) if failure else reply


def failed(reply: Reply, message: str) -> Reply:
    """Return the reply as a failure that thinkcli has found in it."""
    return replace(reply, finish="error", failure=Failure(message, cause="reply"))
