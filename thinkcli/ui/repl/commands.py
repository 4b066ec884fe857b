"""The slash commands of a conversation."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace

from thinkcli.conversation.conversation import Conversation, target_of
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.model.choices import Effort, Thinking
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Image, Reasoning, Text, only
from thinkcli.core.validate import convert
from thinkcli.store import files
from thinkcli.ui.plain.output import inert, is_capable, say, say_table
from thinkcli.ui.terminal.panel import Thought
from thinkcli.ui.terminal.screen import Screen

_KEYS = (
    ("Ctrl+T", "fold or unfold the reasoning; at the prompt, show it again"),
    ("Alt+Enter", "a new line; so does \\ and then Enter"),
    ("Ctrl+C", "stop the reply"),
    ("Ctrl+D", "leave"),
)


class Command(NamedTuple):
    usage: str
    summary: str
    run: Callable[[str], None]
    choices: Callable[[], Iterable[str]] = tuple


class Commands:
    def __init__(self, conversation: Conversation, retry: Callable[[], None]) -> None:
        self._conversation = conversation
        self.attachments: list[Text | Image] = []
        self.table = {
            "/thinking": Command("on|off|auto", "the switch", self._intent("thinking"), lambda: get_args(Thinking)),
            "/effort": Command("LEVEL", "how hard to think", self._intent("effort"), lambda: get_args(Effort)),
            "/budget": Command("TOKENS", "how long to think", self._intent("budget")),
            "/model": Command("[PROVIDER:]MODEL", "change the model", self._model, conversation.catalog.model_ids),
            "/system": Command("TEXT|off", "set the system prompt", self._system),
            "/file": Command("PATH", "attach a file to the next message", self._file),
            "/reasoning": Command("[N]", "show the last reasoning, or the Nth", self.reasoning),
            "/retry": Command("", "send the last message again", lambda _: retry()),
            "/request": Command("", "show what was last sent", self._request),
            "/new": Command("", "start a new conversation", self._new),
            "/help": Command("", "this list", self._help),
            "/exit": Command("", "leave", _leave),
        }

    def run(self, name: str, argument: str) -> None:
        if name not in self.table:
            raise UsageError(f"There is no command {name}.{did_you_mean(name, self.table) or ' /help lists them.'}")
        self.table[name].run(argument)

    def reasoning(self, argument: str = "") -> None:
        messages = self._conversation.messages
        blocks = [part.text for message in messages for part in only(Reasoning, message.parts) if part.text.strip()]
        if not blocks:
            raise UsageError("There has been no reasoning yet.")
        number = int(argument) if argument.isdecimal() else 0 if argument else len(blocks)
        if not 1 <= number <= len(blocks):
            raise UsageError(f"The reasoning is numbered 1 to {len(blocks)}.")
        if not is_capable(sys.stdout):
            say(blocks[number - 1].strip())
            return
        screen, thought = Screen(), Thought()
        thought.add(inert(blocks[number - 1]))
        print(*screen.rows(thought.whole(screen.width, f"Reasoning {number} of {len(blocks)}")), sep="\n")

    def status(self) -> None:
        say(f"{self._conversation.speaker} · {self._conversation.setup.intent}", "dim")

    def _intent(self, name: str) -> Callable[[str], None]:
        def run(argument: str) -> None:
            if argument:
                intent = convert({name: argument.lower()}, Intent, f"/{name}")
                self._conversation.setup = replace(self._conversation.setup, intent=intent)
            self.status()

        return run

    def _model(self, argument: str) -> None:
        conversation = self._conversation
        if argument and conversation.agent:
            raise UsageError("An agent chooses its own model.")
        if argument:
            named = (argument, None) if argument.lower() in conversation.catalog.names else (None, argument)
            setup = conversation.setup.with_model(*conversation.catalog.split_id(*named))
            target_of(setup, conversation.catalog)
            conversation.setup = setup
        self.status()

    def _system(self, argument: str) -> None:
        if argument:
            system = None if argument.lower() == "off" else argument
            self._conversation.setup = replace(self._conversation.setup, system=system)
        say(f"System prompt: {self._conversation.setup.system or 'none'}", "dim")

    def _file(self, argument: str) -> None:
        if not argument:
            raise UsageError("Name a file, as in /file notes.md.")
        self.attachments.append(files.attachment(Path(argument.strip("'\"")).expanduser().absolute()))
        say(f"{argument} goes with your next message.", "dim")

    def _request(self, _: str) -> None:
        if not self._conversation.last_turn:
            raise UsageError("Nothing has been sent yet.")
        say(jsontext.dumps(self._conversation.last_turn.sent, indent=2))

    def _new(self, _: str) -> None:
        self._conversation.start_afresh()
        say("New conversation.", "dim")

    def _help(self, _: str) -> None:
        say_table((), [*((f"{name} {it.usage}", it.summary) for name, it in self.table.items()), *_KEYS])


def _leave(_: str) -> None:
    raise EOFError
