"""Find the paths whose removal makes a provider accept a request that it refuses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.rules import Target
from thinkcli.diagnose.bisecting import needed_among
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.edits import Path, shown_path
from thinkcli.diagnose.shrinking import content
from thinkcli.diagnose.shrinking.pieces import Piece, Pieces
from thinkcli.diagnose.shrinking.shrink import Shrinker, UnsteadyError
from thinkcli.diagnose.shrinking.side_effects import acting_pieces
from thinkcli.diagnose.shrinking.trials import Answer, StoppedError, Trials

_MOST_TRIED_ALONE = 4


class Outcome(Struct, kw_only=True):
    """What a search has found."""

    first: Answer
    requests: int = 0
    minimal: Json | None = None
    paths: list[str] = []
    """The places without which the original request was seen to be accepted."""
    suspects: list[str] = []
    """The places that the smallest request still needs."""
    own_texts: list[str] = []
    """The places in the smallest request that still hold values of the user's own."""
    left_out: list[str] = []
    stopped: str = ""
    """Why the search ended early, if it did."""

    def to_dict(self) -> Json:
        error = self.first.failure.message if self.first.failure else None
        found = {"minimal": self.minimal, "paths": self.paths, "suspects": self.suspects, "own_texts": self.own_texts}
        answer = {"status": self.first.status, "error": error, "requests": self.requests}
        return answer | found | {"left_out": self.left_out, "stopped": self.stopped or None}

    def as_check(self, target: Target, name: str) -> Check:
        if self.first.failure is None and self.left_out:
            detail = f"The provider accepts it without {', '.join(self.left_out)}, which was not tested."
            return Check("live", target.model, "unsure", detail, target.provider, name)
        if self.first.failure is None:
            return Check("live", target.model, "pass", "The provider accepts it.", target.provider, name)
        detail = "\n".join([self.first.failure.message, *self.paths])
        return Check("live", target.model, "fail", detail, target.provider, name)


class CauseSearch:
    """Sends a request, shrinks it if it is refused, and tests what it has found on the original."""

    def __init__(self, body: Json, target: Target, trials: Trials) -> None:
        self._body = body
        self._target = target
        self._trials = trials
        self._pieces = Pieces(body)
        self._left_out = acting_pieces(body)
        self._first_shrinker: Shrinker | None = None
        self.outcome: Outcome | None = None
        """What is known so far, which an interrupt leaves in place."""

    def run(self) -> Outcome:
        try:
            first = self._answer_without([])
        except StoppedError as error:
            assert error.answer
            return Outcome(first=error.answer, requests=self._trials.made, stopped=str(error))
        self.outcome = outcome = Outcome(first=first, left_out=self.left_out)
        try:
            if first.failure and (first.failure.kind == "context-too-long" or first.status == 413):
                outcome.stopped = "The request is too long as a whole, so no part of it is the cause."
            elif first.failure:
                outcome.paths = self._shown(self._causes(first))
        except StoppedError as error:
            outcome.stopped = str(error)
        except UnsteadyError as error:
            outcome.stopped = str(error)
            self._first_shrinker = None
        finally:
            self._complete(outcome)
        return outcome

    @property
    def left_out(self) -> list[str]:
        """The places that are never sent, because the provider would act on them."""
        return self._shown(self._left_out)

    def _answer_without(self, pieces: list[Piece]) -> Answer:
        return self._trials.answer_to(self._pieces.without([*self._left_out, *pieces]))

    def _complete(self, outcome: Outcome) -> None:
        outcome.requests = self._trials.made
        shrinker = self._first_shrinker
        if shrinker:
            outcome.minimal = shrinker.minimal
            outcome.suspects = self._shown(shrinker.suspects)
            outcome.own_texts = list(map(shown_path, content.left_in(shrinker.minimal)))
            outcome.stopped = outcome.stopped or shrinker.stopped

    def _causes(self, refusal: Answer) -> list[Piece]:
        """Shrink the request, and shrink it again without the suspects for as long as it has another fault."""
        causes: list[Piece] = []
        unproven: list[Piece] = []
        while refusal.failure:
            shrinker = Shrinker(self._pieces, [*self._left_out, *causes], refusal, self._trials, self._target)
            self._first_shrinker = self._first_shrinker or shrinker
            shrinker.run()
            suspects = shrinker.suspects
            if not suspects:
                return []
            cures = []
            if len(suspects) <= _MOST_TRIED_ALONE and not shrinker.stopped:
                cures = [piece for suspect in suspects for piece in self._cure_by(suspect, causes)]
            causes += cures or suspects
            unproven += [] if cures else suspects
            refusal = self._answer_without(causes)
        return self._without_bystanders(causes, unproven)

    def _without_bystanders(self, causes: list[Piece], unproven: list[Piece]) -> list[Piece]:
        """Put back each unproven suspect that the provider accepts, for as long as there are requests left."""

        def put_back(pieces: Sequence[Piece]) -> bool:
            rest = [cause for cause in causes if cause not in pieces]
            is_accepted = self._answer_without(rest).failure is None
            if is_accepted:
                causes[:] = rest
            return is_accepted

        with suppress(StoppedError):
            needed_among(unproven, put_back)
        return causes

    def _cure_by(self, suspect: Piece, earlier: list[Piece]) -> list[Piece]:
        """Return the suspect, with its like if need be, if the request is accepted without them. Otherwise nothing."""
        for pieces in self._ever_wider(suspect):
            if self._answer_without([*earlier, *pieces]).failure is None:
                return pieces
        return []

    def _ever_wider(self, suspect: Piece) -> Iterator[list[Piece]]:
        """Yield a piece alone, then with those of the same value, and then with all of its kind."""
        yield [suspect]
        value = self._pieces.value_at(suspect.paths[0])
        kind = self._kind_of(suspect)
        others = self._pieces.texts() if suspect.neutral else self._pieces.everything()
        alike = [piece for piece in self._pieces.remaining(others, self._left_out) if self._kind_of(piece) == kind]
        yield [piece for piece in alike if self._pieces.value_at(piece.paths[0]) == value]
        is_plain_turn = len(suspect.paths) == 1 and kind[-1] in ("user", "assistant")
        if not (suspect.neutral or is_plain_turn):
            yield alike

    def _kind_of(self, piece: Piece) -> tuple[object, ...]:
        """The field that a piece is in, and its key. For an item of a list, its role or type stands for the key."""
        path = piece.paths[0]
        if isinstance(path[-1], str):
            return path[0], path[-1]
        item = as_object(self._pieces.value_at(path))
        return path[0], path[-2], len(piece.paths) > 1, item.get("role") or item.get("type")

    def _shown(self, pieces: list[Piece]) -> list[str]:
        """Write the paths of some pieces. All the items of a field are written as that field."""
        paths: list[Path] = list(dict.fromkeys(path for piece in pieces for path in piece.paths))
        for name, value in self._body.items():
            items = {(name, index) for index in range(len(value))} if isinstance(value, list) else set()
            if len(items) > 1 and items <= set(paths):
                paths = [(name,), *(path for path in paths if path not in items)]
        return list(map(shown_path, paths))
