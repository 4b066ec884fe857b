"""The exceptions of the commands and the library. A failed reply is a `Finish` event, and raises only if asked to."""

from collections.abc import Iterable


class UsageError(Exception):
    """A wrong call, setting or input file. The message names the cause, and never a command-line option."""

    def __init__(self, message: str, hint: str = "", path: str = "") -> None:
        super().__init__(message)
        self.hint = hint
        """Advice for the command line, which may name options."""
        self.path = path
        """For an error in a request, the path of the field concerned."""

    @property
    def with_hint(self) -> str:
        return f"{self} {self.hint}".rstrip()


class WrongTypeError(UsageError, TypeError):
    """The library was given a value of a type that it does not accept."""


class ReplyError(Exception):
    """A reply failed or broke off. Only `Reply.raise_for_error` raises this."""

    def __init__(self, message: str, status: int | None = None, request_id: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        """The provider's own words, where it gave any."""
        self.status = status
        self.request_id = request_id

    def __str__(self) -> str:
        facts = [f"HTTP {self.status}"] if self.status else []
        if self.request_id:
            facts.append(f"request {self.request_id}")
        return f"{self.message} ({', '.join(facts)})" if facts else self.message


class UnreachableError(Exception):
    """A provider or an agent did not answer, or refused the key."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if a response came."""


class TerminatedError(KeyboardInterrupt):
    """Raised on SIGTERM or SIGHUP. It acts like Ctrl+C, but also ends a conversation."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Suggest the choice nearest to `word`, in a sentence with a leading space; empty if none is near."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[near[0]]}'?" if near else ""
