"""The live checks of the thinking switch and the effort levels."""

from thinkcli.core.model.intent import Intent
from thinkcli.diagnose import verdicts
from thinkcli.diagnose.probe_client import ProbeClient, Question, Sample
from thinkcli.diagnose.tool_checks import PLAIN_TOOL_QUESTION, TOOLS
from thinkcli.diagnose.verdicts import CORRECT_THE_RULE, DIFFERS, Verdict, Verdicts, no_thoughts, not_accepted


class SwitchChecks:
    """Checks that a model starts, stops and scales its thinking as its rules say."""

    def __init__(self, client: ProbeClient, learning: bool) -> None:
        self._client = client
        self._ask = client.ask
        self._rules = client.target.rules
        self._learning = learning

    def check_default(self, default: Sample, on: Sample) -> Verdict:
        """Check that a request with no switch thinks, or does not, as the rules expect."""
        expected = self._rules.thinking.default
        if default.thoughts:
            seen = f"With no switch, it thinks: {default.thoughts}."
            if expected in ("off", "never"):
                return Verdict("fail", f"{seen} {DIFFERS}, which says {expected}.", default, CORRECT_THE_RULE)
            return Verdict("pass", seen, default)
        if not self._client.answered_outright(default):
            return no_thoughts(default)
        if expected == "on":
            evidence = f"With no switch, no reasoning came. {DIFFERS}, unless the model chose not to think."
            return Verdict("unsure", evidence, default)
        if on.thoughts or expected == "never":
            return Verdict("pass", "With no switch, it does not think.", default)
        return no_thoughts(default)

    def check_on(self, on: Sample) -> Verdict:
        """Check that reasoning comes when thinking is turned on."""
        if on.thoughts and on.accepted:
            return Verdict("pass", f"Came with {on.thoughts}.", on)
        if not self._rules.reasons:
            return Verdict("skip", "The catalog says that this model does not reason.")
        return not_accepted(on) or no_thoughts(on)

    def check_off(self, on: Sample) -> Verdicts:
        """Check that "off" stops the reasoning: plainly, beside a tool, and unstreamed. `on` had thinking on."""
        if not (self._rules.can_stop and self._rules.reasons):
            yield "off", self._without_off_switch(on)
            return
        off = Question(Intent("off"))
        yield "off", self._judge_off(self._ask("off", off), on)
        beside_a_tool = off._replace(messages=[PLAIN_TOOL_QUESTION], tools=TOOLS)
        yield "off-tools", self._judge_off(self._ask("off (beside a tool)", beside_a_tool), on)
        yield "off-whole", self._judge_off(self._ask("off (not streamed)", off._replace(stream=False)), on)

    def _judge_off(self, off: Sample, on: Sample) -> Verdict:
        if off.thoughts:
            evidence = f"The switch was ignored: the reply had {off.thoughts}. {DIFFERS}."
            return Verdict("fail", evidence, off, f"Go round any gateway that strips it. Otherwise: {CORRECT_THE_RULE}")
        if off.unseen_tokens:
            evidence = f"No reasoning showed, but {off.unseen_tokens} output tokens are not in the answer."
            return Verdict("unsure", evidence, off)
        if not self._client.answered_outright(off):
            why = "was cut off, so it may be all reasoning" if off.reply.finish == "length" else "was empty"
            return not_accepted(off) or Verdict("unsure", f"The reply {why}.", off)
        if not on.thoughts:
            return Verdict("unsure", "No reasoning came, but none came with thinking on either.", off)
        return Verdict("pass", f"No reasoning text or tokens; with thinking on there was {on.thoughts}.", off)

    def _without_off_switch(self, on: Sample) -> Verdict:
        """Give the verdict on "off" for rules that have no way to turn thinking off."""
        if not self._learning:
            return Verdict("skip", "The catalog says that this model has no switch to turn thinking off.")
        if not on.thoughts:
            return no_thoughts(on)
        cure = "Use a model that can stop, or go round a gateway that strips the switch."
        return Verdict("fail", "No switch in the catalog turns thinking off.", None, cure)

    def check_efforts(self) -> Verdicts:
        """Check that each effort level is accepted, and that the levels differ in effect."""
        levels = self._rules.effort.offered
        samples = []
        for level in levels:
            # A few tokens show acceptance. The effect needs complete replies at the lowest and highest levels.
            is_compared = len(levels) > 1 and level in (levels[0], levels[-1])
            sample = self._ask(f"effort-{level}", Question(Intent(effort=level), brief=not is_compared))
            samples.append(sample)
            accepted = Verdict("pass", f"Accepted; {sample.thoughts or 'no reasoning'}.", sample)
            yield f"effort-{level}", not_accepted(sample) or accepted
        if len(levels) > 1:
            yield "efforts-effective", self._check_effect(samples)

    def _check_effect(self, samples: list[Sample]) -> Verdict:
        """Check that the highest level thinks longer than the lowest.

        Replies vary in length by chance, so both levels are asked twice, and the effect must show in all four pairs.
        """
        low, high = samples[0], samples[-1]
        verdict = verdicts.efforts_take_effect(low, high, samples)
        if verdict.result != "pass":
            return verdict

        levels = self._rules.effort.offered
        low_again = self._ask(f"effort-{levels[0]} (again)", Question(Intent(effort=levels[0])))
        high_again = self._ask(f"effort-{levels[-1]} (again)", Question(Intent(effort=levels[-1])))
        for lower, higher in ((low, high_again), (low_again, high), (low_again, high_again)):
            verdict = verdicts.efforts_take_effect(lower, higher, [*samples, low_again, high_again])
            if verdict.result != "pass":
                break
        return verdict
