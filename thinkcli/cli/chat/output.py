"""Show a turn of `thinkcli chat`, or its dry run, in the form that the options ask for."""

from collections.abc import Iterator
from contextlib import contextmanager

from thinkcli.cli.chat.options import ChatOptions
from thinkcli.client import keys
from thinkcli.conversation.conversation import Conversation
from thinkcli.core import jsontext
from thinkcli.core.model.choices import Display
from thinkcli.core.request.translate import Translation
from thinkcli.core.wires.chat.write_request import write_script_message
from thinkcli.store import key_file
from thinkcli.ui.plain.json_views import JsonView
from thinkcli.ui.plain.main_code import main_code
from thinkcli.ui.plain.output import say, say_json, warn
from thinkcli.ui.plain.status_lines import status_lines
from thinkcli.ui.plain.text_views import CodeView, for_people
from thinkcli.ui.plain.view import View


class TurnOutput:
    """Opens a view for each turn of a conversation."""

    def __init__(self, conversation: Conversation, options: ChatOptions, display: Display) -> None:
        self._conversation = conversation
        self._options = options
        self._display = display

    @contextmanager
    def open_view(self) -> Iterator[View]:
        """With --json, the result is printed when the view closes, even after an interrupt."""
        with self._new_view() as view:
            try:
                yield view
            finally:
                if isinstance(view, JsonView):
                    self._print_json(view)

    def _new_view(self) -> View:
        if self._options.as_json:
            return JsonView()
        if self._options.code:
            return CodeView(self._display)
        return for_people(self._display, final_only=bool(self._conversation.toolbox.connected))

    def _print_json(self, view: JsonView) -> None:
        result = view.result()
        replies = [message for message in self._conversation.messages if message.role == "assistant"]
        if not (result and replies):
            return
        if self._options.code:
            found = main_code(result["answer"])
            result["code"] = found.code if found else None
        say_json(result | {"message": write_script_message(replies[-1]), "session": self._conversation.session.id})


def show_dry_run(translation: Translation, as_json: bool) -> None:
    """Print the request that would be sent, with its secrets masked."""
    target = translation.target
    sends_key = not target.key_optional or bool(keys.source(target, key_file.load()))
    shown = translation.shown(with_key=sends_key)
    if as_json:
        say_json(shown | {"notices": [notice.summary() for notice in translation.notices]})
        return
    say(f"POST {shown['url']}", "bold")
    for name, value in shown["headers"].items():
        say(f"{name}: {value}", "dim")
    say("\n" + jsontext.dumps(shown["body"], indent=2))
    for notice in translation.notices:
        for line in status_lines(notice):
            warn(*line)
