"""Put one small question at a time to a live provider, and say what each reply is evidence of."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from thinkcli.client.client import Client
from thinkcli.client.exchange import Exchange
from thinkcli.client.step import ProviderStep
from thinkcli.core import jsontext
from thinkcli.core.errors import UnreachableError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import INLINE, Message, Reasoning, only, text_message
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request, Sampling, Tool
from thinkcli.core.model.rules import Target
from thinkcli.core.request.translate import Translation, translate

QUESTION = text_message("user", "In one short sentence: which is larger, 17 times 23 or 400?")
SPARE_REQUESTS = 6
"""An empty reply is evidence of nothing, so that many are asked again."""

_BRIEF_LIMIT = 96
_UNSEEN_SLACK = 48
_NOT_SETTINGS = ("model", "messages", "input", "contents", "tools", "stream_options")
_NOT_ABOUT_THE_REQUEST = ("rate-limited", "quota-exhausted", "overloaded", "timed-out", "key-refused")


class Question(NamedTuple):
    intent: Intent = Intent()
    messages: Sequence[Message] = (QUESTION,)
    tools: tuple[Tool, ...] = ()
    brief: bool = False
    """The reply need not be complete."""
    stream: bool = True
    extra: Json | None = None
    target: Target | None = None
    temperature: float | None = None


class Sample(NamedTuple):
    """One request and its reply."""

    number: int
    name: str
    exchange: Exchange
    reply: Reply

    @property
    def accepted(self) -> bool:
        return self.reply.finish not in ("error", "truncated")

    @property
    def refused(self) -> bool:
        """The request itself was at fault, and not the provider's health or the account."""
        at_fault = bool(self.reply.failure) and self.exchange.status in (200, 400, 404, 422)
        return at_fault and not self.reply.found(*_NOT_ABOUT_THE_REQUEST)

    @property
    def failed(self) -> bool:
        """It says nothing about the request either way."""
        return not (self.accepted or self.refused)

    @property
    def problem(self) -> str:
        status = f"HTTP {self.exchange.status}: " if self.exchange.status else ""
        return f"{status}{self.reply.error or 'the reply was cut off'}"

    @property
    def described(self) -> str:
        shown = self.exchange.translation.shown(with_key=False)["body"]
        settings = {key: value for key, value in shown.items() if key not in _NOT_SETTINGS}
        return f"Request {self.number} ({self.name}) sent {jsontext.dumps(settings)}."

    @property
    def thoughts(self) -> str:
        """The evidence that the model reasoned; empty if there is none."""
        reply = self.reply
        evidence = []
        if reply.sources:
            evidence.append(f"reasoning text in {' and '.join(reply.sources)}")
        elif any(part.opaque for part in only(Reasoning, reply.parts)):
            evidence.append("encrypted reasoning")
        if reply.usage.reasoning_tokens:
            evidence.append(f"{reply.usage.reasoning_tokens} reasoning tokens")
        return ", ".join(evidence)

    @property
    def unseen_tokens(self) -> int:
        """Output tokens that the answer cannot account for, at one token a byte."""
        unseen = (self.reply.usage.output_tokens or 0) - len(self.reply.answer.encode())
        return unseen if unseen > _UNSEEN_SLACK else 0

    @property
    def message(self) -> Message:
        return self.reply.as_message(self.exchange.translation.origin)


class ProbeClient:
    def __init__(self, target: Target, client: Client, max_tokens: int, progress: Callable[[str], None]) -> None:
        self.target = target
        self.samples: list[Sample] = []
        self._client = client
        self._max_tokens = max_tokens
        self._progress = progress
        self._spare = SPARE_REQUESTS

    @property
    def separates_reasoning(self) -> bool:
        """Reasoning has been seen in a field of its own, where it shows from the first token."""
        seen = [sample.reply.sources for sample in self.samples if sample.reply.sources]
        return bool(seen) and INLINE not in seen[-1]

    def answered_outright(self, sample: Sample) -> bool:
        """Where reasoning comes inline, a reply that was cut may be all reasoning, with its closer still to come."""
        complete = sample.reply.finish == "stop" or (sample.accepted and self.separates_reasoning)
        return complete and bool(sample.reply.answer) and not (sample.thoughts or sample.unseen_tokens)

    def translate(self, question: Question) -> Translation:
        limit = min(self._max_tokens, _BRIEF_LIMIT) if question.brief else self._max_tokens
        request = Request(
            tuple(question.messages),
            question.tools,
            sampling=Sampling(limit, question.temperature),
            intent=question.intent,
            stream=question.stream,
        )
        return translate(request, question.target or self.target, question.extra)

    def ask(self, name: str, question: Question) -> Sample:
        sample = self._send(name, question)
        while sample.reply.found("empty-reply") and self._spare:
            self._spare -= 1
            sample = self._send(f"{name} (again: the reply was empty)", question)
        return sample

    def _send(self, name: str, question: Question) -> Sample:
        number = len(self.samples) + 1
        self._progress(f"{number:>2} {name}")
        exchange = self._client.exchange(self.translate(question))
        reply = ProviderStep(exchange).play(lambda event: None)
        if number == 1 and reply.failure and reply.failure.cause in ("unreachable", "key"):
            raise UnreachableError(reply.failure.message)
        self.samples.append(Sample(number, name, exchange, reply))
        return self.samples[-1]
