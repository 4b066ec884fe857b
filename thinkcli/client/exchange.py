"""One request and its reply, with redirects, retries and healing, and no I/O.

A driver does the I/O, and passes on the events that each call returns:

    exchange.start()
    while not exchange.reply:
        sleep(exchange.wait)
        post exchange.request(); exchange.respond(status, headers)
        if exchange.redirected: continue
        exchange.feed(chunk) for each chunk, until exchange.body_done
        exchange.end(the TransportError, if there was one)
        if exchange.key_expired: exchange.retry_with_key(exchange.new_key())

An attempt shows nothing until it has output, and is never repeated after that. So the events are those of one reply.
Secrets are removed from every error and notice, and never from a model's text.
"""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from thinkcli.client import keys, retries
from thinkcli.client.retries import RetryPolicy
from thinkcli.client.stopwatch import Stopwatch
from thinkcli.client.transport import REQUEST_ID_HEADERS, HttpRequest, TransportError, new_request, timed_out
from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, Extra, Finish, Started, coalesce
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.model.rules import REPLACED_WHOLE
from thinkcli.core.request import size
from thinkcli.core.request.translate import Translation
from thinkcli.core.secrets import Redactor
from thinkcli.core.splitter import Splitter

_MAX_HEALINGS = 3
_QUOTING_CODES = ("error", "bad-event", "unknown-field", "no-finish", "filtered")
"""The codes of the notices that quote the response, and so may hold a secret."""


ReplyCheck = Callable[[Translation, Reply], Reply]
"""A caller's final check of a reply, which may turn it into a failure."""


def _refuse_several_choices(translation: Translation) -> None:
    """Refuse a request for more than one choice, since each is paid for and a reply holds only one."""
    fields = translation.request.extra | translation.extra if translation.request else {}
    for path in ("n", "generationConfig.candidateCount"):
        choices = jsontext.as_count(paths.get(fields, path)) or 1
        if choices > 1:
            raise UsageError(f"{path} is {choices}, and thinkcli reads one choice. Send a request for each.", path=path)


class Exchange:
    """The state of one request, from its first attempt to its reply. The module's header shows how to drive it."""

    def __init__(
        self,
        translation: Translation,
        key: str | None,
        policy: RetryPolicy,
        *,
        keep_body: bool,
        check: ReplyCheck | None,
        renew_key: Callable[[], str | None] | None,
    ) -> None:
        _refuse_several_choices(translation)
        self._check = check
        self._renew_key = renew_key
        self._key_refusal: tuple[list[Event], Reply] | None = None
        self.translation = translation
        self._key = key
        self._policy = policy
        self._keep_body = keep_body
        self._request_headers = keys.with_variables(translation.headers(key))
        self._all_notices = list(translation.all_notices)
        self._retries = 0
        self._healings = 0
        self._sent: HttpRequest | None = None
        self._redirect: HttpRequest | None = None
        self.wait = 0.0
        self.reply: Reply | None = None
        self.on_finish: Callable[[], None] | None = None
        """Called once `reply` is set, before the last events are returned."""
        self._inferred_rule: Json = {}
        self._begin_attempt()

    def _begin_attempt(self) -> None:
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}
        self.body: list[bytes] = []
        self.wait = 0.0
        self._held: list[Event] = []
        self._extras_redactor: Redactor | None = None
        self._stopwatch = Stopwatch()
        self._splitter = Splitter(self.translation.split, notices=self._all_notices)

    def start(self) -> list[Event]:
        """Return the events that come before any response: the request's notices, and `Started`."""
        return [*self.translation.notices, Started(self.translation.target.model)]

    def request(self) -> HttpRequest:
        """Begin an attempt, and give the request to send."""
        self._begin_attempt()
        if self._redirect:
            self._sent = self._redirect
            self._redirect = None
        else:
            body = self.translation.payload or jsontext.encode(self.translation.body)
            self._sent = new_request(self.translation.url, self._request_headers, body, self._policy.timeout)
        return self._sent

    def respond(self, status: int, headers: Mapping[str, str]) -> None:
        """Take the head of the response. Raises TransportError for a redirect that must not be followed."""
        assert self._sent
        self._redirect = self._sent.redirected(status, headers)
        self._sent = None  # its body may be large
        self.status = status
        self.headers = headers
        self._splitter = Splitter(self.translation.split, status=status, notices=self._all_notices)

    def feed(self, chunk: bytes) -> list[Event]:
        """Take a chunk of the body, and return the events that are ready.

        Events are held back until the attempt has output. Raises TransportError if only keep-alives have come for
        longer than the timeout.
        """
        if self._keep_body:
            self.body.append(chunk)
        events = self._splitter.feed(chunk)
        if len(events) > 1:
            events = coalesce(events)
        idle = self._stopwatch.observe(self._splitter)
        self._held += events
        if idle > self._policy.timeout:
            raise timed_out(self._policy.timeout)
        if not self._splitter.has_output:
            return []
        events = self._held
        self._held = []
        return self._redacted(events)

    @property
    def body_done(self) -> bool:
        """Whether the driver can stop reading, because the last event has come."""
        return self._splitter.done

    @property
    def redirected(self) -> bool:
        """Whether the response is a redirect. The driver then leaves its body unread, and sends the next request."""
        return self._redirect is not None

    @property
    def has_output(self) -> bool:
        return self._splitter.has_output

    def end(self, error: TransportError | None = None) -> list[Event]:
        """End the attempt. Afterwards either `reply` is set, or another attempt follows after `wait` seconds."""
        if error and self.status is None:
            events = self._splitter.close(failure=self._unreachable(error))
        else:
            events = self._splitter.close(cut=str(error or ""))
        reply = self._with_context(self._splitter.reply, error)
        if not self._splitter.has_output:
            if self._renew_key and reply.failure and reply.failure.cause == "key":
                self._key_refusal = (events, reply)
                return []
            notice = self._heal(reply) or self._retry(reply, error)
            if notice:
                self._all_notices.append(notice)
                return [notice]
        return self._finish(events, reply)

    @property
    def key_expired(self) -> bool:
        """Whether the provider has refused a key that its command may be able to renew."""
        return self._key_refusal is not None

    def new_key(self) -> str | None:
        """Run the key command again, which blocks. If it fails, the provider's refusal stands."""
        assert self._renew_key
        try:
            return self._renew_key()
        except UsageError:
            return self._key

    def retry_with_key(self, key: str | None) -> list[Event]:
        """Prepare one more attempt if `key` is new, and otherwise end with the refusal."""
        assert self._key_refusal
        closing, refusal = self._key_refusal
        self._key_refusal = self._renew_key = None
        if key == self._key:
            return self._finish(closing, refusal)
        self._key = key
        self._request_headers = keys.with_variables(self.translation.headers(key))
        notice = Notice("retrying", "The key was refused, so the request goes again with a new one from its command.")
        self._all_notices.append(notice)
        return [notice]

    def cancel(self) -> list[Event]:
        """End the reply early with what has arrived, and return its closing events."""
        if self.reply:
            return [Finish(self.reply)]
        events = self._splitter.close(cancelled=True)
        if not events:  # between two attempts
            self._begin_attempt()
            events = self._splitter.close(cancelled=True)
        return self._finish(events, self._splitter.reply)

    @property
    def learned_rule(self) -> Json | None:
        """The catalog rule that healing inferred from the provider's refusals, if the provider then took it."""
        if not self._inferred_rule or not (self.has_output or (self.reply and not self.reply.failure)):
            return None
        return self._inferred_rule

    def learned_rules(self, earlier: Mapping[str, Json]) -> dict[str, Json]:
        """Add this exchange's learned rule, if any, to the `earlier` rules for each `provider:model`."""
        name = str(self.translation.target)
        if self.learned_rule is None:
            return dict(earlier)
        return {**earlier, name: paths.merge(earlier.get(name, {}), self.learned_rule, whole=REPLACED_WHOLE)}

    def shown_request(self) -> Json:
        """The request as it may be shown to the user, without secrets."""
        return self.translation.shown(with_key=bool(self._key))

    def redactor(self) -> Redactor:
        """Build a redactor that knows every secret in this request."""
        redactor = self._redactor_of_credentials()
        redactor.body(self.translation.body)
        return redactor

    def _redactor_of_credentials(self) -> Redactor:
        """Build a redactor that knows the secrets of the address and the headers, which is quick for any body."""
        redactor = Redactor()
        redactor.key(self._key)
        redactor.url(self.translation.url)
        redactor.headers({name: value for name, value in self._request_headers.items() if not self._holds_key(value)})
        return redactor

    def _holds_key(self, header_value: str) -> bool:
        return header_value.removeprefix("Bearer ") == self._key

    def _unreachable(self, error: TransportError) -> Failure:
        if error.proxy:
            message = f"Cannot get through the proxy {error.proxy}: {error}."
        else:
            message = f"Cannot reach {Redactor().url(self.translation.url)}: {error}."
        return Failure(message, cause="unreachable", kind="timed-out" if error.kind == "timeout" else "")

    def _with_context(self, reply: Reply, error: TransportError | None) -> Reply:
        """Add what the body alone cannot tell: a refused key, a timeout, a cut prompt and the caller's check."""
        rules = self.translation.target.rules
        if reply.failure and retries.refused_key(reply.failure, rules.errors):
            reply = replace(reply, failure=replace(reply.failure, cause="key"))
        if error and error.kind == "timeout" and self._is_incomplete(reply):
            reply = replace(reply, all_notices=(*reply.all_notices, Notice("timed-out", "The request timed out.")))
        if rules.cuts_prompt:
            reply = self._with_cut_prompt_noticed(reply)
        return self._check(self.translation, reply) if self._check else reply

    def _with_cut_prompt_noticed(self, reply: Reply) -> Reply:
        """Add a notice if the token count shows that the server silently shortened the prompt."""
        request = self.translation.request
        read = reply.usage.input_tokens
        least = size.tokens_if_cut(request, read) if request and read else None
        if least is None:
            return reply
        message = f"The server cut the prompt to fit its context: it read {read:,} tokens of at least {least:,}."
        return replace(reply, all_notices=(*reply.all_notices, Notice("prompt-cut", message)))

    def _heal(self, reply: Reply) -> Notice | None:
        """Rewrite the request if the refusal says what to change. A notice means that another attempt follows."""
        if not (self._policy.heal and reply.failure) or self._healings == _MAX_HEALINGS:
            return None
        from thinkcli.core.request import healing

        refused = self.translation
        outcome = healing.heal(refused, reply.failure, self._policy.drops_files)
        if outcome is None:
            return None
        lasting_rule, self.translation = outcome
        self._healings += 1
        self._inferred_rule = paths.merge(self._inferred_rule, lasting_rule, whole=REPLACED_WHOLE)

        lines = [f"Sent again, after: {self.redactor().text(reply.failure.message).strip()}"]
        changes = [notice.message for notice in self.translation.all_notices if notice not in refused.all_notices]
        if changes:
            lines.append(" ".join(changes))
        settings = healing.as_settings(self._inferred_rule, refused.target)
        if settings:
            lines.append(f"To keep this, add to the settings:\n{settings}\n")
        return Notice("setting-healed", "\n".join(lines))

    def _retry(self, reply: Reply, error: TransportError | None) -> Notice | None:
        """Schedule another attempt if the failure may pass. A notice means that one follows."""
        allowed = self._policy.retries
        if self.status == 429 and "retry-after" not in self.headers:
            allowed = max(allowed, self._policy.rate_limit_retries)
        if self._retries >= allowed or not self._is_retryable(reply, error):
            return None
        failure = reply.failure or Failure("The connection was cut.")
        wait = retries.wait_before(self._retries, failure, self.headers)
        if wait > retries.LONGEST_WAIT:
            self._held.append(Notice("retrying", f"Not retrying: Retry-After asks for a wait of {wait:,.0f} s."))
            return None
        self._retries += 1
        self.wait = wait
        return Notice(
            "retrying", f"Retry {self._retries} in {wait:.1f} s, after: {self.redactor().text(failure.message)}"
        )

    def _is_retryable(self, reply: Reply, error: TransportError | None) -> bool:
        if error and self._is_incomplete(reply):
            return error.kind == "connection"
        if reply.failure is None or reply.failure.cause == "key":
            return False
        return retries.is_retryable(reply.failure, self.headers, self.translation.target.rules.errors)

    def _is_incomplete(self, reply: Reply) -> bool:
        """Whether the response never began, or stopped before its end."""
        return self.status is None or reply.finish == "truncated"

    def _finish(self, closing: list[Event], reply: Reply) -> list[Event]:
        """Set `reply`, with its cost and timing and without secrets, and return the last events."""
        events = [*self._held, *closing[:-1]]  # the splitter's own Finish is replaced below
        events += [notice for notice in reply.all_notices if notice not in self._splitter.reply.all_notices]
        held_notices = [event for event in self._held if isinstance(event, Notice) and event not in reply.all_notices]
        all_notices = [*reply.all_notices, *held_notices]

        failure = reply.failure
        if failure:
            redactor = self.redactor()
            failure = replace(failure, message=redactor.text(failure.message), fields=redactor.quoted(failure.fields))
        price = self.translation.target.rules.price
        self.reply = replace(
            reply,
            failure=failure,
            usage=price.applied_to(reply.usage) if price else reply.usage,
            all_notices=tuple(map(self._redacted_notice, all_notices)),
            model=reply.model or self.translation.target.model,
            timing=self._stopwatch.timing(),
            request_id=next((self.headers[name] for name in REQUEST_ID_HEADERS if name in self.headers), None),
        )
        if self.on_finish:
            self.on_finish()
        return [*self._redacted(events), Finish(self.reply)]

    def _redacted(self, events: list[Event]) -> list[Event]:
        for position, event in enumerate(events):
            if type(event) is Notice:
                events[position] = self._redacted_notice(event)
            elif type(event) is Extra:
                self._extras_redactor = self._extras_redactor or self._redactor_of_credentials()
                events[position] = replace(event, fields=self._extras_redactor.quoted(event.fields))
        return events

    def _redacted_notice(self, notice: Notice) -> Notice:
        if notice.code not in _QUOTING_CODES:
            return notice
        return replace(notice, message=self.redactor().text(notice.message))
