"""Find out what a live provider really does, by running the checks of a probe in order.

The checks that send requests of their own are in `switch_checks`, `tool_checks` and `history_checks`. Those that only
judge the samples already taken are in `reply_checks` and `verdicts`.
"""

from msgspec.structs import replace

from thinkcli.core.model.intent import Intent
from thinkcli.core.model.rules import Target
from thinkcli.diagnose import verdicts
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.history_checks import HistoryChecks
from thinkcli.diagnose.probe_client import SPARE_REQUESTS, ProbeClient, Question, Sample
from thinkcli.diagnose.reply_checks import ReplyChecks
from thinkcli.diagnose.switch_checks import SwitchChecks
from thinkcli.diagnose.verdicts import Verdict, Verdicts, not_accepted

COLUMNS = {
    "switch": ("default", "on", "off", "off-tools", "off-whole"),
    "efforts": tuple(f"effort-{level}" for level in ("minimal", "low", "medium", "high", "xhigh", "max")),
    "effect": ("efforts-effective",),
    "tools": ("tool", "followup", "answer", "tool-whole", "calls"),
    "history": ("send-back", "history"),
    "split": ("whole", "markers", "reasoning"),
    "replies": ("repairs", "finish", "model"),
    "stream": ("framing", "buffering", "errors"),
}
"""The names of the checks, by the column that sums them up."""

_FIXED_REQUESTS = 16
"""The most requests that the checks send, apart from repeats of empty replies and one for each effort level."""

_NEED_A_PLAIN_REQUEST = (
    *("default", "on", "off"),
    *COLUMNS["tools"],
    *COLUMNS["history"],
    *COLUMNS["split"],
    *COLUMNS["replies"],
    *("framing", "buffering"),
)


def most_requests(target: Target) -> int:
    """Return an upper bound on the requests that a probe of `target` sends."""
    return _FIXED_REQUESTS + SPARE_REQUESTS + len(target.rules.effort.offered)


class LiveProbe:
    """Runs every live check against one model.

    `learning` means that the target's rules have just been learned from the server, and are not the catalog's.
    """

    def __init__(self, client: ProbeClient, learning: bool = False) -> None:
        self._client = client
        self._switch = SwitchChecks(client, learning)
        self._history = HistoryChecks(client, learning)

    def run(self) -> list[Check]:
        """Send the probe's requests, and return the result of each check."""
        return [self._check(name, verdict) for name, verdict in self._verdicts()]

    @property
    def demands_reasoning(self) -> bool:
        """Whether the run found that the provider needs reasoning sent back after a tool call."""
        return self._history.demands_reasoning

    def _check(self, name: str, verdict: Verdict) -> Check:
        target = self._client.target
        check = Check(name, target.model, verdict.result, verdict.detail, target.provider, known=verdict.known)
        if verdict.sample is None:
            return check
        return replace(check, timing=verdict.sample.reply.timing, usage=verdict.sample.reply.usage)

    def _verdicts(self) -> Verdicts:
        client = self._client
        first = len(client.samples)  # learning has taken samples of its own
        default = client.ask("default", Question())
        if not default.accepted:
            yield from _nothing_works(default)
            return

        brief = client.separates_reasoning  # then the first few tokens show whether the model reasons
        on = client.ask("on", Question(Intent("on"), brief=brief))
        # The later checks want reasoning. If the switch was not accepted, they go without it.
        intent = Intent("on") if on.accepted else Intent()
        thinking = on if on.accepted else default

        yield "default", self._switch.check_default(default, on)
        yield "on", self._switch.check_on(on)
        yield from self._switch.check_off(thinking)
        yield from self._switch.check_efforts()
        yield "whole", self._check_whole(Question(intent, stream=False), thinking)
        complete = default if brief else thinking
        yield from self._history.run(intent, complete)

        samples = client.samples[first:]
        yield from ReplyChecks(samples, client.target).run()
        yield "framing", verdicts.standard_framing(samples)
        yield "buffering", verdicts.not_buffered(samples)

        no_such_model = replace(client.target, model="no-such-model")
        client.ask("error (an unknown model, on purpose)", Question(brief=True, target=no_such_model))
        yield "errors", verdicts.errors_have_status(client.samples[first:])

    def _check_whole(self, question: Question, streamed: Sample) -> Verdict:
        """Check that a response that is not streamed has its reasoning in the same place as a streamed one."""
        whole = self._client.ask("whole", question)
        seen = f"Streamed: {streamed.thoughts or 'no reasoning'}. Whole: {whole.thoughts or 'no reasoning'}."
        if not (whole.thoughts and streamed.thoughts):
            return not_accepted(whole) or Verdict("unsure", seen, whole)
        when_streamed = set(streamed.reply.sources)
        when_whole = set(whole.reply.sources)
        if when_streamed == when_whole or when_streamed & when_whole:
            return Verdict("pass", seen, whole)
        return Verdict("fail", seen, whole, "Read both places, or use `thinkcli serve`.")


def _nothing_works(default: Sample) -> Verdicts:
    """Fail one check and skip the rest, because a plain request was not accepted.

    Even a 429 or a 500 fails here, so that a CI job does not pass for a provider that answers nothing.
    """
    blamed = "errors" if default.reply.found("error-in-200") else "default"
    yield blamed, Verdict("fail", f"A plain request failed. {default.problem}", default, verdicts.cure_for(default))
    for name in _NEED_A_PLAIN_REQUEST:
        if name != blamed:
            yield name, Verdict("skip", "A plain request has to work first.")
