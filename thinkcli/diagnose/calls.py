"""Validate a reply's tool calls, as the provider sent them, against the tools that the request offered."""

from collections import Counter

from thinkcli.client.exchange import Exchange
from thinkcli.core import wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import HostedTool, Request
from thinkcli.diagnose.framing import our_events

CALL_CODES = (
    "tool-call-recovered",
    "tool-markup-in-answer",
    "tool-markup-in-reasoning",
    "tool-id-missing",
    "tool-name-damaged",
    "tool-arguments-repeated",
    "tool-arguments-mended",
    "tool-arguments-broken",
    "calls-missing",
)
"""The notices that say what was wrong with a call before it was repaired."""


def call_faults(reply: Reply, request: Request, exchange: Exchange) -> list[str]:
    """Return one sentence for each fault in the reply's calls, if any. The exchange must have kept its body."""
    faults = [notice.message for notice in reply.all_notices if notice.code in CALL_CODES]
    calls = [call for call in reply.tool_calls if not call.delegated]
    schemas = _offered_schemas(request)
    for call in calls:
        faults += _faults_of(call, schemas)
    for call_id, count in Counter(call.id for call in calls).items():
        if count > 1:
            faults.append(f"{count} calls have the same id, {call_id[:80]!r}.")
    if calls and _has_wrong_finish(reply, request):
        faults.append(f"The reply holds a call, but its finish reason is {reply.raw_finish or 'missing'}.")
    return faults + _shape_faults(reply, exchange)


def _shape_faults(reply: Reply, exchange: Exchange) -> list[str]:
    """List the faults that only the raw body shows, because thinkcli reads past them without a notice."""
    wire = wires.find(reply.wire)
    if not (wire and reply.tool_calls):
        return []
    events, _ = our_events(b"".join(exchange.body).decode(errors="surrogateescape"))
    quirks = exchange.translation.target.rules.replies.quirks
    return wire.call_shape_faults([as_object(event) for event in events], quirks)


def _offered_schemas(request: Request) -> dict[str, Json | None]:
    """Map the name of each tool that the request offers to the schema of its arguments, if it has one."""
    schemas: dict[str, Json | None] = {}
    for tool in request.tools:
        if isinstance(tool, HostedTool):
            schemas[tool.name] = None
            schemas |= {function.name: function.parameters for function in tool.functions}
        else:
            schemas[tool.name] = tool.parameters
    return schemas


def _faults_of(call: ToolCall, schemas: dict[str, Json | None]) -> list[str]:
    """List what is still wrong with one call after its repair."""
    if call.name and call.name not in schemas:
        return [f"The reply calls {call.name[:80]!r}, which the request did not offer."]
    if call.cut:
        return [f"The reply ended inside the call to {call.name}."]
    schema = schemas.get(call.name)
    if not schema or not isinstance(call.arguments, dict):  # a notice reports arguments that are no object
        return []

    from thinkcli.conversation.structured import MismatchError, Schema  # jsonschema is slow to import

    try:
        Schema(schema, call.name).check(call.arguments)
    except MismatchError as mismatch:
        return [f"The arguments of {call.name} break its schema: {mismatch}."]
    except UsageError:
        pass  # the schema itself is invalid, which is no fault of the reply
    return []


def _has_wrong_finish(reply: Reply, request: Request) -> bool:
    """Whether a reply that ended cleanly with calls does not say so in its finish reason."""
    wire = wires.find(reply.wire)
    expected = wire.call_finishes if wire else ()
    if not expected or reply.finish != "tool_calls" or reply.found("tool-call-recovered"):
        return False
    if request.tool_choice and request.tool_choice.name and reply.raw_finish == "stop":
        return False  # OpenAI itself ends with `stop` when the request names the tool
    return reply.raw_finish not in expected
