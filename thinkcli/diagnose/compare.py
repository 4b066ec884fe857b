"""Put one prompt to several models at several efforts, and measure each reply."""

import time
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from thinkcli.client.exchange import Exchange
from thinkcli.client.step import ProviderStep
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import AnswerDelta, Event, ReasoningDelta, Retraction
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.usage import estimate_tokens


class Run:
    """One request. Its progress can be read from another thread while it is sent."""

    def __init__(self, exchange: Exchange, effort: str, number: int) -> None:
        self.target = exchange.translation.target
        self.effort = effort
        self.number = number
        self._exchange = exchange
        self.state = "waiting"
        self.began: float | None = None
        self.characters = 0
        self.reply: Reply | None = None

    def send(self) -> None:
        self.began = time.monotonic()
        self.state = "sent"
        reply = ProviderStep(self._exchange).play(self._note)
        self.state = "done" if reply.ok else reply.finish
        self.reply = reply

    def to_dict(self) -> Json:
        assert self.reply
        asked = {
            "provider": self.target.provider,
            "model": self.target.model,
            "effort": self.effort,
            "run": self.number,
        }
        return self.reply.to_dict() | asked | {"answered_by": self.reply.model}

    def _note(self, event: Event) -> None:
        if isinstance(event, ReasoningDelta | AnswerDelta):
            self.state = "thinking" if isinstance(event, ReasoningDelta) else "answering"
            self.characters += len(event.text)
        elif isinstance(event, Retraction):
            self.characters = 0


class Figure(NamedTuple):
    median: float
    low: float
    high: float
    estimated: bool = False


class Row(NamedTuple):
    """All the runs of one model at one effort."""

    runs: list[Run]
    figures: dict[str, Figure]
    """Only those that are known."""

    @property
    def replies(self) -> list[Reply]:
        return [run.reply for run in self.runs if run.reply]

    def to_dict(self) -> Json:
        first = self.runs[0]
        figures = {name: figure._asdict() for name, figure in self.figures.items()}
        failed = sum(not reply.ok for reply in self.replies)
        return {
            "provider": first.target.provider,
            "model": first.target.model,
            "effort": first.effort,
            "failed": failed,
        } | figures


def summarise(runs: Iterable[Run]) -> list[Row]:
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((str(run.target), run.effort), []).append(run)
    return [Row(group, _figures([run.reply for run in group if run.reply])) for group in groups.values()]


def _figures(replies: Sequence[Reply]) -> dict[str, Figure]:
    """A request that failed has no time worth counting. One that ran into its limit has."""
    measured = [_measures(reply) for reply in replies if reply.finish not in ("error", "truncated")]
    figures = {}
    for name in measured[0] if measured else ():
        known = [
            (value, estimated) for value, estimated in (measures[name] for measures in measured) if value is not None
        ]
        if known:
            values = [value for value, _ in known]
            figures[name] = Figure(median(values), min(values), max(values), any(estimated for _, estimated in known))
    return figures


def _measures(reply: Reply) -> dict[str, tuple[float | None, bool]]:
    """Each value, and whether it is an estimate."""
    reasoning, answer, estimated = _tokens(reply)
    return {
        "first_token": (reply.timing.first_token, False),
        "thinking": (reply.timing.thinking, False),
        "total": (reply.timing.total, False),
        "reasoning_tokens": (reasoning, estimated and bool(reasoning)),
        "answer_tokens": (answer, estimated),
        "cost": (reply.usage.cost, False),
    }


def _tokens(reply: Reply) -> tuple[int, int, bool]:
    """Reasoning and answer tokens. Where the provider gives one count for both, it is shared by their lengths."""
    output = reply.usage.output_tokens
    counted = reply.usage.reasoning_tokens
    if output is not None and (counted or not reply.reasoning):
        return counted or 0, max(output - (counted or 0), 0), False
    reasoning = estimate_tokens(reply.reasoning)
    answer = estimate_tokens(reply.answer)
    if output is not None:
        reasoning = round(output * reasoning / (reasoning + answer))
        answer = output - reasoning
    return reasoning, answer, True
