"""Read the answer to a question from the terminal itself, so that piped input can never answer."""

import os
import sys
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

_ESCAPE_DELAY = 0.05  # seconds to wait for the rest of a key that begins like Esc


def read_answer(question: str, terminal: TextIO) -> str:
    """Read one line. Esc raises KeyboardInterrupt, as Ctrl+C does, and Ctrl+D raises EOFError."""
    os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")  # nothing here needs to ask where the cursor is
    bindings = KeyBindings()

    @bindings.add("escape", eager=True)
    def stop(event: KeyPressEvent) -> None:
        event.app.exit(exception=KeyboardInterrupt())

    keys = create_input(terminal)
    with create_app_session(keys, create_output(sys.stderr)):
        session: PromptSession[str] = PromptSession([("bold", question)], key_bindings=bindings)
        session.app.ttimeoutlen = _ESCAPE_DELAY
        try:
            return session.prompt()
        finally:
            clear_typeahead(keys)  # a stray key must not answer the next question
