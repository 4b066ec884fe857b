"""The capabilities of the Gemini wire."""

from typing import TYPE_CHECKING

from thinkcli.core import paths
from thinkcli.core.jsontext import Json
from thinkcli.core.wires.common.formats import ProviderFormat, ReplySoFar
from thinkcli.core.wires.gemini import names

if TYPE_CHECKING:
    from thinkcli.core.model.messages import Reasoning
    from thinkcli.core.model.request import Request
    from thinkcli.core.model.rules import HistoryRules, Rules
    from thinkcli.core.reply.assembly import Assembler
    from thinkcli.core.wires.common.decoder import Decoder


class GeminiFormat(ProviderFormat):
    """Gemini generateContent."""

    name = names.WIRE
    path_pattern = r":(stream)?generatecontent$"
    models_path = "/models?pageSize=1000"
    model_prefix = "models/"
    streams_by_default = True
    sampling = names.SAMPLING
    has_parallel_calls = False
    takes_system_alone = False
    flags_failed_results = True
    later_system_messages = "never"
    reasoning_place = names.SIGNATURE

    def path(self, stream: bool) -> str:
        return "/models/{model}:" + ("streamGenerateContent?alt=sse" if stream else "generateContent")

    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def recognises(self, event: Json) -> bool:
        return "candidates" in event or "promptFeedback" in event or "usageMetadata" in event

    def begins_another_reply(self, event: Json, current: ReplySoFar) -> bool:
        if not (current.finished and "candidates" in event):
            return False
        if event.get("responseId") not in (None, "", current.id):
            return True
        if current.id is not None:
            return False
        # Without ids, any text after the finish reason belongs to a new reply.
        texts = paths.find(event, "candidates.0.content.parts.*.text")
        return any(part[key] for part, key in texts)

    def decoder(self, assembler: "Assembler") -> "Decoder":
        from thinkcli.core.wires.gemini.read_response import GeminiDecoder

        return GeminiDecoder(assembler)

    def read_request(self, body: Json) -> "Request":
        from thinkcli.core.wires.gemini.read_request import read_request

        return read_request(body)

    def write_request(self, request: "Request", rules: "Rules") -> Json:
        from thinkcli.core.wires.gemini.write_request import write_request

        return write_request(request, rules)

    def takes_reasoning(self, part: "Reasoning", rules: "HistoryRules") -> bool:
        from thinkcli.core.wires.gemini.write_request import takes_reasoning

        return takes_reasoning(part, rules)
