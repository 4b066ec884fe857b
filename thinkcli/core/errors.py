"""The exceptions that end a command. A failed reply is not one of them: it is a `Finish` event."""

from collections.abc import Iterable


class UsageError(Exception):
    """A wrong call, setting or input file. The message names the cause, and never a command-line option."""

    def __init__(self, message: str, hint: str = "", path: str = "") -> None:
        super().__init__(message)
        self.hint = hint
        """What to do about it on the command line."""
        self.path = path
        """For an error in a request: what it concerns."""

    @property
    def with_hint(self) -> str:
        return f"{self} {self.hint}".rstrip()


class WrongTypeError(UsageError, TypeError):
    """The library was given a value of a type that it does not take."""


class UnreachableError(Exception):
    """A provider or an agent did not answer, or refused the key."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if a response came."""


class TerminatedError(KeyboardInterrupt):
    """SIGTERM or SIGHUP: like Ctrl+C, except that it also ends a conversation."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest choice; empty if none is near."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[near[0]]}'?" if near else ""
