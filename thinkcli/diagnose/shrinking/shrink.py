"""Shrink a refused request for as long as it draws the same refusal."""

from collections.abc import Sequence

from thinkcli.core.jsontext import Json
from thinkcli.core.model.rules import Target
from thinkcli.diagnose.bisecting import needed_among
from thinkcli.diagnose.edits import Path
from thinkcli.diagnose.lint import lint_request
from thinkcli.diagnose.shrinking.pieces import Piece, Pieces
from thinkcli.diagnose.shrinking.trials import Answer, StoppedError, Trials

_KEPT_FOR_CONFIRMING = 3  # requests
_STRUCTURAL_FAULTS = ("request-invalid", "history-changed", "reasoning-missing")
_STREAM = Piece((("stream",),))


class Shrinker:
    """Shrinks the request that `pieces` leave without `gone`, which drew `refusal`."""

    def __init__(self, pieces: Pieces, gone: Sequence[Piece], refusal: Answer, trials: Trials, target: Target) -> None:
        self._pieces = pieces
        self._gone = list(gone)
        self._refusal = refusal
        self._trials = trials
        self._target = target
        self._streaming: Json = {}
        self.minimal = pieces.without(gone)
        """The smallest body so far that the provider has refused in the same words."""
        self._first_faults = self._faults_of(self.minimal)
        self._needed: list[Piece] = []
        self.stopped = ""
        """Why the shrinking ended early. It is empty if nothing more can go."""

    def run(self) -> None:
        try:
            self._shrink()
        except StoppedError as error:
            self.stopped = str(error)
        except KeyboardInterrupt:
            self.stopped = "It was interrupted."
            raise

    @property
    def suspects(self) -> list[Piece]:
        """The innermost pieces that the refusal needs."""
        outer = {path[:length] for piece in self._needed for path in piece.paths for length in range(len(path))}
        with_text = {path for piece in self._needed if piece.neutral for path in piece.paths}
        return [
            piece
            for piece in self._needed
            if not outer.intersection(piece.paths) and (piece.neutral or not with_text.intersection(piece.paths))
        ]

    @property
    def own_texts(self) -> list[Piece]:
        """The user's content that is still in the smallest request."""
        return self._remaining(self._pieces.texts())

    def _shrink(self) -> None:
        """Work from the outside in. Neutral text comes first, since it makes every later request small."""
        self._drop(self._pieces.texts())
        self._ask_for_streams()
        for group in self._pieces.outermost():
            self._needed += needed_among([piece for piece in self._remaining(group) if piece != _STREAM], self._drop)
        waiting = list(self._needed)
        while waiting:
            inner = needed_among(self._remaining(self._pieces.inside(waiting.pop())), self._drop)
            self._needed += inner
            waiting += inner
        self._needed += needed_among(self.own_texts, self._drop)

        self._streaming = {}
        if not self._drop([_STREAM] if self._pieces.without(self._gone).get("stream") else []):
            self._needed.append(_STREAM)

    def _ask_for_streams(self) -> None:
        """Stream from now on if that is refused in the same way, since only a stream can be stopped early."""
        if "model" in self.minimal and not self.minimal.get("stream"):
            self._streaming = {"stream": True}
            if not self._drop([]):
                self._streaming = {}

    def _drop(self, pieces: Sequence[Piece]) -> bool:
        """Take some pieces out, if the refusal holds without them."""
        body = self._pieces.without([*self._gone, *pieces]) | self._streaming
        if self._faults_of(body) - self._first_faults:
            return False  # a provider that says only "Bad request" would say it of a new fault too
        if not self._trials.answer_to(body, _KEPT_FOR_CONFIRMING).is_same_refusal(self._refusal):
            return False
        self._gone += pieces
        self.minimal = body
        return True

    def _faults_of(self, body: Json) -> set[str]:
        findings = lint_request(body, self._target.wire, self._target).findings
        return {finding.code for finding in findings if finding.code in _STRUCTURAL_FAULTS and not finding.harmless}

    def _remaining(self, pieces: list[Piece]) -> list[Piece]:
        removed: set[Path] = {path for piece in self._gone if not piece.neutral for path in piece.paths}
        gone = set(self._gone)

        def is_there(path: Path) -> bool:
            return not any(path[:length] in removed for length in range(len(path) + 1))

        return [piece for piece in pieces if piece not in gone and is_there(piece.paths[0])]
