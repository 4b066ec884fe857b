"""Shrink a refused request for as long as it draws the same refusal."""

from collections.abc import Sequence

from thinkcli.core.jsontext import Json
from thinkcli.core.model.rules import Target
from thinkcli.diagnose.bisecting import needed_among
from thinkcli.diagnose.lint import lint_request
from thinkcli.diagnose.shrinking.pieces import Piece, Pieces
from thinkcli.diagnose.shrinking.trials import Answer, StoppedError, Trials

_STRUCTURAL_FAULTS = ("request-invalid", "history-changed", "reasoning-missing")
_TRIED_LAST = [Piece(((name,),)) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens", "stream")]
"""These keep accepted replies cheap, and some providers demand them."""
_MISSES_BEFORE_A_CHECK = 5


class UnsteadyError(Exception):
    """A refusal has not come again."""


class Shrinker:
    """Shrinks the request that `pieces` leave without `gone`, which drew `refusal`."""

    def __init__(self, pieces: Pieces, gone: Sequence[Piece], refusal: Answer, trials: Trials, target: Target) -> None:
        self._pieces = pieces
        self._gone = list(gone)
        self._refusal = refusal
        self._trials = trials
        self._target = target
        self._misses: int | None = 0  # None once the refusal has come a second time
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

    def _shrink(self) -> None:
        """Work from the outside in. Neutral text comes first, since it makes every later request small."""
        self._drop(self._remaining(self._pieces.texts()))
        conversation, fields = map(self._remaining, self._pieces.outermost())
        self._needed += needed_among(conversation, self._drop)
        self._needed += needed_among([field for field in fields if field not in _TRIED_LAST], self._drop)
        waiting = list(self._needed)
        while waiting:
            inner = needed_among(self._remaining(self._pieces.inside(waiting.pop())), self._drop)
            self._needed += inner
            waiting += inner
        self._needed += needed_among(self._remaining(self._pieces.texts()), self._drop)
        for field in fields:
            if field in _TRIED_LAST and self._can_do_without(field) and not self._drop([field]):
                self._needed.append(field)

    def _can_do_without(self, field: Piece) -> bool:
        """Whether the provider accepts a request that lacks both a field and the suspects."""
        body = self._pieces.without([*self._gone, *self.suspects, field])
        return self._trials.answer_to(body, sparing=True).failure is None

    def _drop(self, pieces: Sequence[Piece]) -> bool:
        """Take some pieces out, if the refusal holds without them."""
        if not pieces:
            return True
        body = self._pieces.without([*self._gone, *pieces])
        if self._faults_of(body) - self._first_faults:
            return False  # a provider that says only "Bad request" would say it of a new fault too
        if not self._trials.answer_to(body, sparing=True).is_same_refusal(self._refusal):
            self._count_miss()
            return False
        self._misses = None
        self._gone += pieces
        self.minimal = body
        return True

    def _count_miss(self) -> None:
        """Send the first request again if no other has been refused, in case that refusal was a passing fault."""
        if self._misses is None:
            return
        self._misses += 1
        if self._misses == _MISSES_BEFORE_A_CHECK:
            self._trials.forget(self.minimal)
            if not self._trials.answer_to(self.minimal, sparing=True).is_same_refusal(self._refusal):
                raise UnsteadyError("The same request was not refused in that way again, so it has no cause to find.")

    def _faults_of(self, body: Json) -> set[str]:
        findings = lint_request(body, self._target.wire, self._target).findings
        return {finding.code for finding in findings if finding.code in _STRUCTURAL_FAULTS and not finding.harmless}

    def _remaining(self, pieces: list[Piece]) -> list[Piece]:
        return self._pieces.remaining(pieces, self._gone)
