"""The keys that are pressed while a reply streams."""

import codecs
import sys
from collections.abc import Iterable

from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from thinkcli.ui.plain.output import inert

_JOB_CONTROL = (Keys.ControlZ, Keys.ControlBackslash)


class Typeahead:
    """Collects keys for the next prompt, and notes Esc, which stops the reply, and Ctrl+T, which folds reasoning."""

    def __init__(self, earlier: Iterable[KeyPress] = ()) -> None:
        self.keys: list[KeyPress] = []
        self.text = ""
        """The text that the keys make, with a newline for Enter."""
        self.pastes: list[str] = []
        """The parts of `text` that were pasted."""
        self.after_stop: list[KeyPress] = []
        self.stopped = False
        self.toggles = 0
        """How often Ctrl+T has been pressed."""
        self._arrived: list[KeyPress] = []
        self._parser = Vt100Parser(self._arrived.append)
        self._decoder = codecs.getincrementaldecoder(sys.getfilesystemencoding())(errors="replace")
        for press in earlier:
            self._add(press)

    def feed(self, data: bytes) -> None:
        """Take the bytes of one poll, even if there are none: only silence tells Esc from the start of an arrow key."""
        if data:
            self._parser.feed(self._decoder.decode(data))
        else:
            self._parser.flush()
        arrived = self._arrived.copy()
        self._arrived.clear()
        while arrived:
            press = arrived.pop(0)
            if press.key == Keys.Escape and arrived and arrived[0].key == Keys.Enter:
                self._add(KeyPress(Keys.ControlJ, arrived.pop(0).data))  # Alt+Enter
            elif press.key == Keys.Escape and arrived and not arrived[0].data:
                arrived.pop(0)  # the parser gives a key such as Alt+Left as two presses
            elif press.key == Keys.Escape:
                self.stopped = True
            elif press.key == Keys.ControlT:
                self.toggles += 1
            elif press.key not in _JOB_CONTROL:
                self._add(press)

    def _add(self, press: KeyPress) -> None:
        if self.stopped:
            self.after_stop.append(press)
            return
        self.keys.append(press)
        if press.key in (Keys.Enter, Keys.ControlJ):
            self.text += "\n"
        elif press.key == Keys.Backspace:
            self.text = self.text[:-1]
        elif press.key == Keys.ControlU:
            self.text = self.text[: self.text.rfind("\n") + 1]
        elif press.key == Keys.BracketedPaste:
            self.pastes.append(inert(press.data.replace("\r\n", "\n").replace("\r", "\n")))
            self.text += self.pastes[-1]
        elif not isinstance(press.key, Keys):
            self.text += inert(press.data)
