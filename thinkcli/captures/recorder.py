"""Save an exchange as a fixture.

A recording replaces only an earlier recording, a failed reply never replaces a good one, and the notes and comments in
the TOML file stay. Nothing is written until the exchange is over.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from thinkcli.captures import expectations, fixtures
from thinkcli.captures.expectations import Expectations, ExpectedRequest, ExpectedSplit, ExpectedTool
from thinkcli.catalog import Catalog
from thinkcli.client.exchange import Exchange
from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import text_message
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request
from thinkcli.core.request.translate import Translation, translate
from thinkcli.core.splitter import Splitter
from thinkcli.store import files


class Recorder:
    """Saves one response to `path`, with a TOML file of expectations beside it.

    Make it before the request is sent: it checks the path at once, so that a bad one costs no request. `inputs` are the
    files that the command reads, which must not be overwritten.
    """

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        if path == files.STDIN or path.suffix == ".toml":
            raise UsageError(f"Cannot record to {path}: name a file such as reply.sse.")
        self._path = path
        self._holds_good_reply = False
        if files.holds_data(path):
            if any(other.exists() and other.samefile(path) for other in inputs):
                raise UsageError(f"Cannot record to {path}: it is also an input.")
            self._holds_good_reply = not _saved_reply(path).broke_off
        files.check_writable(path)
        self._earlier = _earlier_expectations(path)

    def save_exchange(self, exchange: Exchange, catalog: Catalog) -> None:
        """Save a finished exchange, with expectations of both its request and its reply."""
        if exchange.reply:
            self.save(redacted_body(exchange), exchange.reply, _expectations(exchange, exchange.reply, catalog))

    def save(self, body: bytes, reply: Reply, expects: Expectations | None = None) -> None:
        """Write `body`, and beside it `expects` with the split of `reply` added."""
        if not body:
            return
        if self._holds_good_reply and reply.broke_off:
            raise UsageError(f"{self._path} holds a good reply, and this one failed, so the file stays as it was.")
        earlier_file = fixtures.sidecar(self._path) if self._earlier else None
        files.write(self._path, body)
        if files.is_stream(self._path):
            return
        expects = expects or Expectations(expectations.FORMAT, "recorded")
        if reply.finish != "cancelled":
            expects = replace(expects, split=ExpectedSplit.of(reply))
        if self._earlier:
            expects = replace(expects, note=self._earlier.note)
            if _has_handwritten_requests(self._earlier):
                expects = replace(expects, requests=self._earlier.requests)
        expectations.write_expectations(fixtures.sidecar_to_write(self._path), expects, earlier_file)


def redacted_body(exchange: Exchange) -> bytes:
    """Return the response's body with the request's secrets removed.

    A value that also occurs in the model's own text stays, since a placeholder key may be an ordinary word.
    """
    model_text = ""
    if exchange.reply:
        model_text = jsontext.dumps([str(getattr(part, "text", part)) for part in exchange.reply.parts])
    text = b"".join(exchange.body).decode(errors="surrogateescape")
    return exchange.redactor().text(text, unless_in=model_text).encode(errors="surrogateescape")


def _earlier_expectations(body: Path) -> Expectations | None:
    """Read the expectations that a recording to `body` will update, if there are any."""
    toml = fixtures.sidecar(body)
    earlier = expectations.read_expectations(toml)  # raises for an unrelated TOML file, so that it is never replaced
    describes_another_body = not body.exists() and fixtures.sidecar_to_write(body) != toml
    return None if describes_another_body else earlier


def _saved_reply(path: Path) -> Reply:
    """Split the response that is already at `path`. Raise UsageError if the file holds something else."""
    splitter = Splitter()
    for chunk in files.read_chunks(path):
        splitter.feed(chunk)
        if splitter.done:
            break
    if splitter.reply.wire is None and not fixtures.sidecar(path).exists():
        raise UsageError(f"Cannot record to {path}: it exists, and is no saved response.")
    return splitter.reply


def _has_handwritten_requests(earlier: Expectations) -> bool:
    """Whether the file expects more of requests than a recording writes, which is one entry with `intent` and `has`."""
    if not earlier.requests:
        return False
    first = earlier.requests[0]
    as_recorded = [ExpectedRequest(intent=first.intent, has=first.has)]
    return earlier.origin != "recorded" or earlier.requests != as_recorded


def _expectations(exchange: Exchange, reply: Reply, catalog: Catalog) -> Expectations:
    """Describe an exchange well enough that its body can be split, and its request checked, with no network."""
    translation = exchange.translation
    intent = translation.request.intent if translation.request else Intent()
    # A model that cannot stop thinking was never asked to, so its reasoning is no fault.
    off_was_not_sent = intent.mode == "off" and not translation.split.thinking_off
    accepted = {} if reply.failure else _accepted_fields(translation, intent, catalog)
    requests = [ExpectedRequest(intent=intent or None, has=accepted)] if accepted else []
    return Expectations(
        expectations.FORMAT,
        "recorded",
        provider=translation.target.provider,
        models=[translation.target.model],
        wire=translation.target.wire,
        status=exchange.status,
        tags=translation.split.tags,
        stop_sequences=translation.split.stop_sequences,
        max_tokens=translation.split.max_tokens if reply.finish == "length" else None,
        literal_markers=translation.split.literal_markers,
        tools=_tools_needed_to_split(translation, reply),
        intent=Intent() if off_was_not_sent else intent,
        requests=requests,
    )


def _tools_needed_to_split(translation: Translation, reply: Reply) -> list[ExpectedTool]:
    """List the tools that were sent under another name, or all of them if a call had to be repaired."""
    call_was_repaired = reply.found("tool-call-recovered", "tool-name-damaged")
    tools = []
    for sent_name, tool in translation.split.tools.items():
        renamed = sent_name != tool.name
        if renamed or call_was_repaired:
            tools.append(ExpectedTool(tool.name, jsontext.dumps(tool.parameters), sent_name if renamed else None))
    return tools


def _accepted_fields(translation: Translation, intent: Intent, catalog: Catalog) -> dict[str, object]:
    """Return the fields that the catalog gives a minimal request, and that this accepted request also had."""
    sent_to = translation.target
    target = catalog.provider(sent_to.provider).target(sent_to.model, sent_to.wire)
    minimal = Request((text_message("user", "Hello"),), intent=intent)
    fields = paths.leaves(translate(minimal, target).body)
    scalars = {path: value for path, value in fields if not isinstance(value, list)}
    return {path: value for path, value in scalars.items() if paths.get(translation.body, path) == value}
