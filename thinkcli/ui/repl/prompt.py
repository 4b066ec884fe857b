"""The line editor in which a message is written."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app, run_in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_done, is_searching
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import ConditionalContainer, FormattedTextControl, HSplit, Window
from prompt_toolkit.lexers import SimpleLexer

from thinkcli.core.errors import UsageError
from thinkcli.store import sessions
from thinkcli.ui.plain.output import is_capable, say
from thinkcli.ui.repl import answer_commands, mentions, status
from thinkcli.ui.repl.chat import Chat, remark
from thinkcli.ui.repl.commands import COMMANDS

_USER_STYLE = "bold ansicyan"


class Prompt:
    """The line editor, with earlier prompts as its history, completion, and the status line below it."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._facts: list[status.Fact] = []
        earlier: list[str] = []
        with suppress(UsageError):
            earlier = list(map(chat.editable, sessions.recent_prompts()))
        os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")  # nothing here needs to ask where the cursor is
        self._session: PromptSession[str] = PromptSession(
            [(_USER_STYLE, "› ")],
            lexer=SimpleLexer(_USER_STYLE),
            multiline=True,
            prompt_continuation="  ",
            history=InMemoryHistory(earlier),
            completer=_ChatCompleter(chat),
            complete_while_typing=Condition(lambda: get_app().current_buffer.text.startswith("/")),
            reserve_space_for_menu=5,
            key_bindings=_bindings(chat),
            enable_suspend=True,
            tempfile_suffix=".md",
        )
        self.input = self._session.input
        # prompt_toolkit's own toolbar would need the cursor's position, and would sit at the foot of the screen.
        status_line = Window(FormattedTextControl(self._status_text), height=1, style="dim")
        if is_capable(sys.stdout):
            layout = self._session.layout
            layout.container = HSplit([layout.container, ConditionalContainer(status_line, ~is_done)])

    def read(self, draft: str) -> str:
        """Let the user write a message, starting from `draft`. Long pastes in it are still folded."""
        self._facts = status.facts_of(self._chat.conversation, self._chat.pending)
        if not is_capable(sys.stdout):  # such a terminal cannot draw below the prompt
            remark(self._status_text())
        return self._session.prompt(default=draft)

    def show_as_typed(self, text: str) -> None:
        """Print a message from the command line as if it had been typed, and add it to the history."""
        say(f"› {text}".replace("\n", "\n  "), "bold cyan")
        self._session.history.append_string(text)

    def _status_text(self) -> str:
        return status.fitted(self._facts, self._session.output.get_size().columns - 1)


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

    @bindings.add(Keys.BracketedPaste, filter=~is_searching)
    def paste(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text(chat.pastes.add(event.data))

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


class _ChatCompleter(Completer):
    """Completes the names of slash commands, their arguments, and paths after an @."""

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
        else:
            yield from mentions.completions(document.text_before_cursor, complete_event)
