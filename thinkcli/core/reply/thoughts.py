"""Inspect a finished block of reasoning for an answer, tool-call markup or a loop."""

from collections.abc import Iterator
from re import Match

from thinkcli.core.reply import markers
from thinkcli.core.reply.code import CodeTracker
from thinkcli.core.reply.tags import without_blank_start

_LOOP_WINDOW = 12_000
_LOOP_SAMPLE = 200
_LEAST_REPEATS = 5
_LEAST_LOOP_LENGTH = 400


def split_at_closer(reasoning: str) -> tuple[str, str]:
    """Split a block at its first closer into reasoning and answer. With no closer, all of it is the answer."""
    for found in _outside_code(reasoning, "closer"):
        answer = reasoning[found.end() :]
        if answer.strip() and found[0] != markers.BARE_CLOSER:
            return reasoning[: found.start()], without_blank_start(answer)
    return "", without_blank_start(reasoning)


def holds_markup(reasoning: str) -> bool:
    """Whether the reasoning has tool-call markup outside code."""
    return any(_outside_code(reasoning, "markup"))


def loop_in(reasoning: str) -> str:
    """The text that the reasoning ends by repeating over and over; empty if it does not."""
    tail = reasoning[-_LOOP_WINDOW:]
    # The distance back to the previous copy of the last few characters is the length of one repeat.
    previous = tail.rfind(tail[-_LOOP_SAMPLE:], 0, len(tail) - 1)
    if previous < 0:
        return ""
    period = len(tail) - _LOOP_SAMPLE - previous
    if period < 1:
        return ""
    repeats = max(_LEAST_REPEATS, _LEAST_LOOP_LENGTH // period)
    unit = tail[-period:]
    return unit if tail.endswith(unit * repeats) else ""


def _outside_code(text: str, kind: str) -> Iterator[Match[str]]:
    """Yield each marker of one kind that does not stand in Markdown code."""
    code = CodeTracker()
    position = 0
    for found in markers.pattern().finditer(text):
        code.feed(text[position : found.start()])
        position = found.start()
        if markers.classify(found[0]).kind == kind and not code.inside(text, found.end(), final=True):
            yield found
