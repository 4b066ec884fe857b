"""The slash commands that change which messages the conversation holds."""

import sys
import time
from collections.abc import Sequence

from msgspec.structs import replace
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.shortcuts import choice
from prompt_toolkit.shortcuts import clear as clear_screen

from thinkcli.conversation import compaction, history
from thinkcli.core.errors import UsageError
from thinkcli.core.model.messages import text_message
from thinkcli.store import sessions
from thinkcli.store.search import search
from thinkcli.store.sessions import Session, Summary
from thinkcli.store.setup import Setup
from thinkcli.ui.plain.output import is_capable, say
from thinkcli.ui.plain.reports import count_of
from thinkcli.ui.plain.sessions import show_list, warn_of_missing_secrets
from thinkcli.ui.repl import status
from thinkcli.ui.repl.chat import Chat, remark
from thinkcli.ui.terminal.screen import Screen
from thinkcli.ui.terminal.transcript import show_transcript

_RECALLED_PROMPT = 300  # characters


def retry(chat: Chat, argument: str) -> None:
    """Send the last message again."""
    with chat.open_view() as view:
        chat.conversation.retry(view)


def undo(chat: Chat, argument: str) -> None:
    """Take back the last turn, and put its message in the editor."""
    chat.take_back()
    remark("Took back your last message. Ctrl+C clears it from the editor.")


def compact(chat: Chat, argument: str) -> None:
    """Replace the older turns with a summary in what the model is sent."""
    before = status.estimated_tokens(chat.conversation)
    with chat.open_view() as view:
        turns = compaction.compact(chat.conversation, view.show)
    after = status.estimated_tokens(chat.conversation)
    saving = f"saves about {count_of(before - after, 'token')} of {before:,}" if after < before else "saves no tokens"
    remark(f"The model now gets a summary in place of {count_of(turns, 'turn')}, which {saving}.")


def rename(chat: Chat, argument: str) -> None:
    """Give the conversation a name by which it can be resumed."""
    if not chat.conversation.policy.save:
        raise UsageError("This conversation is not being stored, so it cannot have a name.")
    if not argument:
        raise UsageError("Give a name, as in /rename primes.")
    chat.conversation.session.rename(argument)
    remark(f"This conversation is now named '{argument}'.")


def clear(chat: Chat, argument: str) -> None:
    """Clear the screen, and start a new conversation with the current setup."""
    clear_screen()
    _switch(chat, Session(), chat.conversation.setup)
    remark("New conversation, with the same settings.")


def new(chat: Chat, argument: str) -> None:
    """Start a new conversation with the setup from the command line."""
    _switch(chat, Session(), chat.launch_setup)
    remark("New conversation.")


def resume(chat: Chat, argument: str) -> None:
    """Open a conversation by its name or number, or let the user pick from the newest that hold the text."""
    found = sessions.find(argument) if argument else None
    if not found:
        limit = max(Screen().height - 4, 3)
        offered = [match.summary for match in search(argument, limit)] if argument else sessions.summaries(limit)
        if not offered and argument:
            raise UsageError(f"No conversation holds '{argument}'.")
        if not offered:
            raise UsageError("There is no stored conversation yet.")
        found = _pick(offered)
    if found:
        session = Session.open(found)
        setup = chat.launch_setup
        if session.setup and session.setup.provider and not chat.conversation.agent:
            setup = session.setup.with_secrets_of(chat.launch_setup)
        _switch(chat, session, setup)
        recall(chat)


def _switch(chat: Chat, session: Session, setup: Setup) -> None:
    chat.conversation.switch_to(session, setup)
    chat.conversation.toolbox.forget_approvals()
    warn_of_missing_secrets(setup)
    if chat.pending:
        chat.say_pending()


def recall(chat: Chat) -> None:
    """Show the last turn of a resumed conversation."""
    messages = chat.conversation.messages
    asked = history.last_prompt(messages)
    if asked is None:
        return
    remark(f"Resumed at turn {sum(message.role == 'user' for message in messages) + 1}.")
    prompt = sessions.typed_text(messages[asked])
    if len(prompt) > _RECALLED_PROMPT:
        prompt = f"{prompt[:_RECALLED_PROMPT]}…"
    replies = [replace(message, usage=None) for message in messages[asked + 1 :] if not message.summarises]
    if is_capable(sys.stdout):
        show_transcript([text_message("user", prompt), *replies], "hidden" if chat.display == "hidden" else "collapsed")
    else:
        say("\n\n".join([f"› {prompt}", *(reply.text for reply in replies if reply.text)]))


def _pick(offered: Sequence[Summary]) -> Summary | None:
    """Let the user pick a conversation. A dumb terminal only gets a list, and so no choice is returned."""
    if not is_capable(sys.stdout):
        show_list([(summary, summary.title) for summary in offered], "first message")
        say("/resume ID opens one.")
        return None
    bindings = KeyBindings()
    bindings.add("escape", eager=True)(lambda event: event.app.exit(result=None))
    width = Screen().width - 9  # for the picker's own mark and number
    options = [(summary, status.one_line(_label(summary), width)) for summary in offered]
    return choice("Enter resumes; Esc cancels.", options=options, key_bindings=bindings)


def _label(summary: Summary) -> str:
    name = f"{summary.name}: " if summary.name else ""
    return f"{time.strftime('%m-%d', time.localtime(summary.updated))} {name}{summary.title}"
