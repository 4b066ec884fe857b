"""Send versions of a request within a limit, and tell whether each is refused."""

import re
import time
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from thinkcli.client import retries
from thinkcli.client.client import Client
from thinkcli.client.exchange import Exchange
from thinkcli.client.step import ProviderStep
from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.reply import Failure
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.request.translate import as_it_is
from thinkcli.diagnose.lint import blames_request

_KEPT_FOR_CONFIRMING = 3  # requests
_COMPARED = 200  # characters of a refusal; later ones tend to quote the request
_QUOTED_JSON = r"""[ =][\[{]+["']|\Winput(_value)?['"]?[:=]"""
_NUMBER_OR_ID = r"[\w-]*\d[\w-]*|[A-Za-z]{24,}"


class Answer(NamedTuple):
    """What the provider said to one request. `failure` is None if it began to reply."""

    status: int | None
    failure: Failure | None

    def is_same_refusal(self, other: "Answer") -> bool:
        if not (self.failure and other.failure):
            return False
        return self.status == other.status and _gist(self.failure.message) == _gist(other.failure.message)


class StoppedError(Exception):
    """No more evidence can be had. `answer` is the failure that stands in the way, if one does."""

    def __init__(self, reason: str, answer: Answer | None = None) -> None:
        super().__init__(reason)
        self.answer = answer


class Trials:
    """Sends at most `limit` requests, and no body twice. `report` gets a line for each."""

    def __init__(self, target: Target, client: Client, limit: int, report: Callable[[str], None]) -> None:
        self._target = target
        self._retry_limit = client.retry_policy.retries
        self._client = replace(client, retry_policy=replace(client.retry_policy, retries=0, heal=False), tags="off")
        self._limit = limit
        self._report = report
        self._answers: dict[bytes, Answer] = {}
        self.made = 0

    def answer_to(self, body: Json, sparing: bool = False) -> Answer:
        """Return an acceptance or a refusal, or raise StoppedError. `sparing` keeps a few requests for confirming."""
        reserve = min(_KEPT_FOR_CONFIRMING, self._limit // 5) if sparing else 0
        payload = jsontext.encode(body)
        digest = sha256(payload).digest()
        attempt = 0
        while digest not in self._answers:
            if self.made >= self._limit - reserve:
                raise StoppedError(f"It stopped early, to keep to the limit of {self._limit} requests.")
            self.made += 1
            exchange = self._send(body)
            answer = Answer(exchange.status, _failure_of(exchange))
            said = f"{answer.status or 'no answer'} {answer.failure.message}" if answer.failure else "accepted"
            self._report(f"{self.made}/{self._limit} {len(payload):,} bytes: {' '.join(said.split())[:60]}")
            if answer.failure is None or blames_request(answer.failure):
                self._answers[digest] = answer
            else:
                self._wait_after(answer, exchange, attempt)
                attempt += 1
        return self._answers[digest]

    def forget(self, body: Json) -> None:
        """Let a body be sent once more."""
        del self._answers[sha256(jsontext.encode(body)).digest()]

    def _send(self, body: Json) -> Exchange:
        """Send a body as it is, and hang up at the first output."""
        exchange = self._client.exchange(as_it_is(body, Request(), self._target))
        with closing(ProviderStep(exchange).events()) as events:
            for _ in events:
                if exchange.has_output:
                    break
        return exchange

    def _wait_after(self, answer: Answer, exchange: Exchange, attempt: int) -> None:
        """Wait for a failure that says nothing about the request to pass, or else raise StoppedError."""
        failure = answer.failure
        assert failure
        seconds = retries.wait_before(attempt, failure, exchange.headers)
        may_pass = answer.status is None or retries.is_retryable(failure, exchange.headers, self._target.rules.errors)
        has_attempts = attempt < self._retry_limit and self.made < self._limit
        if not (may_pass and has_attempts and seconds <= retries.LONGEST_WAIT):
            raise StoppedError(f"This failure says nothing about the request: {failure.message}", answer)
        time.sleep(seconds)


def _failure_of(exchange: Exchange) -> Failure | None:
    reply = exchange.reply
    if exchange.has_output or reply is None or not reply.broke_off:
        return None
    return reply.failure or Failure("The reply ended before any output.", cause="reply")


def _gist(message: str) -> str:
    """A refusal without what differs from one request to the next: numbers, ids, and JSON that it quotes."""
    own_words = re.split(_QUOTED_JSON, message[: _COMPARED * 4])[0]
    return re.sub(_NUMBER_OR_ID, "#", own_words, flags=re.ASCII)[:_COMPARED]
