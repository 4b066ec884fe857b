"""Say what an exchange is and what is wrong with it, from the pipeline's own notices."""

import math
from collections.abc import Iterable

from msgspec import Struct

from thinkcli.core.model.messages import Part, Reasoning, Text, ToolCall, ToolResult, WireOnly
from thinkcli.core.model.notices import CODES, SEPARATE_REASONING, Notice, Severity
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.rules import Rules

_EXCERPT = 48  # characters


class TimelineEntry(Struct, frozen=True):
    """A one-line summary of one part of a reply."""

    kind: str
    characters: int
    excerpt: str
    signed: bool


class Finding(Struct, frozen=True):
    """A notice as a report shows it: with its level, its effect on a client, and its cure."""

    code: str
    level: Severity
    message: str
    event: int | None
    line: int | None
    path: str | None
    effect: str
    cure: str

    @classmethod
    def of(cls, notice: Notice, rules: Rules | None) -> "Finding":
        """Look up the notice's code. A cure in the provider's `rules` replaces the general one."""
        level, effect, cure, cure_in_code = CODES[notice.code]
        cure = cure_in_code or cure
        if cure == SEPARATE_REASONING and rules and rules.cures.separate:
            cure = rules.cures.separate
        return cls(notice.code, level, notice.message, notice.event, notice.line, notice.path, effect, cure)


class Explanation(Struct, frozen=True):
    """The parts of a reply in order, and the findings about its exchange."""

    timeline: list[TimelineEntry]
    findings: list[Finding]

    @property
    def problems(self) -> int:
        """The number of findings that are more than information."""
        return sum(finding.level not in ("note", "info") for finding in self.findings)


def explain(reply: Reply, more: Iterable[Notice], rules: Rules | None) -> Explanation:
    """Explain a reply. `more` are notices from outside the splitter, about the request and the framing."""
    notices = sorted([*more, *reply.all_notices], key=_position)
    timeline = [_timeline_entry(part) for part in reply.parts if not _is_empty_text(part)]
    return Explanation(timeline, [Finding.of(notice, rules) for notice in notices])


def _position(notice: Notice) -> float:
    """Sort notices about the request first, then those about an event in order, and then the rest."""
    if notice.path:
        return 0
    return notice.event or math.inf


def _is_empty_text(part: Part) -> bool:
    return isinstance(part, Text) and not part.text


def _timeline_entry(part: Part) -> TimelineEntry:
    kind, text = _kind_and_text(part)
    excerpt = " ".join(text[: _EXCERPT * 4].split())
    if len(excerpt) > _EXCERPT:
        excerpt = f"{excerpt[:_EXCERPT]}…"
    signed = bool(part.opaque and part.opaque.signatures)
    return TimelineEntry(kind, len(text), excerpt, signed)


def _kind_and_text(part: Part) -> tuple[str, str]:
    if isinstance(part, Text):
        return "commentary" if part.commentary else "answer", part.text
    if isinstance(part, Reasoning):
        return "reasoning", part.text
    if isinstance(part, ToolCall):
        return "tool call", f"{part.name} {part.raw_arguments}"
    if isinstance(part, ToolResult):
        return "tool result", part.text
    if isinstance(part, WireOnly):
        return part.kind.replace("-", " "), part.name
    return "media", part.url
