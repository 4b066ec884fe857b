"""What the prompt and its commands share."""

from collections.abc import Callable

from msgspec import Struct

from thinkcli.conversation.conversation import Conversation
from thinkcli.core.model.choices import Display
from thinkcli.store.attachments import Attachment
from thinkcli.store.settings import Settings
from thinkcli.ui.markdown.wrap import wrap_plain
from thinkcli.ui.plain.output import say, terminal_width
from thinkcli.ui.plain.view import View


class Chat(Struct):
    conversation: Conversation
    settings: Settings
    display: Display
    pending: list[Attachment]
    """The files that go with the next message."""
    in_view: Callable[[Callable[[View], object]], None]
    """Runs one exchange in a fresh view."""

    def say_status(self) -> None:
        remark(f"{self.conversation.speaker} · {self.conversation.setup.intent}")


def remark(text: str, style: str = "dim") -> None:
    """A line of ours, wrapped between words in a narrow terminal."""
    for row in wrap_plain(text, terminal_width() or len(text) * 2):
        say(row.rstrip(), style)
