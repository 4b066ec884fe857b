"""Say what a response is and what is wrong with it, from the pipeline's own notices."""

import math

from msgspec import Struct

from thinkcli.core import paths
from thinkcli.core.model.events import Reply
from thinkcli.core.model.messages import Part, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.notices import CODES, Level

_EXCERPT = 48
_OPAQUE = (
    *("signature", "data", "encrypted_content", "thoughtSignature"),
    *("reasoning_details.*.signature", "reasoning_details.*.data"),
)


class Step(Struct, frozen=True):
    kind: str
    characters: int
    excerpt: str
    signed: bool


class Finding(Struct, frozen=True):
    code: str
    level: Level
    message: str
    event: int | None
    line: int | None
    effect: str
    cure: str


class Explanation(Struct, frozen=True):
    timeline: list[Step]
    findings: list[Finding]

    @property
    def problems(self) -> int:
        return sum(finding.level != "note" for finding in self.findings)


def explain(reply: Reply) -> Explanation:
    findings = [
        Finding(it.code, it.level, it.message, it.event, it.line, CODES[it.code].effect, CODES[it.code].cure)
        for it in sorted(reply.findings, key=lambda notice: notice.event or math.inf)
    ]
    return Explanation([_step(part) for part in reply.parts if not isinstance(part, Text) or part.text], findings)


def _step(part: Part) -> Step:
    if isinstance(part, ToolCall):
        kind, text = "tool call", f"{part.name} {part.raw_arguments}"
    else:
        assert isinstance(part, Text | Reasoning | ToolResult)
        kind, text = {Text: "answer", Reasoning: "reasoning", ToolResult: "tool result"}[type(part)], part.text
    excerpt = " ".join(text[: _EXCERPT * 4].split())
    native = getattr(part, "native", None)
    signed = any(holder[key] for path in _OPAQUE for holder, key in paths.find(native, path))
    return Step(kind, len(text), excerpt[:_EXCERPT] + "…" * (len(excerpt) > _EXCERPT), signed)
