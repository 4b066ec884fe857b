"""The loop of an interactive chat: read a message or a slash command, handle it, and repeat."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from prompt_toolkit.application import create_app_session
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.output import create_output
from prompt_toolkit.output.plain_text import PlainTextOutput

from thinkcli.conversation.conversation import Conversation
from thinkcli.core.errors import TerminatedError, UnreachableError, UsageError
from thinkcli.core.model.choices import Display
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.secrets import Redactor
from thinkcli.store.attachments import Attachment
from thinkcli.store.resolver import Resolver
from thinkcli.store.setup import Setup
from thinkcli.ui.plain.output import is_capable, say
from thinkcli.ui.plain.view import View
from thinkcli.ui.repl import commands, history_commands
from thinkcli.ui.repl.chat import Chat, OpenView, remark
from thinkcli.ui.repl.mentions import is_one_file, mentioned_paths
from thinkcli.ui.repl.prompt import Prompt
from thinkcli.ui.terminal import keyboard
from thinkcli.ui.terminal.typeahead import Typeahead


class Repl:
    """An interactive chat in a terminal."""

    def __init__(
        self,
        conversation: Conversation,
        launch_setup: Setup,
        resolver: Resolver,
        display: Display,
        open_view: OpenView,
        attached: Sequence[Attachment],
    ) -> None:
        """`open_view` gives a fresh view for each turn."""
        self._chat = Chat(conversation, launch_setup, resolver, display, list(attached), self._view_for_command)
        self._open_view = open_view
        self._answers = sys.stdout
        self._stopped_by_esc = False
        self._listed_names: list[str] = []  # the mentions whose files wait for a second Enter

    def run(self, opening_message: str = "") -> None:
        """Handle the opening message, if there is one, and then each line until the user leaves."""
        screen = self._answers if self._answers.isatty() else sys.stderr  # a pipe gets only answers
        output = create_output(screen) if is_capable(screen) else PlainTextOutput(screen)
        with redirect_stdout(screen), create_app_session(output=output), keyboard.enter_is_newline(False):
            self._prompt = Prompt(self._chat)
            history_commands.recall(self._chat)
            remark("/help lists commands; Ctrl+D leaves.")
            staying = self._read_and_handle(opening_message)
            while staying:
                staying = self._read_and_handle()
            self._say_how_to_resume()

    def _read_and_handle(self, given_line: str = "") -> bool:
        """Handle one line, and report any error. Returns False when the user leaves."""
        try:
            say()
            draft = self._chat.draft
            self._chat.draft = ""
            listed_names = self._listed_names
            self._listed_names = []
            if given_line:
                self._prompt.show_as_typed(given_line)
            self._handle(given_line or self._prompt.read(draft), listed_names)
        except EOFError:
            return False
        except TerminatedError:
            raise
        except KeyboardInterrupt:
            pass
        except UsageError as error:
            remark(f"error: {error.with_hint}", "red")
        except UnreachableError as error:
            remark(f"error: {error}", "red")
        return True

    def _handle(self, line: str, listed_names: list[str]) -> None:
        chat = self._chat
        draft_files = chat.draft_files
        chat.draft_files = []
        command = re.fullmatch(r"(/[a-z]+)(?:\s+(.*))?", line.strip(), re.DOTALL)
        if command:
            commands.run(chat, command[1], chat.pastes.unfolded(command[2] or ""))
            return
        names = mentioned_paths(line)
        if names != listed_names:
            if listed_names:  # the mentions were edited, so the files that were listed for them do not go
                chat.pending = [attached for attached in chat.pending if attached not in draft_files]
            self._attach_mentioned(names, line)
        if line.strip() and not self._listed_names:
            self._send(line)

    def _attach_mentioned(self, names: list[str], text: str) -> None:
        """Attach what a message names with @. After a refusal, a folder or a pattern, it goes back to the editor."""
        if not names:
            return
        chat = self._chat
        try:
            added = chat.attach(names)
        except UsageError:
            chat.draft = text
            raise
        if all(map(is_one_file, names)):
            remark(f"Attached {', '.join(names)}.")
            return
        chat.draft = text
        chat.draft_files = added
        self._listed_names = names
        chat.say_pending()
        remark("Press Enter again to send, or Ctrl+C to discard.")

    def _send(self, text: str) -> None:
        """Send a message with the pending files. If Esc stops it before any answer, it goes back to the editor."""
        chat = self._chat
        files = chat.pending
        message = Message("user", (*(attached.part for attached in files), Text(chat.pastes.unfolded(text))))
        try:
            with self._view() as view:
                chat.conversation.send([message], view)
        finally:
            if any(kept is message for kept in chat.conversation.messages):
                chat.pending = []
                if self._stopped_by_esc and chat.conversation.is_unanswered:
                    chat.take_back()
                else:
                    if chat.conversation.is_unanswered:
                        chat.discarded_files[text] = files
                    self._suggest_recovery()

    @contextmanager
    def _view_for_command(self) -> Iterator[View]:
        earlier_step = self._chat.conversation.last_step
        try:
            with self._view() as view:
                yield view
        finally:
            if self._chat.conversation.last_step is not earlier_step:
                self._suggest_recovery()

    @contextmanager
    def _view(self) -> Iterator[View]:
        """A fresh view. The keys that are typed while it is open go to the next prompt."""
        typeahead = Typeahead(get_typeahead(self._prompt.input))
        say()
        try:
            with redirect_stdout(self._answers), self._open_view() as view:
                view.typeahead = typeahead
                view.prompt_follows = True
                yield view
        except KeyboardInterrupt:
            # Text typed ahead was meant to follow a reply that did not come, so it is offered for editing, not sent.
            for pasted in typeahead.pastes:
                self._chat.pastes.add(pasted)
            self._chat.draft = self._chat.pastes.folded(typeahead.text).rstrip("\n")
            typeahead.keys.clear()
            raise
        finally:
            store_typeahead(self._prompt.input, typeahead.keys + typeahead.after_stop)
            self._stopped_by_esc = typeahead.stopped

    def _suggest_recovery(self) -> None:
        """Name the commands that help, if the last reply failed or was cut short."""
        step = self._chat.conversation.last_step
        if not (step and step.reply):
            return
        if step.reply.found("context-too-long"):
            remark("/compact summarises the older turns, and /retry then sends this again. /undo takes it back.")
        elif step.reply.broke_off:
            remark("/retry sends your message again.")

    def _say_how_to_resume(self) -> None:
        conversation = self._chat.conversation
        if conversation.messages or conversation.session.attempts:
            remark(self._chat.totals())
        session = conversation.session
        if session.id and conversation.messages:
            agent = ["--acp", Redactor().command(conversation.agent.command)] if conversation.agent else []
            command = ["thinkcli", "chat", "--session", session.name or str(session.id), *agent]
            say(f"Resume: {shlex.join(command)}", "dim")
