"""Save an exchange as a fixture.

A recording replaces only an earlier recording, a failed reply never replaces a good one, and the notes and comments in
the TOML file stay. Nothing is written until the exchange is over.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from thinkcli.captures import expectations, fixtures
from thinkcli.captures.expectations import FAILED, Expectations, ExpectedRequest, ExpectedSplit, ExpectedTool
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
    """Made before the request is sent, so that a bad path costs nothing."""

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        if path == files.STDIN or path.suffix == ".toml":
            raise UsageError(f"Cannot record to {path}: name a file such as reply.sse.")
        self._path = path
        self._good_before = False
        if files.holds_data(path):
            if any(other.exists() and other.samefile(path) for other in inputs):
                raise UsageError(f"Cannot record to {path}: it is also an input.")
            self._good_before = _saved_reply(path).finish not in FAILED
        files.check_writable(path)
        self._earlier = expectations.read_expectations(fixtures.sidecar(path))  # never replace some other TOML file
        if not path.exists() and fixtures.sidecar_to_write(path) != fixtures.sidecar(path):
            self._earlier = None  # that file is about another body

    def save_exchange(self, exchange: Exchange, catalog: Catalog) -> None:
        if exchange.reply:
            self.save(redacted_body(exchange), exchange.reply, _expectations(exchange, exchange.reply, catalog))

    def save(self, body: bytes, reply: Reply, expects: Expectations | None = None) -> None:
        if not body:
            return
        if self._good_before and reply.finish in FAILED:
            raise UsageError(f"{self._path} holds a good reply, and this one failed, so the file stays as it was.")
        earlier_file = fixtures.sidecar(self._path) if self._earlier else None
        files.write(self._path, body)
        if files.is_stream(self._path):
            return
        expects = expects or Expectations(expectations.FORMAT, "recorded")
        if reply.finish != "cancelled":
            expects = replace(expects, split=ExpectedSplit.of(reply))
        if self._earlier:
            own_requests = [] if _only_recorded_requests(self._earlier) else self._earlier.requests
            expects = replace(expects, note=self._earlier.note, requests=own_requests or expects.requests)
        expectations.write_expectations(fixtures.sidecar_to_write(self._path), expects, earlier_file)


def redacted_body(exchange: Exchange) -> bytes:
    """The response without the request's secrets. A secret that is a word of the model's own text is none."""
    own_text = (
        jsontext.dumps([str(getattr(part, "text", part)) for part in exchange.reply.parts]) if exchange.reply else ""
    )
    text = b"".join(exchange.body).decode(errors="surrogateescape")
    return exchange.redactor().text(text, unless_in=own_text).encode(errors="surrogateescape")


def _saved_reply(path: Path) -> Reply:
    splitter = Splitter()
    for chunk in files.read_chunks(path):
        splitter.feed(chunk)
        if splitter.done:
            break
    if splitter.reply.wire is None and not fixtures.sidecar(path).exists():
        raise UsageError(f"Cannot record to {path}: it exists, and is no saved response.")
    return splitter.reply


def _only_recorded_requests(earlier: Expectations) -> bool:
    """Whether its `requests` are just what a recording writes."""
    written_here = [ExpectedRequest(intent=request.intent, has=request.has) for request in earlier.requests[:1]]
    return earlier.origin == "recorded" and earlier.requests == written_here


def _expectations(exchange: Exchange, reply: Reply, catalog: Catalog) -> Expectations:
    translation = exchange.translation
    intent = translation.request.intent if translation.request else Intent()
    tools = [
        ExpectedTool(tool.name, jsontext.dumps(tool.parameters), None if name == tool.name else name)
        for name, tool in translation.split.tools.items()
        if name != tool.name or reply.found("tool-call-recovered", "tool-name-damaged")
    ]
    accepted = {} if reply.failure else _accepted_fields(translation, intent, catalog)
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
        tools=tools,
        # A model that cannot stop was never asked to, so its reasoning is no fault.
        intent=intent if intent.mode != "off" or translation.split.thinking_off else Intent(),
        requests=[ExpectedRequest(intent=intent or None, has=accepted)] if accepted else [],
    )


def _accepted_fields(translation: Translation, intent: Intent, catalog: Catalog) -> dict[str, object]:
    """Whatever the catalog adds to a bare request, and this provider was seen to accept."""
    target = catalog.provider(translation.target.provider).target(translation.target.model, translation.target.wire)
    usual = translate(Request((text_message("user", "Hello"),), intent=intent), target).body
    scalars = {path: value for path, value in paths.leaves(usual) if not isinstance(value, list)}
    return {path: value for path, value in scalars.items() if paths.get(translation.body, path) == value}
