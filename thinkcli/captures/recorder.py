"""Save each exchange as a fixture."""

from contextlib import suppress
from pathlib import Path

from thinkcli.captures import fixtures
from thinkcli.captures.fixtures import Expectations, ExpectedRequest, ExpectedSplit
from thinkcli.catalog import Catalog
from thinkcli.client.turn import HostTurn, Tape, Turn
from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import Reply
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.request.read import Request
from thinkcli.core.request.translate import Translation, translate
from thinkcli.store import files


class Recording(Tape):
    """Made before the request is sent, so that a bad path costs nothing. A later failure never stops the reply."""

    def __init__(self, path: Path, turn: Turn) -> None:
        if path == files.STDIN or path.suffix == ".toml":
            raise UsageError(f"Cannot record to {path}: name a file such as reply.sse.")
        fixtures.read_expectations(fixtures.sidecar(path))  # never overwrite some other TOML file
        with files.explained("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("ab", buffering=0)
        self._path = path
        self._turn = turn
        self._begun = False
        self._error: OSError | None = None
        turn.tape = self

    def rewind(self) -> None:
        self._begun = False

    def write(self, chunk: bytes) -> None:
        try:
            if not self._begun:  # an earlier recording stays until there is something to replace it with
                self._begun = True
                with suppress(OSError):
                    self._file.truncate(0)
            self._file.write(chunk)
        except OSError as error:
            self._error = error

    def close(self, intent: Intent, catalog: Catalog) -> None:
        self._file.close()
        turn, reply = self._turn, self._turn.reply
        with files.explained("write", self._path):
            if self._error:
                raise self._error
            if not self._path.is_file():
                return
            if not self._path.stat().st_size:
                self._path.unlink()
        if reply and self._begun:
            sent = turn.translation if isinstance(turn, HostTurn) else None
            fixtures.write_expectations(self._path, _expectations(reply, sent, turn.status, intent, catalog))


def _expectations(
    reply: Reply, sent: Translation | None, status: int | None, intent: Intent, catalog: Catalog
) -> Expectations:
    split = None if reply.finish == "cancelled" else ExpectedSplit.of(reply)
    if sent is None:
        return Expectations(fixtures.FORMAT, "recorded", split=split)
    target = sent.target
    # Expect whatever the catalog adds to a bare request, and this host was seen to accept.
    bare = Request((Message("user", (Text("Hello"),)),), intent=intent)
    usual = translate(bare, catalog.host(target.provider).target(target.model, target.wire)).body
    accepted = {p: v for p, v in paths.leaves(usual) if not isinstance(v, list) and paths.get(sent.body, p) == v}
    return Expectations(
        fixtures.FORMAT,
        "recorded",
        provider=target.provider,
        models=[target.model],
        wire=target.wire,
        status=status,
        tags=sent.split.tags,
        stop_sequences=sent.split.stop_sequences,
        # A model that cannot stop was never asked to, so its reasoning is no fault.
        intent=intent if intent.mode != "off" or sent.split.thinking_off else Intent(),
        split=split,
        requests=[] if reply.failure or not accepted else [ExpectedRequest(intent=intent or None, has=accepted)],
    )
