"""The live checks of tool calls, and of sending reasoning back in a later request."""

from msgspec.structs import replace

from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Reasoning, Text, only, text_message
from thinkcli.core.model.rules import HistoryRules, Target
from thinkcli.diagnose import tool_checks, verdicts
from thinkcli.diagnose.probe_client import QUESTION, ProbeClient, Question, Sample
from thinkcli.diagnose.tool_checks import PLAIN_TOOL_QUESTION, TOOL_QUESTION, TOOLS
from thinkcli.diagnose.verdicts import DIFFERS, Verdict, Verdicts, no_thoughts, not_accepted

_NOTHING_GOES_BACK = Verdict("skip", "No reasoning of this kind goes back to this provider.")
_NO_CALL_TO_FOLLOW = Verdict("skip", "There was no tool call to follow.")
_FOLLOWUP_FIRST = Verdict("skip", "The follow-up has to work first.")
_DEMAND_CURE = "Set history.send, history.pad and history.required for this model in your settings."


class HistoryChecks:
    """Runs a short tool loop, and gives a verdict on each of these checks.

    - tool: the model calls a tool.
    - followup: the request with the tool's result is accepted.
    - answer: the reply to that request is an answer.
    - tool-whole: the same loop works without streaming.
    - send-back: the provider demands earlier reasoning only if its rules say so.
    - history: reasoning that is sent back reaches the model.
    """

    def __init__(self, client: ProbeClient, learning: bool) -> None:
        self._client = client
        self._ask = client.ask
        self._rules = client.target.rules
        self._learning = learning
        self.demands_reasoning = False
        """The provider has refused a follow-up that lacked its reasoning."""

    def run(self, intent: Intent, plain: Sample) -> Verdicts:
        """Yield the verdicts. If the tool loop gives no reasoning, "history" continues from the sample `plain`."""
        question, called = self._ask_for_a_call(intent)
        no_call = tool_checks.without_a_call(called)
        if no_call:
            yield "tool", no_call
            for name in ("followup", "answer", "tool-whole", "send-back"):
                yield name, _NO_CALL_TO_FOLLOW
            yield "history", self._plain_history(plain)
            return
        condition = ", though only with thinking off" if question.intent.mode == "off" else ""
        yield "tool", Verdict("pass", f"The model called {called.reply.tool_calls[0].name}{condition}.", called)

        question = tool_checks.with_results(question, called)
        followup = self._ask("followup", question)
        if not followup.accepted:
            yield from self._refused_followup(question, followup)
            return
        yield "followup", Verdict("pass", "The turn after the tool call was accepted.", followup)
        yield "answer", tool_checks.check_answer(called, followup)
        yield "tool-whole", tool_checks.check_whole_loop(self._client, question, called, followup)
        if only(Reasoning, called.reply.parts) and called.thoughts:
            yield from self._send_back(question, called, followup)
        else:
            yield "send-back", Verdict("unsure", "The model did not think before its call.", called)
            yield "history", self._plain_history(plain)

    def _ask_for_a_call(self, intent: Intent) -> tuple[Question, Sample]:
        """Ask a question that needs the tool, and return the question and sample to go on from."""
        question = Question(intent, [TOOL_QUESTION], TOOLS)
        sample = self._ask("tool", question)
        only_thought = sample.accepted and sample.thoughts and not sample.reply.tool_calls
        if only_thought and self._rules.can_stop:
            # Small models think until the limit, and only call a tool when they do not think.
            without_thinking = Question(Intent("off"), [PLAIN_TOOL_QUESTION], TOOLS, temperature=0)
            again = self._ask("tool (thinking off)", without_thinking)
            if again.accepted:
                return without_thinking, again
        return question, sample

    def _refused_followup(self, question: Question, refused: Sample) -> Verdicts:
        """Find out whether a follow-up that was not accepted would be with all its reasoning sent back."""
        sends_all = self._with_history(HistoryRules(send=("as-received",), unsigned=True))
        if refused.refused and self._ask("followup (all reasoning)", question._replace(target=sends_all)).accepted:
            self.demands_reasoning = True
            evidence = f"The provider demands reasoning back as it came. {DIFFERS}. {refused.problem}"
            yield "followup", Verdict("skip", "Refused for the reason under send-back.")
            yield "send-back", Verdict("fail", evidence, refused, _DEMAND_CURE)
        else:
            yield "followup", not_accepted(refused) or no_thoughts()
            yield "send-back", _FOLLOWUP_FIRST
        for name in ("answer", "tool-whole", "history"):
            yield name, _FOLLOWUP_FIRST

    def _send_back(self, question: Question, called: Sample, followup: Sample) -> Verdicts:
        """Send an accepted follow-up again without its reasoning, and compare the two."""
        without = self._ask_without_reasoning(question, followup)
        if without is None:
            yield "send-back", Verdict("pass", "Accepted with no reasoning, as the catalog says.", followup)
            yield "history", _NOTHING_GOES_BACK
            return
        yield "send-back", self._judge_demand(without)
        if without.refused:  # then shorter reasoning has to serve for the comparison
            short = Reasoning("Ok.", next(iter(called.reply.sources), ""))
            without = self._ask("history (shorter reasoning)", _with_reasoning(question, short))
        yield "history", verdicts.history_reaches_model(called, followup, without, "fail")

    def _judge_demand(self, without: Sample) -> Verdict:
        """Give the verdict on "send-back" from a follow-up that was sent without its reasoning."""
        if without.accepted:
            return Verdict("pass", "The follow-up is also accepted without its reasoning.", without)
        if without.failed:
            return Verdict("unsure", without.problem, without)
        self.demands_reasoning = True
        seen = f"The provider demands reasoning back after a tool call. Without it, {without.problem}"
        if self._rules.history.required or self._learning:
            return Verdict("pass", seen, without)
        return Verdict("fail", f"{seen} ({DIFFERS}.)", without, _DEMAND_CURE)

    def _plain_history(self, first: Sample) -> Verdict:
        """Check "history" outside a tool loop, by asking a second question after `first`."""
        if not first.reply.sources:
            return no_thoughts(first)
        earlier = first.message
        if not (first.reply.reasoning and first.reply.answer):  # the reply was cut off, so make up a complete one
            thought = Reasoning("17 times 23 is 391, which is less than 400.", first.reply.sources[0])
            earlier = replace(earlier, parts=(thought, Text("400 is larger.")))
        question = Question(Intent("on"), [QUESTION, earlier, text_message("user", "By how much?")], brief=True)
        second = self._ask("history", question)
        rejection = not_accepted(second)
        if rejection:
            return rejection
        without = self._ask_without_reasoning(question, second)
        if without is None:
            return _NOTHING_GOES_BACK
        # Outside a tool loop, many providers drop old reasoning by design.
        return verdicts.history_reaches_model(first, second, without, "unsure")

    def _ask_without_reasoning(self, question: Question, full: Sample) -> Sample | None:
        """Ask `question` with its reasoning removed. Return None if the rules sent none in `full` either."""
        unpadded = self._with_history(replace(self._rules.history, pad=False))
        bare = _with_reasoning(question)._replace(target=unpadded)
        if self._client.translate(bare).body == full.exchange.translation.body:
            return None
        return self._ask("history (no reasoning)", bare)

    def _with_history(self, history: HistoryRules) -> Target:
        """Return the probe's target with other rules for sending reasoning back."""
        return replace(self._client.target, rules=replace(self._rules, history=history))


def _with_reasoning(question: Question, *reasoning: Reasoning) -> Question:
    """Return the question with each assistant message's reasoning replaced by `reasoning`, which may be nothing."""

    def changed(message: Message) -> Message:
        if message.role != "assistant":
            return message
        others = [part for part in message.parts if not isinstance(part, Reasoning)]
        return replace(message, parts=(*reasoning, *others))

    return question._replace(messages=[changed(message) for message in question.messages])
