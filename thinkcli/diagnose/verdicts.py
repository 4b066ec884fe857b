"""Judge the samples of a live probe. Nothing passes for lack of evidence, and a failed request proves nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thinkcli.core.model.intent import Intent
from thinkcli.core.model.usage import estimate_tokens
from thinkcli.diagnose.checks import Result
from thinkcli.diagnose.framing import framing_notices, our_events
from thinkcli.diagnose.probe_client import Sample

DIFFERS = "This differs from the catalog"
CORRECT_THE_RULE = "Correct this model's rule in your settings; `probe --live --base-url URL -m MODEL` learns one."

_CLEAR_GROWTH = 1.25  # times as many reasoning tokens
_NOTICEABLE_WAIT = 0.25  # seconds
_LEAST_EVENTS = 8
_FASTEST_MODEL = 5000  # events a second
_LEAST_SPREAD = 0.02  # seconds


class Verdict(NamedTuple):
    """The outcome of one live check, with the sample that it rests on and the cure if it failed."""

    result: Result
    evidence: str
    sample: Sample | None = None
    cure: str = ""
    known: bool = False

    @property
    def detail(self) -> str:
        """The evidence, followed for a failure by the request that was sent and the cure."""
        if self.result != "fail":
            return self.evidence
        request = self.sample.described if self.sample else ""
        return " ".join(part for part in (self.evidence, request, f"Cure: {self.cure}") if part)


Verdicts = Iterator[tuple[str, Verdict]]
"""Verdicts in order, each with the name of its check."""


def no_thoughts(sample: Sample | None = None) -> Verdict:
    """Give the verdict for a check that needed reasoning and saw none."""
    if sample and sample.reply.finish == "length":
        return Verdict("unsure", "The reply was cut off before any reasoning showed. Raise --max-tokens.", sample)
    return Verdict("unsure", "No reasoning came; the model may have chosen not to think.", sample)


def not_accepted(sample: Sample) -> Verdict | None:
    """Give the verdict for a request that was refused or failed, or None if it was accepted."""
    if sample.accepted:
        return None
    if sample.refused:
        return Verdict("fail", f"Refused. {DIFFERS}. {sample.problem}", sample, cure_for(sample))
    return Verdict("unsure", f"Request {sample.number} failed, which proves nothing. {sample.problem}", sample)


def cure_for(sample: Sample) -> str:
    """Return the cure for the refusal in a sample, or general advice if it is of no known kind."""
    cures = [notice.cure for notice in sample.reply.all_notices if notice.level == "refusal"]
    return cures[0] if cures else CORRECT_THE_RULE


def efforts_take_effect(lowest: Sample, highest: Sample, all_samples: Sequence[Sample]) -> Verdict:
    """Check that the highest effort reasons clearly longer than the lowest.

    A gateway that drops the effort accepts every level, so only the amount of reasoning can tell.
    """
    counts = ", ".join(f"{_effort_of(sample)} {_reasoning_count(sample)}" for sample in all_samples if sample.accepted)
    counts = f"Reasoning tokens: {counts}."
    if not (lowest.accepted and highest.accepted):
        return Verdict("skip", "The lowest and the highest effort have to be accepted first.")
    if _cut_while_thinking(lowest):
        return Verdict("unsure", f"The token limit cut the reasoning short. {counts} Raise --max-tokens.", highest)
    if _reasoning_tokens(highest) > _reasoning_tokens(lowest) * _CLEAR_GROWTH:
        return Verdict("pass", f"A higher effort thinks longer. {counts}", highest)
    return Verdict("unsure", f"Accepted, but with no effect that shows: a gateway may drop it. {counts}", highest)


def history_reaches_model(earlier: Sample, full: Sample, bare: Sample, if_dropped: Result) -> Verdict:
    """Check that reasoning which is sent back reaches the model, by comparing counts of prompt tokens.

    `full` and `bare` both continue from `earlier`, with its reasoning and without.
    """
    before, more, fewer = (sample.reply.usage.input_tokens for sample in (earlier, full, bare))
    count_is_constant = more == before  # although the prompt has grown
    if not (before and more and fewer and bare.accepted) or count_is_constant:
        return Verdict("unsure", "The provider gave no prompt token counts that can be compared.", full)
    counts = f"{more} prompt tokens with earlier reasoning, {fewer} without"
    if more > fewer:
        return Verdict("pass", f"It reaches the model: {counts}.", full)
    return Verdict(if_dropped, f"It is dropped: {counts}.", full, "Repair or replace the gateway or the chat template.")


def errors_have_status(samples: Sequence[Sample]) -> Verdict:
    """Check that errors come with an HTTP error status, and not inside a successful response."""
    for sample in samples:
        if sample.reply.found("error-in-200"):
            cure = "Have each client test every event for an error, or put `thinkcli serve` in between."
            return Verdict("fail", f"An error came as a success. {sample.problem}", sample, cure)
    for sample in samples:
        if sample.refused:
            return Verdict("pass", f"An error came as HTTP {sample.exchange.status}.", sample)
    return Verdict("unsure", "No error was seen: the provider takes any model name.")


def standard_framing(samples: Sequence[Sample]) -> Verdict:
    """Check that a standard SSE client can read every stream."""
    for sample in samples:
        if not sample.accepted:
            continue
        body = sample.body.decode(errors="surrogateescape")
        notices = framing_notices(body, sample.exchange.headers.get("content-type", ""))
        if notices:
            return Verdict("fail", notices[0].message, sample, notices[0].cure)
        request = sample.exchange.translation.request
        _, streamed = our_events(body)
        if request and request.stream and not streamed:
            evidence = "The request asked for a stream, but plain JSON came. A standard SSE client reads no events."
            return Verdict("fail", evidence, sample, "Turn streaming on in the server or the gateway.")
    return Verdict("pass", "A standard SSE client reads every stream as thinkcli does.")


def not_buffered(samples: Sequence[Sample]) -> Verdict:
    """Check that nothing buffers the stream.

    A proxy that buffers makes the client wait, and then delivers the events faster than any model writes them.
    """
    streams = [sample for sample in samples if sample.accepted and _events_in(sample) >= _LEAST_EVENTS]
    slow = [sample for sample in streams if (sample.reply.timing.first_token or 0) >= _NOTICEABLE_WAIT]
    flowing = [sample for sample in streams if _came_gradually(sample)]
    if flowing:
        return Verdict("pass", _arrival(flowing[0]), flowing[0])
    if slow:
        cure = "Turn off the proxy's buffering and compression for this path; in nginx, `proxy_buffering off`."
        return Verdict("fail", f"Something buffers the stream. {_arrival(slow[0])}", slow[0], cure)
    durations = [sample.reply.timing.total or 0 for sample in samples if sample.accepted]
    if not streams and max(durations, default=0) >= _NOTICEABLE_WAIT:
        return Verdict("skip", "No reply had enough events to tell.")
    return Verdict("pass", f"Every stream began within {_NOTICEABLE_WAIT} s, so none was held up.")


def _came_gradually(sample: Sample) -> bool:
    """Whether the events were spread over as much time as a model needs to write them."""
    return _spread(sample) > max(_events_in(sample) / _FASTEST_MODEL, _LEAST_SPREAD)


def _cut_while_thinking(sample: Sample) -> bool:
    return sample.reply.finish == "length" and not sample.reply.answer


def _events_in(sample: Sample) -> int:
    return sample.body.count(b"data:")


def _spread(sample: Sample) -> float:
    """Return the seconds from the first token to the end of the reply."""
    timing = sample.reply.timing
    return (timing.total or 0) - (timing.first_token or timing.total or 0)


def _arrival(sample: Sample) -> str:
    first = sample.reply.timing.first_token or 0
    return (
        f"The first of {_events_in(sample)} events came after {first:.2f} s, and the rest over {_spread(sample):.2f} s."
    )


def _effort_of(sample: Sample) -> str:
    request = sample.exchange.translation.request
    return str((request.intent if request else Intent()).effort)


def _reasoning_tokens(sample: Sample) -> int:
    reply = sample.reply
    return reply.usage.reasoning_tokens or estimate_tokens(reply.reasoning)


def _reasoning_count(sample: Sample) -> str:
    """Format the count of reasoning tokens, with `~` if it is estimated and `+` if the limit cut it short."""
    estimated = "~" if sample.reply.reasoning and not sample.reply.usage.reasoning_tokens else ""
    cut = "+" if _cut_while_thinking(sample) else ""
    return f"{estimated}{_reasoning_tokens(sample)}{cut}"
