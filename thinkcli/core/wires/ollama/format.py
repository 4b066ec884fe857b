"""The capabilities of Ollama's native wire."""

from typing import TYPE_CHECKING

from thinkcli.core.jsontext import Json
from thinkcli.core.wires.common.formats import ReplySoFar, ResponseFormat

if TYPE_CHECKING:
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder


class OllamaFormat(ResponseFormat):
    """Ollama's native JSON lines."""

    name = "ollama"
    path_pattern = r"/api/(chat|generate)$"
    streams_json_lines = True

    def recognises(self, event: Json) -> bool:
        return "done" in event and ("message" in event or "response" in event)

    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        return current.finished

    def decoder(self, assembler: "Assembler") -> "Decoder":
        from thinkcli.core.wires.ollama.read_response import OllamaDecoder

        return OllamaDecoder(assembler)
