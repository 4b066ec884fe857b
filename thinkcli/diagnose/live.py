"""Find out what a live provider really does: the questions of a probe, in order."""

from collections.abc import Iterator

from msgspec.structs import replace

from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Reasoning, Text, only, result_message, text_message
from thinkcli.core.model.request import Tool
from thinkcli.core.model.rules import HistoryRules, Target
from thinkcli.diagnose import verdicts
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.probe_client import QUESTION, SPARE_REQUESTS, ProbeClient, Question, Sample
from thinkcli.diagnose.verdicts import DIFFERS, MEND_THE_RULE, Verdict, no_thoughts, not_accepted

COLUMNS = {
    "switch": ("default", "on", "off"),
    "efforts": tuple(f"effort-{level}" for level in ("minimal", "low", "medium", "high", "xhigh", "max")),
    "effect": ("efforts-effective",),
    "tools": ("tool", "followup"),
    "history": ("send-back", "history"),
    "split": ("whole", "markers"),
    "stream": ("framing", "buffering", "errors"),
}
"""The names of the checks, by the column that sums them up."""

_ON = Intent("on")
_CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
_TOOLS = (Tool("get_weather", "The weather in a city right now.", _CITY),)
_TOOL_QUESTION = text_message("user", "Do I need a coat in Oslo right now? Think briefly, then call get_weather.")
_PLAIN_TOOL_QUESTION = text_message("user", "What is the weather in Oslo right now? Use get_weather.")
_FIXED_REQUESTS = 13
_CHECKS = (
    "default",
    "on",
    "off",
    "whole",
    "tool",
    "followup",
    "send-back",
    "history",
    "markers",
    "framing",
    "buffering",
)
_NOTHING_GOES_BACK = Verdict("skip", "No reasoning of this kind goes back to this provider.")
_FOLLOWUP_FIRST = Verdict("skip", "The follow-up has to work first.")
_DEMAND_CURE = "Set history.send, history.pad and history.required for this model in your settings."

Verdicts = Iterator[tuple[str, Verdict]]


def most_requests(target: Target) -> int:
    return _FIXED_REQUESTS + SPARE_REQUESTS + len(target.rules.effort.offered)


class LiveProbe:
    def __init__(self, client: ProbeClient, learning: bool = False) -> None:
        self._client = client
        self._ask = client.ask
        self._rules = client.target.rules
        self._learning = learning
        self.demands_reasoning = False

    def run(self) -> list[Check]:
        return [self._check(name, verdict) for name, verdict in self._verdicts()]

    def _check(self, name: str, verdict: Verdict) -> Check:
        target = self._client.target
        check = Check(name, target.model, verdict.result, verdict.detail, target.provider)
        if verdict.sample is None:
            return check
        return replace(check, timing=verdict.sample.reply.timing, usage=verdict.sample.reply.usage)

    def _verdicts(self) -> Verdicts:
        first = len(self._client.samples)
        default = self._ask("default", Question())
        if not default.accepted:
            yield from self._nothing_works(default)
            return

        brief = self._client.separates_reasoning  # then a few tokens tell all
        on = self._ask("on", Question(_ON, brief=brief))
        yield "default", self._default(default, on)
        yield "on", self._on(on)
        yield "off", self._off(on if on.accepted else default, brief)
        yield from self._efforts()

        intent, thinking = (_ON, on) if on.accepted else (Intent(), default)
        yield "whole", self._whole(Question(intent, brief=brief, stream=False), thinking)
        yield from self._tools(intent, default if brief else thinking)
        samples = self._client.samples[first:]
        yield "markers", verdicts.no_markers(samples, self._rules)
        yield "framing", verdicts.standard_framing(samples)
        yield "buffering", verdicts.not_buffered(samples)

        no_such_model = replace(self._client.target, model="no-such-model")
        self._ask("error (an unknown model, on purpose)", Question(brief=True, target=no_such_model))
        yield "errors", verdicts.errors_have_status(self._client.samples[first:])

    def _nothing_works(self, default: Sample) -> Verdicts:
        """This fails even on a 429 or a 500: a gate must not be green for a provider that answers nothing."""
        blamed = "errors" if default.reply.found("error-in-200") else "default"
        yield blamed, Verdict("fail", f"A plain request failed. {default.problem}", default, verdicts.cure_for(default))
        for name in _CHECKS:
            if name != blamed:
                yield name, Verdict("skip", "A plain request has to work first.")

    # The switch

    def _default(self, default: Sample, on: Sample) -> Verdict:
        expected = self._rules.thinking.default
        if default.thoughts:
            seen = f"With no switch, it thinks: {default.thoughts}."
            if expected in ("off", "never"):
                return Verdict("fail", f"{seen} {DIFFERS}, which says {expected}.", default, MEND_THE_RULE)
            return Verdict("pass", seen, default)
        if not self._client.answered_outright(default):
            return no_thoughts(default)
        if expected == "on":
            evidence = f"With no switch, no reasoning came. {DIFFERS}, unless the model chose not to think."
            return Verdict("unsure", evidence, default)
        if on.thoughts or expected == "never":
            return Verdict("pass", "With no switch, it does not think.", default)
        return no_thoughts(default)

    def _on(self, on: Sample) -> Verdict:
        if on.thoughts and on.accepted:
            return Verdict("pass", f"Came with {on.thoughts}.", on)
        if not self._rules.reasons:
            return Verdict("skip", "The catalog says that this model does not reason.")
        return not_accepted(on) or no_thoughts(on)

    def _off(self, on: Sample, brief: bool) -> Verdict:
        if not (self._rules.can_stop and self._rules.reasons):
            if not self._learning:
                return Verdict("skip", "The catalog says that this model has no switch to turn thinking off.")
            if not on.thoughts:
                return no_thoughts(on)
            cure = "Use a model that can stop, or go round a gateway that strips the switch."
            return Verdict("fail", "No spelling in the catalog turns thinking off.", None, cure)

        off = self._ask("off", Question(Intent("off"), brief=brief))
        if off.thoughts:
            evidence = f"The switch was ignored: the reply had {off.thoughts}. {DIFFERS}."
            return Verdict("fail", evidence, off, f"Go round any gateway that strips it. Otherwise: {MEND_THE_RULE}")
        if off.unseen_tokens:
            return Verdict(
                "unsure", f"No reasoning showed, but {off.unseen_tokens} output tokens are not in the answer.", off
            )
        if not self._client.answered_outright(off):
            why = "was cut off, so it may be all reasoning" if off.reply.finish == "length" else "was empty"
            return not_accepted(off) or Verdict("unsure", f"The reply {why}.", off)
        if not on.thoughts:
            return Verdict("unsure", "No reasoning came, but none came with thinking on either.", off)
        return Verdict("pass", f"No reasoning text or tokens; with thinking on there was {on.thoughts}.", off)

    def _efforts(self) -> Verdicts:
        """Acceptance needs only a few tokens. The effect needs whole replies, at the lowest and the highest level."""
        levels = self._rules.effort.offered
        samples = []
        for level in levels:
            whole = len(levels) > 1 and level in (levels[0], levels[-1])
            sample = self._ask(f"effort-{level}", Question(Intent(effort=level), brief=not whole))
            samples.append(sample)
            accepted = Verdict("pass", f"Accepted; {sample.thoughts or 'no reasoning'}.", sample)
            yield f"effort-{level}", not_accepted(sample) or accepted
        if len(levels) > 1:
            yield "efforts-effective", self._effect(samples)

    def _effect(self, samples: list[Sample]) -> Verdict:
        """Replies vary in length by chance, so an effect has to show in every pairing of two replies a level."""
        first = verdicts.efforts_take_effect(samples[0], samples[-1], samples)
        if first.result != "pass":
            return first
        levels = self._rules.effort.offered
        low, high = (self._ask(f"effort-{it} (again)", Question(Intent(effort=it))) for it in (levels[0], levels[-1]))
        for lower, higher in ((samples[0], high), (low, samples[-1]), (low, high)):
            verdict = verdicts.efforts_take_effect(lower, higher, [*samples, low, high])
            if verdict.result != "pass":
                break
        return verdict

    def _whole(self, question: Question, streamed: Sample) -> Verdict:
        whole = self._ask("whole", question)
        seen = f"Streamed: {streamed.thoughts or 'no reasoning'}. Whole: {whole.thoughts or 'no reasoning'}."
        if not (whole.thoughts and streamed.thoughts):
            return not_accepted(whole) or Verdict("unsure", seen, whole)
        ours = set(streamed.reply.sources)
        theirs = set(whole.reply.sources)
        same_place = ours == theirs or ours & theirs
        return Verdict("pass" if same_place else "fail", seen, whole, "Read both places, or use `thinkcli serve`.")

    # Tools and history

    def _tools(self, intent: Intent, plain: Sample) -> Verdicts:
        prompt = _TOOL_QUESTION
        called = self._ask("tool", Question(intent, [prompt], _TOOLS))
        if called.accepted and not called.reply.tool_calls and self._rules.can_stop and called.thoughts:
            # Small models think until the limit, and only call a tool when they do not think.
            plainly = Question(Intent("off"), [_PLAIN_TOOL_QUESTION], _TOOLS, temperature=0)
            again = self._ask("tool (thinking off)", plainly)
            if again.accepted:
                intent, prompt, called = plainly.intent, _PLAIN_TOOL_QUESTION, again
        calls = called.reply.tool_calls if called.accepted else []
        if not calls:
            unused = Verdict("unsure", "The tool was accepted, but the model did not call it.", called)
            yield "tool", not_accepted(called) or unused
            yield "followup", Verdict("skip", "There was no tool call to follow.")
            yield "send-back", Verdict("skip", "There was no tool call to follow.")
            yield "history", self._plain_history(plain)
            return
        yield "tool", self._called(called, intent)

        messages = [prompt, called.message, *(result_message(call, "Snow, -4 C.") for call in calls)]
        question = Question(intent, messages, _TOOLS)
        followup = self._ask("followup", question)
        if not followup.accepted:
            yield from self._refused_followup(question, followup)
            return
        yield "followup", Verdict("pass", "The turn after the tool call was accepted.", followup)
        if only(Reasoning, called.reply.parts) and called.thoughts:
            yield from self._send_back(question, called, followup)
        else:
            yield "send-back", Verdict("unsure", "The model did not think before its call.", called)
            yield "history", self._plain_history(plain)

    def _called(self, called: Sample, intent: Intent) -> Verdict:
        evidence = f"The model called {called.reply.tool_calls[0].name}"
        evidence += ", though only with thinking off." if intent.mode == "off" else "."
        for notice in called.reply.all_notices:
            if notice.code == "tool-call-recovered":
                return Verdict("fail", f"{evidence} It came as text, which most clients miss.", called, notice.cure)
        return Verdict("pass", evidence, called)

    def _refused_followup(self, question: Question, refused: Sample) -> Verdicts:
        generous = self._with_history(HistoryRules(send=("as-received",), unsigned=True))
        if refused.refused and self._ask("followup (all reasoning)", question._replace(target=generous)).accepted:
            self.demands_reasoning = True
            evidence = f"The provider demands reasoning back as it came. {DIFFERS}. {refused.problem}"
            yield "followup", Verdict("skip", "Refused for the reason under send-back.")
            yield "send-back", Verdict("fail", evidence, refused, _DEMAND_CURE)
        else:
            yield "followup", not_accepted(refused) or no_thoughts()
            yield "send-back", _FOLLOWUP_FIRST
        yield "history", _FOLLOWUP_FIRST

    def _send_back(self, question: Question, called: Sample, followup: Sample) -> Verdicts:
        without = self._ask_without_reasoning(question, followup)
        if without is None:
            yield "send-back", Verdict("pass", "Accepted with no reasoning, as the catalog says.", followup)
            yield "history", _NOTHING_GOES_BACK
            return
        yield "send-back", self._demand(without)
        if without.refused:
            short = Reasoning("Ok.", next(iter(called.reply.sources), ""))
            without = self._ask("history (shorter reasoning)", _with_reasoning(question, short))
        yield "history", verdicts.history_reaches_model(called, followup, without, "fail")

    def _demand(self, without: Sample) -> Verdict:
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
        if not first.reply.sources:
            return no_thoughts(first)
        earlier = first.message
        if not (first.reply.reasoning and first.reply.answer):  # it ended inside its thoughts
            thought = Reasoning("17 times 23 is 391, which is less than 400.", first.reply.sources[0])
            earlier = replace(earlier, parts=(thought, Text("400 is larger.")))
        question = Question(_ON, [QUESTION, earlier, text_message("user", "By how much?")], brief=True)
        second = self._ask("history", question)
        without = self._ask_without_reasoning(question, second) if second.accepted else None
        if without is None:
            return not_accepted(second) or _NOTHING_GOES_BACK
        # Outside a tool loop, many providers drop old reasoning by design.
        return verdicts.history_reaches_model(first, second, without, "unsure")

    def _ask_without_reasoning(self, question: Question, full: Sample) -> Sample | None:
        """None if the request would be the same, because the catalog sends no reasoning."""
        unpadded = self._with_history(replace(self._rules.history, pad=False))
        bare = _with_reasoning(question)._replace(target=unpadded)
        if self._client.translate(bare).body == full.exchange.translation.body:
            return None
        return self._ask("history (no reasoning)", bare)

    def _with_history(self, history: HistoryRules) -> Target:
        return replace(self._client.target, rules=replace(self._rules, history=history))


def _with_reasoning(question: Question, *reasoning: Reasoning) -> Question:
    """The question, with `reasoning` in the place of each reply's own."""

    def changed(message: Message) -> Message:
        others = [part for part in message.parts if not isinstance(part, Reasoning)]
        return replace(message, parts=(*reasoning, *others)) if message.role == "assistant" else message

    return question._replace(messages=[changed(message) for message in question.messages])
