"""The capabilities of the Anthropic Messages wire."""

from typing import TYPE_CHECKING

from thinkcli.core.jsontext import Json, as_text, without_none
from thinkcli.core.wires.anthropic import names
from thinkcli.core.wires.common.formats import ReplySoFar, ServedFormat

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder
    from thinkcli.core.wires.common.encoder import Encoder


class AnthropicFormat(ServedFormat):
    """Anthropic Messages."""

    name = names.WIRE
    path_pattern = r"/messages$|/anthropic/models/[^/]+:(stream)?rawpredict$"
    call_finishes = ("tool_use",)
    endpoint = "/messages"
    count_endpoint = "/messages/count_tokens"
    models_path = "/v1/models?limit=1000"
    client_header = "anthropic-version"
    sdk_parameters = ("model", "messages", "max_tokens", "stream")
    sampling = names.SAMPLING
    required_limit = 32_000
    beta_fields = {"context_management": "anthropic-beta"}
    has_adaptive_thinking = True
    has_json_mode = False
    takes_blank_stop = False
    takes_system_alone = False
    flags_failed_results = True
    cache_markers = "always"
    later_system_messages = "own clients only"
    reasoning_place = "thinking block"
    needs_signed_reasoning = True
    takes_broken_arguments = False

    def path(self, stream: bool) -> str:
        return "/v1/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        return without_none({"anthropic-version": "2023-06-01", "x-api-key": key or None})

    def signature_fields(self, signature: str, index: int) -> Json:
        return {"signature": signature}

    def recognises(self, event: Json) -> bool:
        kind = as_text(event.get("type"))
        if kind == "message":
            return "content" in event
        return kind.startswith(("message_", "content_block_"))

    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        opens_message = event.get("type") in ("message_start", "message")
        return opens_message and (current.finished or current.has_output)

    def decoder(self, assembler: "Assembler") -> "Decoder":
        from thinkcli.core.wires.anthropic.read_response import AnthropicDecoder

        return AnthropicDecoder(assembler)

    def read_request(self, body: Json) -> "Request":
        from thinkcli.core.wires.anthropic.read_request import read_request

        return read_request(body)

    def write_request(self, request: "Request", rules: "Rules") -> Json:
        from thinkcli.core.wires.anthropic.write_request import write_request

        return write_request(request, rules)

    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool:
        from thinkcli.core.wires.anthropic.write_request import takes_reasoning

        return takes_reasoning(part, rules)

    def encoder(self) -> "type[Encoder]":
        from thinkcli.core.wires.anthropic.write_response import AnthropicEncoder

        return AnthropicEncoder
