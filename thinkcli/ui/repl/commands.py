"""The table of slash commands."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, get_args

from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.model.choices import Effort, Thinking
from thinkcli.ui.plain.output import say, say_table
from thinkcli.ui.repl import answer_commands as answers
from thinkcli.ui.repl import history_commands as history
from thinkcli.ui.repl import setup_commands as setup
from thinkcli.ui.repl.chat import Chat

_KEYS = (
    ("Ctrl+T", "fold or unfold the reasoning; at the prompt, read it"),
    ("Ctrl+J", "a new line; so is Alt+Enter, or \\ and then Enter"),
    ("Ctrl+X Ctrl+E", "write the message in your editor"),
    ("Esc, Ctrl+C", "stop the reply; before an answer, Esc gives your message back"),
    ("Ctrl+D", "leave"),
)


class Command(NamedTuple):
    """A slash command. An empty `usage` means that it takes no argument, and `choices` lists what Tab completes."""

    usage: str
    summary: str
    run: Callable[[Chat, str], None]
    choices: Callable[[Chat], Iterable[str]] = lambda chat: ()


def run(chat: Chat, name: str, argument: str) -> None:
    """Run the slash command with this name."""
    if name not in COMMANDS:
        raise UsageError(f"There is no command {name}.{did_you_mean(name, COMMANDS) or ' /help lists them.'}")
    if argument and not COMMANDS[name].usage:
        raise UsageError(f"{name} takes nothing after it.")
    COMMANDS[name].run(chat, argument)


def _help(chat: Chat, argument: str) -> None:
    say_table((), [(f"{name} {command.usage}", command.summary) for name, command in COMMANDS.items()])
    say()
    say_table((), _KEYS)


def _leave(chat: Chat, argument: str) -> None:
    raise EOFError


def _model_ids(chat: Chat) -> Iterable[str]:
    return chat.conversation.catalog.model_ids()


def _pending_paths(chat: Chat) -> list[str]:
    return [str(attached.path) for attached in chat.pending]


COMMANDS = {
    "/thinking": Command("on|off|auto", "turn thinking on or off", setup.thinking, lambda chat: get_args(Thinking)),
    "/effort": Command("[LEVEL]", "how hard to think", setup.effort, lambda chat: get_args(Effort)),
    "/budget": Command("TOKENS", "how long to think", setup.budget),
    "/model": Command("[MODEL]", "list or change the model", setup.model, _model_ids),
    "/preset": Command("[NAME]", "list or apply presets", setup.preset, lambda chat: chat.resolver.settings.presets),
    "/system": Command("TEXT|off", "set the system prompt", setup.system),
    "/file": Command("PATH", "attach files to the next message", setup.file),
    "/drop": Command("[PATH]", "take off attached files", setup.drop, _pending_paths),
    "/tools": Command("", "list the connected tools", setup.tools),
    "/copy": Command("[N]", "copy the answer, or its Nth code block", answers.copy),
    "/save": Command("[N] FILE", "write that to a file", answers.save),
    "/reasoning": Command("[N]", "read the last reasoning, or the Nth", answers.reasoning),
    "/request": Command("", "show what was last sent", answers.request),
    "/usage": Command("", "tokens, cost and time so far", answers.usage),
    "/retry": Command("", "send the last message again", history.retry),
    "/undo": Command("", "take back the last message, to edit it", history.undo),
    "/compact": Command("", "summarise the older turns", history.compact),
    "/new": Command("", "start a new conversation", history.new),
    "/resume": Command("[TEXT]", "pick an earlier conversation", history.resume),
    "/help": Command("", "this list", _help),
    "/quit": Command("", "leave", _leave),
    "/exit": Command("", "leave", _leave),
}
