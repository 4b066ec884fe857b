"""Hold the replies of a comparison to what their request asked for."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from thinkcli.client.exchange import Exchange
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.model.request import Request
from thinkcli.diagnose.calls import call_faults

if TYPE_CHECKING:
    from thinkcli.conversation.structured import Schema


class Judge:
    """Judges the replies to one request. Making one raises UsageError if the answer's schema is not valid."""

    def __init__(self, request: Request) -> None:
        self._request = replace(request, tools=request.tools_in_force)
        resolved = request.resolved
        self._choice = resolved.tool_choice if resolved else request.tool_choice
        output = resolved.output if resolved and resolved.changes_output else request.output
        self._schema: Schema | None = None
        if output:
            from thinkcli.conversation import structured  # jsonschema is slow to import

            self._schema = structured.Schema(output.schema or {}, "The request's schema")

    def checked(self, reply: Reply) -> Reply:
        """Return the reply, as a failure if it answers where a call was required, or its answer breaks the schema."""
        if reply.finish != "stop":
            return reply
        failure = None
        if self._choice and self._choice.mode == "required" and not reply.hosted_tools:
            failure = Failure("The request requires a tool call, and none was made.", cause="reply")
        elif self._schema:
            failure = self._schema.validated(reply).failure
        return replace(reply, finish="error", failure=failure) if failure else reply

    def call_faults(self, reply: Reply, exchange: Exchange) -> list[str]:
        """Return one sentence for each fault in the reply's calls, or for a call that `tool_choice` rules out."""
        faults = call_faults(reply, self._request, exchange)
        choice = self._choice
        for call in reply.tool_calls:
            if choice and (choice.mode == "none" or choice.name not in (None, call.name)):
                faults.append(f"The reply calls {call.name[:80]!r}, which the request's tool_choice rules out.")
        return faults
