"""Show stored messages as they looked when they were new."""

from collections.abc import Iterable

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import Started, events_of
from thinkcli.core.model.messages import Message
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.usage import Usage
from thinkcli.ui.plain.output import say
from thinkcli.ui.terminal.renderer import ReplyRenderer
from thinkcli.ui.terminal.screen import Screen


def show_transcript(messages: Iterable[Message], display: Display) -> None:
    """Print a conversation's prompts and replies."""
    screen = Screen()
    for message in messages:
        if message.summarises:
            screen.print([[], *screen.wrapped(f"Summary for the model: {message.text}", "dim")])
        elif message.role in ("user", "system"):
            screen.print([[], *screen.wrapped(f"› {message.text.expandtabs()}", "bold"), []])
        else:
            reply = Reply(message.parts, message.finish or "stop", usage=message.usage or Usage())
            show_reply(reply, display, message.origin.model if message.origin else None)
            if message.finish not in (None, "stop", "tool_calls", "cancelled"):
                say(f"Incomplete: {message.finish}.", "yellow")


def show_reply(reply: Reply, display: Display, model: str | None = None) -> None:
    """Print a finished reply, with a footer if `model` is given."""
    screen = Screen()
    renderer = ReplyRenderer(screen, display, timed=False)
    if model:
        renderer.take(Started(model), 0)
    for event in events_of(reply):
        renderer.take(event, 0)
    finished, _ = renderer.frame(0, 1)
    screen.print(finished)
