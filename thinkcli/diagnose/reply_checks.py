"""Judge every reply of a live probe as a plain client would get it, before thinkcli's repairs.

These checks send nothing. Each has a function that lists the faults of one sample.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from thinkcli.core import wires
from thinkcli.core.model.messages import INLINE, ToolCall, only
from thinkcli.core.model.notices import CODES, SEPARATE_REASONING
from thinkcli.core.model.rules import Target
from thinkcli.core.reply import markers
from thinkcli.diagnose.calls import CALL_CODES, call_faults
from thinkcli.diagnose.model_names import is_same_model
from thinkcli.diagnose.probe_client import Sample
from thinkcli.diagnose.verdicts import Verdict, Verdicts, no_thoughts

_MARKER_CODES = ("tags-inline", "tags-split", "tag-unclosed", "tags-mirrored", "opener-missing", "closer-stray")
_FINISH_CODES = ("finish-missing", "no-finish", "empty-reply", "filtered")
_JUDGED_ELSEWHERE = (*_MARKER_CODES, *_FINISH_CODES, *CALL_CODES, "reasoning-after-off", "framing-nonstandard")
_REPAIR_CODES = tuple(
    code for code, facts in CODES.items() if facts.level in ("repair", "hazard") and code not in _JUDGED_ELSEWHERE
)
_NOTE_CODES = tuple(code for code, facts in CODES.items() if facts.level == "note")

_CALL_CURE = "Use the tool-call parser and chat template made for this model, or report it to the provider."
_SHORTEST_REPEAT = 20  # characters; a shorter thought may be in the answer by chance
_MOST_FAULTS_SHOWN = 4


class _Fault(NamedTuple):
    """Something that is wrong with one reply."""

    evidence: str
    cure: str


class ReplyChecks:
    """Gives the verdicts that rest on all of a probe's replies together."""

    def __init__(self, samples: Sequence[Sample], target: Target) -> None:
        self._target = target
        self._received = samples
        self._samples = [sample.without_quirks() for sample in samples]

    def run(self) -> Verdicts:
        """Yield each verdict. One that finds no fault passes only if some reply could have shown that fault."""
        replies = [sample.reply for sample in self._samples]
        unless_reasoned = None if any(sample.thoughts for sample in self._samples) else no_thoughts()
        unless_called = None
        if not any(reply.tool_calls and reply.finish != "length" for reply in replies):
            unless_called = Verdict("skip", "No whole call came.")
        unless_named = None if any(reply.model for reply in replies) else Verdict("skip", "No reply names its model.")

        valid = unless_called or Verdict("pass", "Every call fits the tool that was offered.")
        yield "calls", self._judge(_call_faults, valid, CALL_CODES)
        no_markers = unless_reasoned or Verdict("pass", "No answer held a marker.")
        yield "markers", self._judge(self._marker_faults, no_markers, _MARKER_CODES)
        apart = Verdict("pass", "No reasoning came in an unexpected field, or again in the answer.")
        yield "reasoning", self._judge(self._reasoning_faults, apart)
        whole = Verdict("pass", "No reply needed any other repair.")
        yield "repairs", self._judge(self._repair_faults, whole, (*_REPAIR_CODES, *_NOTE_CODES))
        finished = Verdict("pass", "Every reply said why it ended, and none was empty.")
        yield "finish", self._judge(_finish_faults, finished, _FINISH_CODES)
        names = " and ".join(dict.fromkeys(reply.model for reply in replies if reply.model))
        yield "model", self._judge(self._model_faults, unless_named or Verdict("pass", f"The replies name {names}."))

    def _judge(
        self, faults_in: Callable[[Sample], Iterator[_Fault]], otherwise: Verdict, codes: Sequence[str] = ()
    ) -> Verdict:
        """Fail with the faults of all samples, or else give `otherwise`. Known quirks among `codes` are added."""
        first_seen: dict[_Fault, Sample] = {}
        for sample in self._samples:
            for fault in faults_in(sample):
                first_seen.setdefault(fault, sample)
        known = self._known(codes)
        if not first_seen:
            return otherwise._replace(evidence=known, known=True) if known else otherwise

        shown = list(first_seen.items())[:_MOST_FAULTS_SHOWN]
        sentences = [f"Reply {sample.number}: {fault.evidence}" for fault, sample in shown]
        first_fault, first_sample = shown[0]
        return Verdict("fail", " ".join([*sentences, known]).strip(), first_sample, first_fault.cure)

    def _known(self, codes: Sequence[str]) -> str:
        """Describe the notices among `codes` that the catalog expects of this provider."""
        sentences = {}
        for sample in self._received:
            for notice in sample.reply.all_notices:
                if notice.code in codes and notice.code in self._target.rules.replies.quirks:
                    sentences[notice.code] = f"Known of {self._target.provider}: {notice.message} [{notice.code}]"
        return " ".join(sentences.values())

    def _marker_faults(self, sample: Sample) -> Iterator[_Fault]:
        in_answer = markers.pairs_in(sample.reply.answer) - set(markers.WRAPPERS)
        if in_answer or sample.reply.found(*_MARKER_CODES):
            evidence = "Reasoning markers came in the answer's own field. thinkcli splits them; most clients do not."
            yield _Fault(evidence, self._target.rules.cures.separate or SEPARATE_REASONING)

    def _reasoning_faults(self, sample: Sample) -> Iterator[_Fault]:
        reply = sample.reply
        expected = self._target.rules.replies.reasoning_in
        fields = [source for source in reply.sources if source != INLINE]
        if reply.wire == "openai-chat" and expected and fields and set(fields).isdisjoint(expected):
            evidence = f"The reasoning came in {' and '.join(fields)}, but clients read {' or '.join(expected)}."
            yield _Fault(evidence, "Go round the gateway that renames it, or set replies.reasoning_in in the settings.")

        thought = " ".join(reply.reasoning.split())
        if len(thought) >= _SHORTEST_REPEAT and thought in " ".join(reply.answer.split()):
            yield _Fault("The answer repeats the whole of the reasoning.", CODES["answer-mirrored"].cure)

    def _repair_faults(self, sample: Sample) -> Iterator[_Fault]:
        yield from _noticed(sample, _REPAIR_CODES)
        if self._target.rules.replies.reasoning_in:  # the catalog describes these replies, so any other trait is news
            yield from _noticed(sample, _NOTE_CODES)

    def _model_faults(self, sample: Sample) -> Iterator[_Fault]:
        named = sample.reply.model
        if named and not is_same_model(self._target, named):
            cure = "Check the gateway's routes and fallbacks. If it is the same model, add it to replies.models."
            yield _Fault(f"It names the model {named[:200]!r}, but {self._target.model} was asked.", cure)


def _noticed(sample: Sample, codes: Sequence[str]) -> Iterator[_Fault]:
    for notice in sample.reply.all_notices:
        if notice.code in codes:
            effect = CODES[notice.code].effect
            yield _Fault(f"{notice.message} [{notice.code}] For a plain client: {effect}", notice.cure)


def _finish_faults(sample: Sample) -> Iterator[_Fault]:
    yield from _noticed(sample, _FINISH_CODES)
    wire = wires.find(sample.reply.wire)
    standard = wire.standard_finishes if wire else ()
    word = sample.reply.raw_finish
    if standard and word and word not in standard:
        evidence = f"Its finish reason is {word[:80]!r}, but clients know only {', '.join(standard)}."
        yield _Fault(evidence, "Have the server or the gateway send one of the wire's own finish reasons.")

    usage = sample.reply.usage
    limit = sample.exchange.translation.split.max_tokens
    if sample.reply.finish != "length" or not (limit and usage.output_tokens):
        return
    most_written = usage.output_tokens + (usage.reasoning_tokens or 0)  # some providers count the two apart
    if most_written < limit / 2:
        evidence = "It claims to have reached the token limit, but used less than half of it."
        yield _Fault(evidence, "Look for a lower limit in the gateway, or a context window that is too small.")


def _call_faults(sample: Sample) -> Iterator[_Fault]:
    request = sample.exchange.translation.request
    if request is None or sample.reply.finish == "length":  # the probe's own limit may have cut the call
        return
    for evidence in call_faults(sample.reply, request, sample.exchange):
        yield _Fault(evidence, _CALL_CURE)

    earlier = {call.id for message in request.messages for call in only(ToolCall, message.parts)}
    for call in sample.reply.tool_calls:
        # Where a wire has no ids, thinkcli numbers the calls of each reply, so only an id in the body counts.
        if call.id in earlier and call.id.encode(errors="replace") in sample.body:
            evidence = f"The id {call.id[:80]!r} is that of an earlier call in the conversation."
            yield _Fault(evidence, "Have the server or the gateway give each call a new id.")
