"""The capabilities of the Responses wire."""

from typing import TYPE_CHECKING

from thinkcli.core.jsontext import Json, as_text
from thinkcli.core.wires.common.formats import ReplySoFar, ServedFormat
from thinkcli.core.wires.responses import names

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request, Tool
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder
    from thinkcli.core.wires.common.encoder import Encoder


class ResponsesFormat(ServedFormat):
    """OpenAI Responses."""

    name = names.WIRE
    path_pattern = r"/responses$"
    endpoint = "/responses"
    count_endpoint = "/responses/input_tokens"
    sdk_parameters = ("model", "input", "stream")
    sampling = names.SAMPLING
    shared_fields = {
        "openai-chat": (
            "store",
            "metadata",
            "user",
            "service_tier",
            "prompt_cache_key",
            "safety_identifier",
            "reasoning",
        )
    }
    logprobs_fields = {"include": ["message.output_text.logprobs"]}
    takes_choice_without_tools = True
    reasoning_place = "reasoning item"
    needs_retry_after = True
    stores_responses = True

    def path(self, stream: bool) -> str:
        return self.endpoint

    def signature_fields(self, signature: str, index: int) -> Json:
        return {"encrypted_content": signature}

    def recognises(self, event: Json) -> bool:
        if as_text(event.get("type")).startswith("response."):
            return True
        return event.get("object") == "response" or isinstance(event.get("output"), list)

    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        if event.get("type") == "response.created":
            return current.finished or current.has_output
        return current.finished and "output" in event

    def decoder(self, assembler: "Assembler") -> "Decoder":
        from thinkcli.core.wires.responses.read_response import ResponsesDecoder

        return ResponsesDecoder(assembler)

    def read_request(self, body: Json) -> "Request":
        from thinkcli.core.wires.responses.read_request import read_request

        return read_request(body)

    def write_request(self, request: "Request", rules: "Rules") -> Json:
        from thinkcli.core.wires.responses.write_request import write_request

        return write_request(request, rules)

    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool:
        from thinkcli.core.wires.responses.write_request import takes_reasoning

        return takes_reasoning(part, rules)

    def streams_arguments(self, tool: "Tool", request: "Request") -> bool:
        return "type" not in tool.data_for(names.WIRE).get(names.CALL_FIELDS, {})

    def encoder(self) -> "type[Encoder]":
        from thinkcli.core.wires.responses.write_response import ResponsesEncoder

        return ResponsesEncoder
