"""Remember which conversation was last held in a terminal, so that `--continue` can prefer it to a script's."""

from contextlib import suppress
from pathlib import Path

from thinkcli.core.errors import UsageError
from thinkcli.store import files, sessions


def remember(session_id: int) -> None:
    with suppress(UsageError):  # without the note, the newest conversation is continued
        if _remembered() != str(session_id):
            files.write(_path(), str(session_id), private=True)


def to_continue(in_terminal: bool) -> sessions.Summary:
    """Find the conversation that `--continue` resumes."""
    found = sessions.find(_remembered()) if in_terminal else None
    return found or sessions.newest(answered=True)


def _remembered() -> str:
    with suppress(UsageError):
        return files.read_text(_path())
    return ""


def _path() -> Path:
    return files.home("data") / "last-conversation"
