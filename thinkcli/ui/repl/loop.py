"""The conversation's prompt."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session, get_app, run_in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input.typeahead import store_typeahead
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyBindings, KeyPress, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.plain_text import PlainTextOutput

from thinkcli.conversation.conversation import Conversation
from thinkcli.core.errors import TerminatedError, UnreachableError, UsageError
from thinkcli.core.model.events import Reply
from thinkcli.core.model.messages import Image, Message, Text
from thinkcli.store import sessions
from thinkcli.ui.plain.output import inert, is_capable, say, warn
from thinkcli.ui.plain.views import View
from thinkcli.ui.repl.commands import Commands

Present = Callable[[Callable[[View], Reply]], object]
"""Runs one exchange in a fresh view."""


def converse(conversation: Conversation, present: Present, attachments: Sequence[Text | Image]) -> None:
    answers = sys.stdout
    screen = answers if answers.isatty() else sys.stderr  # a pipe gets only answers

    def to_stdout(act: Callable[[View], Reply]) -> None:
        with redirect_stdout(answers):
            present(act)

    output = create_output(screen) if is_capable(screen) else PlainTextOutput(screen)
    with redirect_stdout(screen), create_app_session(output=output):
        _Repl(conversation, to_stdout, attachments).run()


class _Repl:
    def __init__(self, conversation: Conversation, present: Present, attachments: Sequence[Text | Image]) -> None:
        self._conversation = conversation
        self._present = present
        self._commands = Commands(conversation, lambda: self._exchange(conversation.retry))
        self._commands.attachments += attachments
        earlier: list[str] = []
        with suppress(UsageError):
            earlier = list(map(inert, sessions.recent_prompts()))
        os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")  # nothing here needs to ask where the cursor is
        self._prompt: PromptSession[str] = PromptSession(
            [("bold ansicyan", "› ")],
            multiline=True,
            prompt_continuation="  ",
            history=InMemoryHistory(earlier),
            completer=_CommandCompleter(self._commands),
            complete_while_typing=Condition(lambda: get_app().current_buffer.text.startswith("/")),
            reserve_space_for_menu=5,
            key_bindings=self._bindings(),
        )

    def run(self) -> None:
        self._commands.status()
        turns = sum(message.role == "user" for message in self._conversation.messages)
        resumed = f"Resumed at turn {turns + 1}. " if turns else ""
        say(f"{resumed}/help lists commands; Ctrl+D leaves.", "dim")
        while True:
            try:
                say()
                self._handle(self._prompt.prompt())
            except EOFError:
                return
            except TerminatedError:
                raise
            except KeyboardInterrupt:
                pass
            except (UsageError, UnreachableError) as error:
                warn(f"error: {error}", "red")

    def _handle(self, line: str) -> None:
        if command := re.fullmatch(r"(/[a-z]+)(?:\s+(.*))?", line.strip(), re.DOTALL):
            self._commands.run(command[1], command[2] or "")
        elif line.strip():
            message = Message("user", (*self._commands.attachments, Text(line)))
            self._commands.attachments = []
            self._exchange(partial(self._conversation.send, [message]))

    def _exchange(self, act: Callable[[View], Reply]) -> None:
        def keeping_keys(view: View) -> Reply:
            try:
                return act(view)
            finally:
                view.pause()
                keys: list[KeyPress] = []
                Vt100Parser(keys.append).feed_and_flush(view.typed_ahead)
                store_typeahead(self._prompt.input, keys)

        say()
        self._present(keeping_keys)
        if (turn := self._conversation.last_turn) and turn.reply and turn.reply.finish in ("error", "truncated"):
            say("/retry sends your message again.", "dim")

    def _bindings(self) -> KeyBindings:
        bindings = KeyBindings()

        @bindings.add("enter")
        def send(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if buffer.document.text_before_cursor.endswith("\\"):
                buffer.delete_before_cursor()
                buffer.insert_text("\n")
            else:
                buffer.validate_and_handle()

        @bindings.add("escape", "enter")
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @bindings.add("c-t")
        def reasoning(event: KeyPressEvent) -> None:
            run_in_terminal(show_reasoning)

        def show_reasoning() -> None:
            with suppress(UsageError):
                self._commands.reasoning()

        return bindings


class _CommandCompleter(Completer):
    def __init__(self, commands: Commands) -> None:
        self._table = commands.table

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        name, space, argument = document.text_before_cursor.partition(" ")
        if not space and name.startswith("/"):
            for known, command in self._table.items():
                if known.startswith(name):
                    yield Completion(known, -len(name), display_meta=command.summary)
        elif name == "/file":
            yield from PathCompleter(expanduser=True).get_completions(Document(argument), complete_event)
        elif name in self._table:
            for choice in self._table[name].choices():
                if argument.lower() in choice.lower():
                    yield Completion(choice, -len(argument))
