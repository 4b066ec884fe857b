"""Find out what a live host really does. Nothing passes for lack of evidence."""

from collections.abc import Iterator

from msgspec.structs import replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Reasoning, Text, ToolResult, only
from thinkcli.core.model.rules import HistoryRules, Target
from thinkcli.core.reply import markers
from thinkcli.diagnose.checks import Check, Result
from thinkcli.diagnose.probe_client import BRIEF, QUESTION, SPARE_REQUESTS, Asker, Exchange

Verdict = tuple[Result, str]

_ON = Intent("on")
_CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
_WEATHER = {"name": "get_weather", "description": "The weather in a city right now.", "parameters": _CITY}
_TOOLS: Json = {"tools": [{"type": "function", "function": _WEATHER}]}
_TOOL_QUESTION = Message("user", (Text("Do I need a coat in Oslo right now? Think, then call get_weather."),))
_FIXED_REQUESTS = 10
_DIFFERS = "This differs from the catalog"


def most_requests(target: Target) -> int:
    return _FIXED_REQUESTS + SPARE_REQUESTS + len(target.rules.effort.offered)


class LiveProbe:
    def __init__(self, asker: Asker, learning: bool = False) -> None:
        self._asker = asker
        self._ask = asker.ask
        self._rules = asker.target.rules
        self._learning = learning
        self._limit: Json = {}
        self.demands_reasoning = False

    def run(self) -> list[Check]:
        target = self._asker.target
        return [Check(name, target.model, *verdict, provider=target.provider) for name, verdict in self._verdicts()]

    def _verdicts(self) -> Iterator[tuple[str, Verdict]]:
        first = len(self._asker.exchanges)
        default = self._ask("default")
        if not default.accepted:
            blamed = "errors" if default.found("error-in-200") else "default"
            yield blamed, ("fail", f"A plain request failed. {default.problem}")
            for name in ("default", "on", "off", "whole", "tool", "followup", "send-back", "history", "markers"):
                if name != blamed:
                    yield name, ("skip", "A plain request has to work first.")
            return
        # Once reasoning is known to show from the first token, a few tokens tell all.
        self._limit = BRIEF if default.reply.sources and not default.found("opener-missing") else {}
        on = self._ask("on", _ON, fields=self._limit)
        yield "default", self._default(default, on)
        yield "on", _failure(on) or (("pass", f"Came with {on.thoughts}.") if on.thoughts else _NO_THOUGHTS)
        yield "off", self._off(on if on.accepted else default)
        for level in self._rules.effort.offered:
            asked = self._ask(f"effort-{level}", Intent(effort=level), fields=BRIEF)
            yield f"effort-{level}", _failure(asked) or ("pass", f"Accepted; {asked.thoughts or 'no reasoning'}.")
        intent, thinking = (_ON, on) if on.accepted else (Intent(), default)
        yield "whole", self._whole(intent, thinking)
        yield from self._tools(intent, default if self._limit else thinking)
        yield "markers", _markers(self._asker.exchanges[first:])
        self._ask(
            "error (an unknown model, on purpose)",
            fields=BRIEF,
            target=replace(self._asker.target, model="no-such-model"),
        )
        yield "errors", _errors(self._asker.exchanges[first:])

    def _default(self, default: Exchange, on: Exchange) -> Verdict:
        expected = self._rules.thinking.default
        if default.thoughts:
            seen = f"With no switch, it thinks: {default.thoughts}."
            return ("fail", f"{seen} {_DIFFERS}, which says off.") if expected == "off" else ("pass", seen)
        if expected == "on":
            return "unsure", f"With no switch, no reasoning came. {_DIFFERS}, unless the model chose not to think."
        return ("pass", "With no switch, it does not think.") if on.thoughts else _NO_THOUGHTS

    def _off(self, on: Exchange) -> Verdict:
        if not self._rules.can_stop:
            if not self._learning:
                return "skip", "The catalog says that this model cannot stop thinking."
            return ("fail", "No spelling in the catalog turns thinking off.") if on.thoughts else _NO_THOUGHTS
        off = self._ask("off", Intent("off"), fields=self._limit)
        if off.thoughts:
            return "fail", f"The switch was ignored: the reply had {off.thoughts}. {_DIFFERS}."
        if unseen := off.unseen_tokens:
            return "unsure", f"No reasoning showed, but {unseen} output tokens are not in the answer."
        if off.reply.finish == "length" and on.found("opener-missing"):
            return "unsure", "The reply was cut off, and this host's reasoning only shows by its closer."
        if not off.answered_outright:
            return _failure(off) or ("unsure", "The reply was empty.")
        if not on.thoughts:
            return ("unsure", "No reasoning came, but none came with thinking on either.")
        return ("pass", f"No reasoning text or tokens; with thinking on there was {on.thoughts}.")

    def _whole(self, intent: Intent, streamed: Exchange) -> Verdict:
        whole = self._ask("whole", intent, fields=self._limit | {"stream": False})
        seen = f"Streamed: {streamed.thoughts or 'no reasoning'}. Whole: {whole.thoughts or 'no reasoning'}."
        if not (whole.thoughts and streamed.thoughts):
            return _failure(whole) or ("unsure", seen)
        ours, theirs = set(streamed.reply.sources), set(whole.reply.sources)
        return "pass" if ours == theirs or ours & theirs else "fail", seen

    def _tools(self, intent: Intent, plain: Exchange) -> Iterator[tuple[str, Verdict]]:
        called = self._ask("tool", intent, [_TOOL_QUESTION], fields=_TOOLS)
        calls = called.reply.tool_calls if called.accepted else []
        if not calls:
            yield "tool", _failure(called) or ("unsure", "The tool was accepted, but the model did not call it.")
            yield from ((name, ("skip", "There was no tool call to follow.")) for name in ("followup", "send-back"))
            yield "history", self._plain_history(intent, plain)
            return
        yield "tool", ("pass", f"The model called {calls[0].name}.")
        results = [Message("tool", (ToolResult(call.id, call.name, "Snow, -4 C."),)) for call in calls]
        messages = [_TOOL_QUESTION, called.message, *results]
        followup = self._ask("followup", intent, messages, fields=_TOOLS)
        if not followup.accepted:
            yield from self._refused_followup(intent, messages, followup)
            return
        yield "followup", ("pass", "The turn after the tool call was accepted.")
        if not only(Reasoning, called.reply.parts):
            yield "send-back", ("unsure", "The model did not think before its call.")
            yield "history", self._plain_history(intent, plain)
        elif without := self._ask_without_reasoning(intent, messages, _TOOLS, followup):
            yield "send-back", self._send_back(without)
            if without.refused:
                shortened = _with_reasoning(messages, Reasoning("Ok.", next(iter(called.reply.sources), "")))
                without = self._ask("history (shorter reasoning)", intent, shortened, fields=_TOOLS)
            yield "history", _history(called, followup, without, "fail")
        else:
            yield "send-back", ("pass", "Accepted with no reasoning, as the catalog says.")
            yield "history", _NOTHING_GOES_BACK

    def _refused_followup(
        self, intent: Intent, messages: list[Message], refused: Exchange
    ) -> Iterator[tuple[str, Verdict]]:
        generous = self._with_history(HistoryRules(send=("as-received",), unsigned=True))
        if (
            refused.refused
            and self._ask("followup (all reasoning)", intent, messages, fields=_TOOLS, target=generous).accepted
        ):
            self.demands_reasoning = True
            yield "followup", ("skip", "Refused for the reason under send-back.")
            yield "send-back", ("fail", f"The host demands reasoning back as it came. {_DIFFERS}. {refused.problem}")
        else:
            yield "followup", _failure(refused) or _NO_THOUGHTS
            yield "send-back", ("skip", "The follow-up has to work first.")
        yield "history", ("skip", "The follow-up has to work first.")

    def _send_back(self, without: Exchange) -> Verdict:
        if without.accepted:
            return "pass", "The follow-up is also accepted without its reasoning."
        if not without.refused:
            return "unsure", without.problem
        self.demands_reasoning = True
        seen = f"The host demands reasoning back after a tool call. Without it, {without.problem}"
        return ("pass", seen) if self._rules.history.required or self._learning else ("fail", f"{seen} ({_DIFFERS}.)")

    def _plain_history(self, intent: Intent, first: Exchange) -> Verdict:
        if not first.reply.sources:
            return _NO_THOUGHTS
        earlier = first.message
        if not (first.reply.reasoning and first.reply.answer):  # it ended inside its thoughts
            thought = Reasoning("17 times 23 is 391, which is less than 400.", first.reply.sources[0])
            earlier = replace(earlier, parts=(thought, Text("400 is larger.")))
        messages = [QUESTION, earlier, Message("user", (Text("By how much?"),))]
        second = self._ask("history", intent, messages, fields=BRIEF)
        without = second.accepted and self._ask_without_reasoning(intent, messages, BRIEF, second)
        # Outside a tool loop, many hosts drop old reasoning by design.
        return _failure(second) or (_history(first, second, without, "unsure") if without else _NOTHING_GOES_BACK)

    def _ask_without_reasoning(
        self, intent: Intent, messages: list[Message], fields: Json, full: Exchange
    ) -> Exchange | None:
        """None if the request would be the same, because the catalog sends no reasoning."""
        bare, target = _with_reasoning(messages), self._with_history(replace(self._rules.history, pad=False))
        if self._asker.translate(intent, bare, fields, target, None).body == full.sent.body:
            return None
        return self._ask("history (no reasoning)", intent, bare, fields=fields, target=target)

    def _with_history(self, history: HistoryRules) -> Target:
        return replace(self._asker.target, rules=replace(self._rules, history=history))


_NO_THOUGHTS: Verdict = ("unsure", "No reasoning came; the model may have chosen not to think.")
_NOTHING_GOES_BACK: Verdict = ("skip", "No reasoning of this kind goes back to this host.")


def _failure(exchange: Exchange) -> Verdict | None:
    if exchange.accepted:
        return None
    return ("fail", f"Refused. {_DIFFERS}. {exchange.problem}") if exchange.refused else ("unsure", exchange.problem)


def _with_reasoning(messages: list[Message], *reasoning: Reasoning) -> list[Message]:
    return [
        replace(message, parts=(*reasoning, *(part for part in message.parts if not isinstance(part, Reasoning))))
        if message.role == "assistant"
        else message
        for message in messages
    ]


def _history(earlier: Exchange, full: Exchange, bare: Exchange, if_dropped: Result) -> Verdict:
    before, more, fewer = (exchange.reply.usage.input_tokens for exchange in (earlier, full, bare))
    if not (before and more and fewer and bare.accepted) or more == before:
        return "unsure", "The host gave no prompt token counts that can be compared."
    counts = f"{more} prompt tokens with earlier reasoning, {fewer} without"
    return ("pass", f"It reaches the model: {counts}.") if more > fewer else (if_dropped, f"It is dropped: {counts}.")


def _markers(exchanges: list[Exchange]) -> Verdict:
    for exchange in exchanges:
        if exchange.found("tags-inline", "opener-missing", "closer-stray") or markers.ANY.search(exchange.reply.answer):
            return (
                "fail",
                "Reasoning markers came in the answer's own field. thinkcli splits them; most clients do not.",
            )
    return ("pass", "No answer held a marker.") if any(exchange.thoughts for exchange in exchanges) else _NO_THOUGHTS


def _errors(exchanges: list[Exchange]) -> Verdict:
    if hidden := next((exchange for exchange in exchanges if exchange.found("error-in-200")), None):
        return "fail", f"An error came as a success. {hidden.problem}"
    if proper := next((exchange for exchange in exchanges if exchange.refused), None):
        return "pass", f"An error came as HTTP {proper.status}."
    return "unsure", "No error was seen: the host takes any model name."
