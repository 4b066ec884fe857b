"""The capabilities of the Agent Client Protocol as a wire."""

from typing import TYPE_CHECKING

from thinkcli.core.jsontext import Json
from thinkcli.core.wires.common.formats import ReplySoFar, ResponseFormat

if TYPE_CHECKING:
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder


class AcpFormat(ResponseFormat):
    """The JSON-RPC messages between a client and an agent."""

    name = "acp"

    def recognises(self, event: Json) -> bool:
        return "jsonrpc" in event

    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        return current.finished and event.get("method") == "session/prompt"

    def decoder(self, assembler: "Assembler") -> "Decoder":
        from thinkcli.core.wires.acp.read_response import AcpDecoder

        return AcpDecoder(assembler)
