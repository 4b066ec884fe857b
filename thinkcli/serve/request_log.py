"""Log the server's work: a line for each request, each notice's message once, a summary, and recordings."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

from aiohttp.http import HttpProcessingError
from aiohttp.web import RequestPayloadError

from thinkcli.client.exchange import Exchange
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.usage import Usage, describe_cost, total_usage
from thinkcli.serve.linting import finding_text
from thinkcli.store import files

_MAX_EXPLAINED = 500


class RequestLog:
    """Writes the log through `write`, and keeps the totals. With `record`, it also saves exchanges in that folder."""

    def __init__(self, write: Callable[[str], None], record: Path | None) -> None:
        self.write = write
        self.record = record
        self._explained: set[str] = set()
        self._codes: Counter[str] = Counter()
        self._usage = Usage()
        self.requests = 0
        self.at_fault = 0
        """The number of requests in which lint found a fault."""
        self.first_findings: Sequence[Notice] = ()
        self._failed = 0
        self._uncounted = 0
        self._unpriced = 0
        self._file_numbers = count(1)
        if record:
            files.check_writable(record / "0001.har")

    def plain(self, subject: str, status: int, message: str) -> None:
        """Log a request that no model answered."""
        self.requests += 1
        self._failed += status >= 400
        self.write(f"{time.strftime('%T')} {subject} · {status} · {message}")

    def count_faults(self, findings: Sequence[Notice]) -> None:
        """Add what lint found in one request to the totals."""
        self.at_fault += bool(findings)
        self.first_findings = self.first_findings or findings
        self._codes.update(_codes_of(findings))

    def exchange(self, client_wire: str, status: int, exchange: Exchange, notices: Iterable[Notice]) -> None:
        """Log a model call. `notices` are the server's own, beside those of the reply."""
        request = exchange.translation.request
        intent = request.intent if request else Intent()
        self.write("\n".join(self._report(client_wire, status, exchange, intent, notices)))

    def raw_exchange(
        self, client_wire: str, status: int, exchange: Exchange, intent: Intent, findings: Sequence[Notice]
    ) -> None:
        """Log a model call that went on unchanged, with all that lint found in its request."""
        self.count_faults(findings)
        headline, *about_reply = self._report(f"raw {client_wire}", status, exchange, intent, ())
        about_request = [f"  request: {finding_text(finding)}" for finding in findings]
        self.write(exchange.redactor().text("\n".join([headline, *about_request, *about_reply])))

    def _report(
        self, client_wire: str, status: int, exchange: Exchange, intent: Intent, notices: Iterable[Notice]
    ) -> list[str]:
        """Add a model call to the totals, and return its lines."""
        reply = exchange.reply
        assert reply
        all_notices = [notice for notice in (*notices, *reply.all_notices) if _is_worth_logging(notice)]
        codes = _codes_of(all_notices)
        self.requests += 1
        self._failed += reply.finish in ("error", "truncated")
        self._codes.update(codes)
        self._usage = total_usage((self._usage, reply.usage))
        if not reply.broke_off:
            self._uncounted += not reply.usage.input_tokens
            self._unpriced += not describe_cost(reply.usage)

        target = exchange.translation.target
        facts = [f"{client_wire} → {target}", str(intent), f"{status} {reply.finish}", f"{reply.timing.total:.1f} s"]
        facts += [*_tokens(reply.usage), *codes]
        lines = [f"{time.strftime('%T')} {' · '.join(facts)}"]
        if reply.error:
            lines.append(f"  error: {' '.join(reply.error.split())[:500]}")
        for notice in all_notices:
            if notice.message not in self._explained and len(self._explained) < _MAX_EXPLAINED:
                self._explained.add(notice.message)
                lines.append(f"  {notice.code}: " + notice.message.strip().replace("\n", "\n    "))
        return lines

    def save(self, exchange: Exchange, client_request: Json | None) -> None:
        """Save an exchange as a HAR file. An earlier run's files are never replaced.

        `client_request` is what the client sent, if the provider got something else.
        """
        from thinkcli.captures import har
        from thinkcli.captures.recorder import redacted_body

        assert self.record and exchange.reply
        translation = exchange.translation
        redactor = exchange.redactor()
        own = {
            "provider": translation.target.provider,
            "model": translation.target.model,
            "client_request": client_request and redactor.body(client_request),
        }
        body = redacted_body(exchange).decode(errors="replace")
        seconds = exchange.reply.timing.total or 0
        text = har.entry_file(
            redactor.url(translation.url), redactor.body(translation.body), exchange.status or 0, body, seconds, own
        )
        paths = (self.record / f"{number:04}.har" for number in self._file_numbers)
        try:
            files.write(next(path for path in paths if not path.exists()), text, private=True)
        except UsageError as error:
            self.write(f"  not-saved: {error}")

    def http_logger(self) -> logging.Logger:
        """A logger for aiohttp that writes to this log."""
        logger = logging.Logger("aiohttp", logging.WARNING)
        logger.addHandler(_HttpErrors(self))
        return logger

    def summary(self) -> str:
        facts = [f"{self.requests:,} request{'' if self.requests == 1 else 's'}", f"{self._failed:,} failed"]
        if self.at_fault:
            facts.append(f"{self.at_fault:,} at fault")
        facts += _tokens(self._usage)
        if self._uncounted and self._usage.input_tokens:
            facts.append(f"{self._uncounted:,} without token counts")
        if self._unpriced and describe_cost(self._usage):
            facts.append(f"{self._unpriced:,} without a price")
        return " · ".join([*facts, *(f"{code} ×{times:,}" for code, times in self._codes.most_common())])


class _HttpErrors(logging.Handler):
    """Turns aiohttp's report of a malformed request into one line. Any other error keeps its traceback."""

    def __init__(self, log: RequestLog) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, HttpProcessingError):  # its message may quote a header, and so a token
            self._log.plain("A malformed HTTP request", 400, type(error).__name__)
        elif not isinstance(error, RequestPayloadError):  # the request has been refused for that already
            self._log.write(self.format(record))


def _codes_of(notices: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(notice.code for notice in notices))


def _is_worth_logging(notice: Notice) -> bool:
    """Most requests have notes, respellings and harmless changes, and an error has a line of its own."""
    return notice.level not in ("note", "respelled") and notice.code != "error" and not notice.harmless


def _tokens(usage: Usage) -> list[str]:
    """Describe the token counts and the cost, as far as they are known."""
    counts = []
    if usage.input_tokens is not None:
        counts.append(f"{usage.input_tokens:,} in")
    if usage.input_tokens and usage.cached_tokens is not None:
        counts.append(f"{usage.cached_tokens / usage.input_tokens:.0%} cached")
    if usage.output_tokens is not None:
        counts.append(f"{usage.output_tokens:,} out")
    if usage.reasoning_tokens:
        counts.append(f"{usage.reasoning_tokens:,} reasoning")
    return [text for text in (", ".join(counts), describe_cost(usage)) if text]
