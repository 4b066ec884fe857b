"""The capabilities of the Chat Completions wire."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.wires.chat import names
from thinkcli.core.wires.common.formats import ReplySoFar, ServedFormat

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request, Tool
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder
    from thinkcli.core.wires.common.encoder import Encoder


class ChatFormat(ServedFormat):
    """OpenAI Chat Completions."""

    name = names.WIRE
    path_pattern = r"/completions$|/chatcompletion(_v2)?$"
    call_finishes = ("tool_calls", "function_call")
    standard_finishes = ("stop", "length", "content_filter", *call_finishes)
    endpoint = "/chat/completions"
    sdk_parameters = ("model", "messages", "stream")
    sampling = names.SAMPLING
    logprobs_fields = {"logprobs": True}
    limit_has_two_names = True
    requires_tool_schema = False
    takes_files_in_results = False
    takes_own_parts_back = False
    cache_markers = "optional"
    reasoning_place = "reasoning"
    reasoning_fields = names.TEXT_FIELDS
    carries_unsigned_reasoning = True

    def path(self, stream: bool) -> str:
        return self.endpoint

    def signature_fields(self, signature: str, index: int) -> Json:
        return {names.DETAILS: [{"type": "reasoning.encrypted", "data": signature, "index": index}]}

    def recognises(self, event: Json) -> bool:
        return "choices" in event

    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        message = _message_in(event)
        if not current.finished:  # the reply was cut off, and only a changed id shows that another follows
            id_changed = current.id_is_steady and event.get("id") != current.id
            return id_changed and "role" in message

        has_content = any(message.get(key) for key in ("content", "reasoning_content", "reasoning", "tool_calls"))
        opens_message = "role" in message and "usage" not in event
        has_new_id = event.get("id") not in (None, "", current.id)
        if not (has_content or opens_message):
            return False
        return current.closed or has_new_id

    def decoder(self, assembler: "Assembler") -> "Decoder":
        from thinkcli.core.wires.chat.read_response import ChatDecoder

        return ChatDecoder(assembler)

    def call_shape_faults(self, events: Sequence[Json], quirks: Sequence[str]) -> list[str]:
        from thinkcli.core.wires.chat.call_shapes import shape_faults

        return shape_faults(events, quirks)

    def read_request(self, body: Json) -> "Request":
        from thinkcli.core.wires.chat.read_request import read_request

        return read_request(body)

    def write_request(self, request: "Request", rules: "Rules") -> Json:
        from thinkcli.core.wires.chat.write_request import write_request

        return write_request(request, rules)

    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool:
        from thinkcli.core.wires.chat.write_request import takes_reasoning

        return takes_reasoning(part, rules)

    def streams_arguments(self, tool: "Tool", request: "Request") -> bool:
        return not tool.free_text and request.path_of("tools") != "functions"

    def encoder(self) -> "type[Encoder]":
        from thinkcli.core.wires.chat.write_response import ChatEncoder

        return ChatEncoder


def _message_in(event: Json) -> Json:
    """Return the message or the delta of an event's first choice."""
    choices = as_list(event.get("choices"))
    if not choices:
        return {}
    choice = as_object(choices[0])
    return as_object(choice.get("message")) or as_object(choice.get("delta"))
