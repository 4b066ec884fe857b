"""Show a stored conversation as it looked when it was held."""

from collections.abc import Iterable, Iterator

from thinkcli.core.model.choices import Display
from thinkcli.core.model.events import AnswerDelta, Event, Finish, ReasoningDelta, Reply, Started
from thinkcli.core.model.messages import Message, Reasoning, Text, ToolCall, ToolResult
from thinkcli.ui.plain.output import say
from thinkcli.ui.terminal.renderer import Scene
from thinkcli.ui.terminal.screen import Screen


def show_transcript(messages: Iterable[Message], display: Display) -> None:
    screen = Screen()
    for message in messages:
        if message.role in ("user", "system"):
            say(f"\n› {message.text}\n", "bold")
            continue
        scene = Scene(screen, display, timed=False)
        for event in _events(message):
            scene.take(event, 0)
        screen.write("".join(f"{row}\n" for row in scene.frame(0)[0]))
        if message.finish not in (None, "stop", "tool_calls", "cancelled"):
            say(f"Incomplete: {message.finish}.", "yellow")


def _events(message: Message) -> Iterator[Event]:
    if message.origin:
        yield Started(message.origin.model)
    for part in message.parts:
        if isinstance(part, Reasoning):
            yield ReasoningDelta(part.text)
        elif isinstance(part, Text):
            yield AnswerDelta(part.text)
        elif isinstance(part, ToolCall | ToolResult):
            yield part
    yield Finish(Reply(message.parts, message.finish or "stop"))
