"""Prepare the terminal for `chat --interactive`, which stays in the conversation after its first message."""

import os

from thinkcli.core.errors import UsageError
from thinkcli.ui.terminal.device import open_terminal


def read_from_terminal() -> None:
    """Point standard input at the terminal, once the piped input has been read."""
    try:
        terminal = open_terminal()
    except OSError:
        raise UsageError("--interactive needs a terminal.", "Leave it out to get a single answer.") from None
    with terminal:
        os.dup2(terminal.fileno(), 0)
