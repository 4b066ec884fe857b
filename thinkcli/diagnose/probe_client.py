"""Put one small question at a time to a live provider, and say what each reply is evidence of."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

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
"""How many empty replies a probe asks for again, in all. An empty reply says nothing about the switch."""

_BRIEF_LIMIT = 96  # tokens
_UNSEEN_SLACK = 48  # tokens
_NOT_SETTINGS = ("model", "messages", "input", "contents", "tools", "stream_options")
_NOT_ABOUT_THE_REQUEST = ("rate-limited", "quota-exhausted", "overloaded", "timed-out", "key-refused")


class Question(NamedTuple):
    """One request of a probe, before it is translated. By default it asks `QUESTION` with no switch."""

    intent: Intent = Intent()
    messages: Sequence[Message] = (QUESTION,)
    tools: tuple[Tool, ...] = ()
    brief: bool = False
    """The reply need not be complete, so a low token limit is set."""
    stream: bool = True
    extra: Json | None = None
    target: Target | None = None
    """Replaces the probe's target for this request."""
    temperature: float | None = None


class Sample(NamedTuple):
    """One request and its reply."""

    number: int
    name: str
    exchange: Exchange
    reply: Reply

    @property
    def accepted(self) -> bool:
        """Whether the provider took the request and finished its reply, even if at the token limit."""
        return self.reply.finish not in ("error", "truncated")

    @property
    def refused(self) -> bool:
        """Whether the provider rejected the request itself, and not for its own health or the account's state."""
        at_fault = bool(self.reply.failure) and self.exchange.status in (200, 400, 404, 422)
        return at_fault and not self.reply.found(*_NOT_ABOUT_THE_REQUEST)

    @property
    def failed(self) -> bool:
        """Whether the exchange went wrong in a way that says nothing about the request."""
        return not (self.accepted or self.refused)

    @property
    def problem(self) -> str:
        """The HTTP status and error of a request that was not accepted."""
        status = f"HTTP {self.exchange.status}: " if self.exchange.status else ""
        return f"{status}{self.reply.error or 'the reply was cut off'}"

    @property
    def described(self) -> str:
        """A sentence that names the request and shows its settings, without the prompt or the key."""
        shown = self.exchange.translation.shown(with_key=False)["body"]
        settings = {key: value for key, value in shown.items() if key not in _NOT_SETTINGS}
        return f"Request {self.number} ({self.name}) sent {jsontext.dumps(settings)}."

    @property
    def thoughts(self) -> str:
        """A phrase that gives the evidence that the model reasoned, or an empty string if there is none."""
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
        """The output tokens that the answer and calls leave over, even at one token a byte. A few count as none."""
        calls = "".join(call.id + call.name + call.raw_arguments for call in self.reply.tool_calls)
        unseen = (self.reply.usage.output_tokens or 0) - len((self.reply.answer + calls).encode(errors="replace"))
        return unseen if unseen > _UNSEEN_SLACK else 0

    @property
    def body(self) -> bytes:
        """The response's body as it came."""
        return b"".join(self.exchange.body)

    @property
    def message(self) -> Message:
        """The reply as an assistant message, for the history of a later question."""
        return self.reply.as_message(self.exchange.translation.origin)

    def without_quirks(self) -> "Sample":
        """Return the sample without the notices that the catalog expects of its provider."""
        quirks = self.exchange.translation.target.rules.replies.quirks
        others = tuple(notice for notice in self.reply.all_notices if notice.code not in quirks)
        return self._replace(reply=replace(self.reply, all_notices=others))


class ProbeClient:
    """Sends a probe's questions to one target, and keeps every sample. `progress` is told of each request."""

    def __init__(self, target: Target, client: Client, max_tokens: int, progress: Callable[[str], None]) -> None:
        self.target = target
        self.samples: list[Sample] = []
        self._client = client
        self._max_tokens = max_tokens
        self._progress = progress
        self._spare = SPARE_REQUESTS

    @property
    def latest_sources(self) -> tuple[str, ...]:
        """Where the reasoning came in the latest reply that had any."""
        for sample in reversed(self.samples):
            if sample.reply.sources:
                return sample.reply.sources
        return ()

    @property
    def separates_reasoning(self) -> bool:
        """Whether the latest reasoning came in a field of its own, where it shows from the first token."""
        sources = self.latest_sources
        return bool(sources) and INLINE not in sources

    def answered_outright(self, sample: Sample) -> bool:
        """Whether the sample shows that the model answered or called a tool without reasoning."""
        if sample.thoughts or sample.unseen_tokens or not (sample.reply.answer or sample.reply.tool_calls):
            return False
        if sample.reply.finish in ("stop", "tool_calls"):
            return True
        # Where reasoning comes inline, a reply that was cut may be all reasoning, with its closer still to come.
        return sample.accepted and self.separates_reasoning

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
        """Send a question, and again if its reply is empty. Raise UnreachableError if a first request cannot get in."""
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
