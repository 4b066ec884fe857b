"""The state that the prompt and the slash commands share."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec import Struct, field

from thinkcli.conversation.conversation import Conversation
from thinkcli.core.model.choices import Display
from thinkcli.core.model.messages import Message
from thinkcli.store import attachments
from thinkcli.store.attachments import Attachment
from thinkcli.store.resolver import Resolver
from thinkcli.store.setup import Setup
from thinkcli.ui.markdown.wrap import wrap_plain
from thinkcli.ui.plain.facts import totals
from thinkcli.ui.plain.output import inert, say, terminal_width
from thinkcli.ui.plain.text_views import PlainView
from thinkcli.ui.plain.view import View
from thinkcli.ui.repl.mentions import mentioned_names
from thinkcli.ui.repl.pastes import Pastes

MOST_LISTED = 40

OpenView = Callable[[], AbstractContextManager[View]]


class Chat(Struct):
    """The state of an interactive chat."""

    conversation: Conversation
    launch_setup: Setup
    """The setup from the command line, which each new conversation starts with."""
    resolver: Resolver
    display: Display
    pending: list[Attachment]
    """The files that go with the next message."""
    open_view: OpenView
    """Gives a fresh view to a command that asks the model."""
    draft: str = ""
    """The text that the editor opens with next."""
    draft_files: list[Attachment] = []
    """The pending files that came back with the draft, and so are dropped when it is cleared."""
    discarded_files: dict[str, list[Attachment]] = {}
    """The files of each message that was discarded, by its text. They come back when it is recalled."""
    pastes: Pastes = field(default_factory=Pastes)

    def attach(self, names: list[str]) -> list[Attachment]:
        """Add the named files to the next message, in place of earlier copies of them, and return them."""
        added = attachments.attach(names, remark)
        self.conversation.check_readable(added)
        paths = {attached.path for attached in added}
        parts = [attached.part for attached in added]
        self.pending = [old for old in self.pending if old.path not in paths and old.part not in parts] + added
        return added

    def say_pending(self) -> None:
        """Print the names of the files that go with the next message."""
        names = [str(attached.path) for attached in self.pending]
        if not names:
            remark("No file goes with your next message.")
            return
        more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
        verb = "goes" if len(names) == 1 else "go"
        remark(f"{', '.join(names[:MOST_LISTED])}{more} {verb} with your next message. /drop takes files off.")

    def take_back(self) -> None:
        """Undo the last turn, and put its text and files back in the editor."""
        message = self.conversation.undo(PlainView("hidden").show)
        files, _ = attachments.taken_from(message)
        self.draft = "\n".join(filter(None, [self.editable(message), self.draft]))
        self.draft_files = files
        self.pending = files + self.pending
        if self.pending:
            self.say_pending()

    def editable(self, message: Message) -> str:
        """Return a sent message's text for the editor. If its `@path` attached nothing, it is treated as a paste."""
        files, text = attachments.taken_from(message)
        text = self.pastes.folded(text)
        if not files and mentioned_names(text):
            text = self.pastes.add(self.pastes.unfolded(text))
        return inert(text)

    def discard_draft(self, text: str) -> None:
        """Drop the files that came back with the draft, and remember them in case its text is recalled."""
        if self.draft_files:
            self.discarded_files[text] = [attached for attached in self.pending if attached in self.draft_files]
            self.pending = [attached for attached in self.pending if attached not in self.draft_files]

    def recall_files(self, text: str) -> None:
        """Attach again the files of a discarded message, which the user has recalled from the history."""
        self.pending += [attached for attached in self.discarded_files.pop(text, []) if attached not in self.pending]

    def totals(self) -> str:
        return totals(self.conversation.messages, self.conversation.session.replaced_messages)


def remark(text: str, style: str = "dim") -> None:
    """Print a line of thinkcli's own, wrapped between words in a narrow terminal."""
    for row in wrap_plain(text, terminal_width() or len(text) * 2):
        say(row.rstrip(), style)
