"""Prepare the terminal for `chat --interactive`, which stays in the conversation after its first message."""

import os
import sys

from thinkcli.core.errors import UsageError


def read_from_terminal() -> None:
    """Point standard input at the terminal, once the piped input has been read."""
    try:
        terminal = os.open("CONIN$" if sys.platform == "win32" else os.ttyname(2), os.O_RDWR)
    except OSError:
        raise UsageError("--interactive needs a terminal.", "Leave it out to get a single answer.") from None
    os.dup2(terminal, 0)
    os.close(terminal)


def type_ahead(message: str) -> None:
    """Enter a message at the chat's first prompt, as if the user had typed it."""
    from prompt_toolkit.input import create_input
    from prompt_toolkit.input.typeahead import store_typeahead
    from prompt_toolkit.key_binding import KeyPress
    from prompt_toolkit.keys import Keys

    store_typeahead(create_input(), [KeyPress(Keys.BracketedPaste, message), KeyPress(Keys.Enter, "\r")])
