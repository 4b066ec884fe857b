"""Put one small question at a time to a live host."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from thinkcli.captures.recorder import Recording
from thinkcli.catalog import Catalog
from thinkcli.client import keys
from thinkcli.client.retries import Patience
from thinkcli.client.turn import HostTurn
from thinkcli.core.errors import UnreachableError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Reply
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Reasoning, Text, only
from thinkcli.core.model.rules import Target
from thinkcli.core.request.read import Request
from thinkcli.core.request.translate import Translation, translate

QUESTION = Message("user", (Text("In one short sentence: which is larger, 17 times 23 or 400?"),))
SPARE_REQUESTS = 6
"""An empty reply is evidence of nothing, so that many are asked again."""
BRIEF: Json = {"max_tokens": 96}
"""For a request whose reply need not be complete."""
_UNSEEN_SLACK = 48


class Exchange(NamedTuple):
    sent: Translation
    reply: Reply
    status: int | None

    @property
    def accepted(self) -> bool:
        return self.reply.finish not in ("error", "truncated")

    @property
    def refused(self) -> bool:
        """The request itself was at fault, not the host's health."""
        return bool(self.reply.failure) and self.status in (200, 400, 404, 422)

    @property
    def problem(self) -> str:
        return f"HTTP {self.status}: {self.reply.error or 'the reply was cut off'}"

    @property
    def thoughts(self) -> str:
        """The evidence that the model reasoned; empty if there is none."""
        reply, evidence = self.reply, []
        if reply.sources:
            evidence.append(f"reasoning text in {' and '.join(reply.sources)}")
        elif only(Reasoning, reply.parts):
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
    def answered_outright(self) -> bool:
        return self.accepted and bool(self.reply.answer) and not (self.thoughts or self.unseen_tokens)

    @property
    def message(self) -> Message:
        return Message("assistant", self.reply.parts, self.sent.origin, self.reply.finish)

    def found(self, *codes: str) -> bool:
        return any(notice.code in codes for notice in self.reply.findings)


class Asker:
    def __init__(
        self,
        target: Target,
        catalog: Catalog,
        patience: Patience,
        max_tokens: int,
        record: Path | None,
        progress: Callable[[str], None],
    ) -> None:
        self.target = target
        self.catalog = catalog
        self.exchanges: list[Exchange] = []
        self._key = keys.find(target)
        self._patience = patience
        self._max_tokens = max_tokens
        self._record = record
        self._progress = progress
        self._spare = SPARE_REQUESTS

    def translate(
        self,
        intent: Intent,
        messages: Sequence[Message],
        fields: Json | None,
        target: Target | None,
        extra: Json | None,
    ) -> Translation:
        request = Request(tuple(messages), {"max_tokens": self._max_tokens} | (fields or {}), intent)
        return translate(request, target or self.target, extra)

    def ask(
        self,
        name: str,
        intent: Intent = Intent(),  # noqa: B008 (it is frozen)
        messages: Sequence[Message] = (QUESTION,),
        *,
        fields: Json | None = None,
        target: Target | None = None,
        extra: Json | None = None,
    ) -> Exchange:
        sent = self.translate(intent, messages, fields, target, extra)
        suffix = ".json" if (fields or {}).get("stream") is False else ".sse"
        exchange = self._send(name, suffix, sent, intent)
        while exchange.found("empty-reply") and self._spare:
            self._spare -= 1
            exchange = self._send(f"{name} (again: the reply was empty)", suffix, sent, intent)
        return exchange

    def _send(self, name: str, suffix: str, sent: Translation, intent: Intent) -> Exchange:
        number = len(self.exchanges) + 1
        self._progress(f"{number:>2} {name}")
        turn = HostTurn(sent, self._key, self._patience)
        recording = self._record and Recording(self._record / f"{number:02}-{name.split()[0]}{suffix}", turn)
        try:
            reply = turn.play(lambda event: None)
        finally:
            if recording:
                recording.close(intent, self.catalog)
        if number == 1 and reply.failure and reply.failure.cause in ("unreachable", "key"):
            raise UnreachableError(reply.failure.message)
        self.exchanges.append(exchange := Exchange(sent, reply, turn.status))
        return exchange
