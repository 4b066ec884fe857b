"""The table of slash commands."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import NamedTuple, get_args

from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.model.choices import Effort, Thinking
from thinkcli.ui.plain.output import say, say_table, terminal_width
from thinkcli.ui.repl import answer_commands as answers
from thinkcli.ui.repl import history_commands as history
from thinkcli.ui.repl import models
from thinkcli.ui.repl import setup_commands as setup
from thinkcli.ui.repl.chat import Chat

_KEYS = (
    ("@PATH", "attach a file from within a message; Tab completes it"),
    ("Ctrl+T", "fold or unfold the reasoning; at the prompt, read it"),
    ("Ctrl+J", "start a new line, as does Alt+Enter"),
    ("Ctrl+X Ctrl+E", "write the message in your editor"),
    ("Esc, Ctrl+C", "stop the reply; before an answer, Esc gives your message back"),
    ("Ctrl+Z, Ctrl+D", "suspend the chat, or leave it"),
)
_ALIASES = {"/exit": "/quit"}
_TWO_COLUMNS = 80  # the width from which /help has room for them


class Command(NamedTuple):
    """A slash command. An empty `usage` means that it takes no argument, and `choices` lists what Tab completes."""

    usage: str
    summary: str
    run: Callable[[Chat, str], None]
    choices: Callable[[Chat], Iterable[str]] = lambda chat: ()


def run(chat: Chat, name: str, argument: str) -> None:
    """Run the slash command with this name."""
    name = _ALIASES.get(name, name)
    if name not in COMMANDS:
        raise UsageError(f"There is no command {name}.{did_you_mean(name, COMMANDS) or ' /help lists them.'}")
    if argument and not COMMANDS[name].usage:
        raise UsageError(f"{name} takes nothing after it.")
    COMMANDS[name].run(chat, argument)


def _help(chat: Chat, argument: str) -> None:
    rows = [(f"{name} {command.usage}".strip(), command.summary) for name, command in COMMANDS.items()]
    if terminal_width() >= _TWO_COLUMNS:
        half = (len(rows) + 1) // 2
        say_table((), [left + right for left, right in zip_longest(rows[:half], rows[half:], fillvalue=("", ""))])
    else:
        say_table((), rows)
    say()
    say_table((), _KEYS)


def _leave(chat: Chat, argument: str) -> None:
    raise EOFError


def _model_ids(chat: Chat) -> Iterable[str]:
    return models.model_ids(chat.conversation.catalog)


def _pending_paths(chat: Chat) -> list[str]:
    return [str(attached.path) for attached in chat.pending]


COMMANDS = {
    "/model": Command("[MODEL]", "list or change models", setup.model, _model_ids),
    "/thinking": Command("on|off", "switch thinking", setup.thinking, lambda chat: get_args(Thinking)),
    "/effort": Command("[LEVEL]", "how hard to think", setup.effort, lambda chat: get_args(Effort)),
    "/budget": Command("TOKENS", "how long to think", setup.budget),
    "/temperature": Command("[X]", "how much answers vary", setup.temperature),
    "/preset": Command("[NAME]", "list or apply presets", setup.preset, lambda chat: chat.resolver.settings.presets),
    "/system": Command("TEXT|off", "set the system prompt", setup.system),
    "/file": Command("PATH", "attach files", setup.file),
    "/drop": Command("[PATH]", "remove attached files", setup.drop, _pending_paths),
    "/tools": Command("", "list connected tools", setup.tools),
    "/copy": Command("[N]", "copy answer or block N", answers.copy),
    "/save": Command("[N] FILE", "save answer or block N", answers.save),
    "/reasoning": Command("[N]", "read the reasoning", answers.reasoning),
    "/request": Command("", "show the last request", answers.request),
    "/usage": Command("", "tokens, cost and time", answers.usage),
    "/retry": Command("", "ask again", history.retry),
    "/undo": Command("", "edit the last message", history.undo),
    "/compact": Command("", "summarise older turns", history.compact),
    "/rename": Command("NAME", "name the conversation", history.rename),
    "/resume": Command("[TEXT]", "open an earlier one", history.resume),
    "/new": Command("", "start a new one", history.new),
    "/clear": Command("", "new, same settings", history.clear),
    "/help": Command("", "show this list", _help),
    "/quit": Command("", "leave", _leave),
}
