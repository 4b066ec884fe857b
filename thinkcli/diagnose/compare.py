"""Put one request to several models at several efforts, and measure each reply."""

import time
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from thinkcli.client.exchange import Exchange
from thinkcli.client.step import ProviderStep
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import AnswerDelta, Event, ReasoningDelta, Retraction
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.usage import estimate_tokens
from thinkcli.diagnose.judge import Judge


class Run:
    """One request of a comparison. Another thread may read its progress while it is sent."""

    def __init__(self, exchange: Exchange, judge: Judge, effort: str, number: int) -> None:
        self.target = exchange.translation.target
        self.effort = effort
        self.number = number
        self._exchange = exchange
        self._judge = judge
        self.call_faults: list[str] = []
        self.state = "waiting"
        self.began: float | None = None
        self.characters = 0
        self.reply: Reply | None = None

    def send(self) -> None:
        """Send the request and wait for the whole reply."""
        self.began = time.monotonic()
        self.state = "sent"
        reply = ProviderStep(self._exchange).play(self._track_progress)
        reply = self._judge.checked(reply)
        self.call_faults = self._judge.call_faults(reply, self._exchange)
        if not reply.ok:
            self.state = reply.finish
        else:
            self.state = "invalid call" if self.call_faults else "done"
        self.reply = reply

    def to_dict(self) -> Json:
        assert self.reply
        asked = {
            "provider": self.target.provider,
            "model": self.target.model,
            "effort": self.effort,
            "run": self.number,
        }
        found = {"answered_by": self.reply.model, "repaired": self.reply.repaired, "call_faults": self.call_faults}
        return self.reply.to_dict() | asked | found

    def _track_progress(self, event: Event) -> None:
        if isinstance(event, ReasoningDelta | AnswerDelta):
            self.state = "thinking" if isinstance(event, ReasoningDelta) else "answering"
            self.characters += len(event.text)
        elif isinstance(event, Retraction):
            self.characters = 0


class Figure(NamedTuple):
    """The median and range of one measurement over several runs."""

    median: float
    low: float
    high: float
    estimated: bool = False


class Counts(NamedTuple):
    """How many runs had each kind of trouble. One run may count for several."""

    failed: int
    repaired: int
    invalid_calls: int


class Row(NamedTuple):
    """All the runs of one model at one effort."""

    runs: list[Run]
    figures: dict[str, Figure]
    """The figures by name. A measurement that no run has is left out."""

    @property
    def replies(self) -> list[Reply]:
        return [run.reply for run in self.runs if run.reply]

    @property
    def counts(self) -> Counts:
        return Counts(
            failed=sum(not reply.ok for reply in self.replies),
            repaired=sum(reply.repaired for reply in self.replies),
            invalid_calls=sum(bool(run.call_faults) for run in self.runs),
        )

    def to_dict(self) -> Json:
        first = self.runs[0]
        figures = {name: figure._asdict() for name, figure in self.figures.items()}
        asked = {"provider": first.target.provider, "model": first.target.model, "effort": first.effort}
        return asked | {"runs": len(self.runs)} | self.counts._asdict() | figures


class _Measurement(NamedTuple):
    """One value measured on one reply."""

    value: float | None
    estimated: bool = False


def summarise(runs: Iterable[Run]) -> list[Row]:
    """Group the runs by model and effort, and work out each group's figures."""
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((str(run.target), run.effort), []).append(run)
    return [Row(group, _figures(group)) for group in groups.values()]


def _figures(runs: Iterable[Run]) -> dict[str, Figure]:
    """Summarise each measurement. Failed requests are left out, but one that reached its token limit counts."""
    by_name: dict[str, list[_Measurement]] = {}
    for run in runs:
        if run.reply and run.reply.finish not in ("error", "truncated"):
            for name, measurement in _measure(run.reply).items():
                by_name.setdefault(name, []).append(measurement)

    figures = {}
    for name, measurements in by_name.items():
        values = [measurement.value for measurement in measurements if measurement.value is not None]
        if values:
            estimated = any(measurement.estimated for measurement in measurements)
            figures[name] = Figure(median(values), min(values), max(values), estimated)
    return figures


def _measure(reply: Reply) -> dict[str, _Measurement]:
    reasoning, answer, estimated = _tokens(reply)
    return {
        "first_token": _Measurement(reply.timing.first_token),
        "thinking": _Measurement(reply.timing.thinking),
        "total": _Measurement(reply.timing.total),
        "reasoning_tokens": _Measurement(reasoning, estimated and bool(reasoning)),
        "answer_tokens": _Measurement(answer, estimated),
        "cost": _Measurement(reply.usage.cost),
    }


def _tokens(reply: Reply) -> tuple[int, int, bool]:
    """Return the reasoning tokens, the answer tokens, and whether they are estimates.

    Where the provider gives one count for both, it is divided in proportion to the lengths of the two texts.
    """
    output = reply.usage.output_tokens
    counted = reply.usage.reasoning_tokens or 0
    if output is not None and (counted or not reply.reasoning):
        return counted, max(output - counted, 0), False
    reasoning = estimate_tokens(reply.reasoning)
    answer = estimate_tokens(reply.answer)
    if output is not None:
        reasoning = round(output * reasoning / (reasoning + answer))
        answer = output - reasoning
    return reasoning, answer, True
