"""The slash commands that show, copy or save answers, reasoning, requests and usage."""

import os
import sys
from base64 import b64encode
from pathlib import Path

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.model.messages import Reasoning, only
from thinkcli.core.reply.code import code_blocks
from thinkcli.store import files
from thinkcli.ui.plain.output import inert, is_capable, say
from thinkcli.ui.plain.view import View
from thinkcli.ui.repl.chat import Chat, remark
from thinkcli.ui.terminal.pager import Pager
from thinkcli.ui.terminal.panel import panel
from thinkcli.ui.terminal.screen import Screen


def copy(chat: Chat, argument: str) -> None:
    """Copy the last answer, or one of its code blocks, to the terminal's clipboard."""
    description, text = _answer_or_block(chat, argument)
    if not is_capable(sys.stdout):
        raise UsageError("This terminal has no clipboard. /save FILE writes the answer to a file.")
    # OSC 52 sets the clipboard. The text may be pasted into a shell, so it loses its control characters too.
    Screen().write(f"\x1b]52;c;{b64encode(inert(text).encode()).decode()}\x07")
    remark(f"Copied {description}, {len(text):,} characters.")


def save(chat: Chat, argument: str) -> None:
    """Write the last answer, or one of its code blocks, to a file. It asks before it replaces one."""
    number, _, name = argument.partition(" ")
    if not (number.isdecimal() and name):
        number, name = "", argument
    if not name:
        raise UsageError("Name a file, as in /save answer.md, or /save 1 code.py for a code block.")
    description, text = _answer_or_block(chat, number)
    path = Path(os.path.expanduser(name.strip().strip("'\"")))  # noqa: PTH111 (Path raises for an unknown user)
    if files.holds_data(path):
        choice = View().choose(f"{path} exists. Replace it?", ("yes", "no"))
        if choice is None or choice.position != 0:
            remark("Nothing was saved.")
            return
    files.write(path, text if text.endswith("\n") else f"{text}\n")
    remark(f"Saved {description} in {path}.")


def reasoning(chat: Chat, argument: str) -> None:
    """Show the last reasoning or a numbered one, in a pager if it is long."""
    parts = [part for message in chat.conversation.messages for part in only(Reasoning, message.parts)]
    thoughts = [part.text.strip() for part in parts if part.text.strip()]
    if not thoughts:
        raise UsageError("There has been no reasoning yet.")
    number = _number(argument or str(len(thoughts)), len(thoughts), "The reasoning is")
    text = inert(thoughts[number - 1])
    if not is_capable(sys.stdout):
        say(text)
        return
    title = f"Reasoning {number} of {len(thoughts)}"
    screen = Screen()
    rows = panel(text[: screen.width * screen.height], screen.width, title)
    if len(rows) <= screen.height // 2:
        screen.print(rows)
    else:
        Pager(text, title).run()


def request(chat: Chat, argument: str) -> None:
    """Show the last request, without its secrets."""
    step = chat.conversation.last_step
    if not step:
        raise UsageError("Nothing has been sent yet.")
    say(jsontext.dumps(step.shown_request(), indent=2))


def usage(chat: Chat, argument: str) -> None:
    """Show the conversation's tokens, cost and time."""
    remark(chat.totals(), "")


def _answer_or_block(chat: Chat, number: str) -> tuple[str, str]:
    """Return a description and the text of the last answer, or of its code block with this number."""
    answers = (message.text for message in reversed(chat.conversation.messages) if message.role == "assistant")
    answer = next(filter(str.strip, answers), None)
    if answer is None:
        raise UsageError("There is no answer yet.")
    if not number:
        return "the answer", answer
    blocks = code_blocks(answer)
    if not blocks:
        raise UsageError("The last answer has no code block.")
    return f"code block {number}", blocks[_number(number, len(blocks), "The code blocks are") - 1]


def _number(argument: str, count: int, subject: str) -> int:
    """Read a number from 1 to `count`. `subject` begins the error message."""
    if argument not in map(str, range(1, count + 1)):
        raise UsageError(f"{subject} numbered 1 to {count}.")
    return int(argument)
