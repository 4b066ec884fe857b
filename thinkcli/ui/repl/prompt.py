"""The line editor in which a message is written."""

import os
from collections.abc import Iterable
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app, run_in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from thinkcli.core.errors import UsageError
from thinkcli.store import sessions
from thinkcli.ui.plain.output import inert
from thinkcli.ui.repl import answer_commands
from thinkcli.ui.repl.chat import Chat
from thinkcli.ui.repl.commands import COMMANDS


def new_prompt(chat: Chat) -> PromptSession[str]:
    """Build the line editor, with earlier prompts as its history and completion for slash commands."""
    earlier: list[str] = []
    with suppress(UsageError):
        earlier = list(map(inert, sessions.recent_prompts()))
    os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")  # nothing here needs to ask where the cursor is
    return PromptSession(
        [("bold ansicyan", "› ")],
        multiline=True,
        prompt_continuation="  ",
        history=InMemoryHistory(earlier),
        completer=_CommandCompleter(chat),
        complete_while_typing=Condition(lambda: get_app().current_buffer.text.startswith("/")),
        reserve_space_for_menu=5,
        key_bindings=_bindings(chat),
        tempfile_suffix=".md",
    )


def _bindings(chat: Chat) -> KeyBindings:
    bindings = KeyBindings()

    @bindings.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
            return
        earlier_entries = buffer.history.get_strings()
        if buffer.working_index < len(earlier_entries):
            chat.recall_files(earlier_entries[buffer.working_index])
        buffer.validate_and_handle()

    @bindings.add("escape", "enter")
    @bindings.add("c-j")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @bindings.add("c-x", "c-e")
    def edit(event: KeyPressEvent) -> None:
        event.current_buffer.open_in_editor()

    @bindings.add("c-c", filter=~is_searching)
    def clear(event: KeyPressEvent) -> None:
        chat.discard_draft(event.current_buffer.text)
        event.current_buffer.append_to_history()  # so that Up brings the draft back
        event.app.exit(exception=KeyboardInterrupt, style="class:aborting")

    @bindings.add("c-t")
    def reasoning(event: KeyPressEvent) -> None:
        run_in_terminal(show_reasoning)

    def show_reasoning() -> None:
        with suppress(UsageError):
            answer_commands.reasoning(chat, "")

    return bindings


class _CommandCompleter(Completer):
    """Completes the names of slash commands, and their arguments."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        name, space, argument = document.text_before_cursor.partition(" ")
        if not space and name.startswith("/"):
            for known, command in COMMANDS.items():
                if known.startswith(name):
                    yield Completion(known, -len(name), display_meta=command.summary)
        elif name in ("/file", "/save"):
            yield from PathCompleter(expanduser=True).get_completions(Document(argument), complete_event)
        elif name in COMMANDS:
            for choice in COMMANDS[name].choices(self._chat):
                if argument.lower() in choice.lower():
                    yield Completion(choice, -len(argument))
