"""The real program in a pseudo-terminal, read through a terminal emulator."""

import termios
import time
from contextlib import suppress

import pexpect
import pyte

from tests.helpers.cli import COMMAND


class Terminal:
    def __init__(self, cli, *arguments, columns=80, lines=24, env=None):
        self.screen = pyte.HistoryScreen(columns, lines, history=100_000)
        self._stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.child = pexpect.spawn(
            COMMAND[0],
            [*COMMAND[1:], *map(str, arguments)],
            env=cli.env | (env or {}),
            cwd=cli.folder,
            dimensions=(lines, columns),
        )
        self.send = self.child.send

    @property
    def visible(self):
        return "\n".join(self._row(self.screen.buffer[number]) for number in range(self.screen.lines))

    @property
    def up_to_cursor(self):
        """The screen down to the cursor's row, which leaves out the status line under the prompt."""
        return "\n".join(self.visible.split("\n")[: self.screen.cursor.y + 1])

    @property
    def text(self):
        """The scrollback and the screen."""
        return "\n".join([*map(self._row, self.screen.history.top), self.visible])

    def _row(self, cells):
        return "".join(cells[column].data for column in range(max(cells, default=-1) + 1)).rstrip()

    def pump(self):
        with suppress(pexpect.TIMEOUT):
            data = self.child.read_nonblocking(1 << 16, 0.02)
            self.raw += data
            self._stream.feed(data)

    def until(self, condition):
        deadline = time.monotonic() + 60
        with suppress(pexpect.EOF):
            while not condition() and time.monotonic() < deadline:
                self.pump()
        assert condition(), self.text

    def see(self, text):
        self.until(lambda: text in self.visible)

    def prompt(self):
        self.until(lambda: self.up_to_cursor.endswith("›"))

    def enter(self, line, then):
        self.prompt()
        self.send(line + "\r")
        self.see(then)

    def resize(self, columns):
        self.screen.resize(self.screen.lines, columns)
        self.child.setwinsize(self.screen.lines, columns)

    def finish(self):
        """The exit status, once the terminal is known to be as it was found."""
        self.until(self.child.eof)
        modes = termios.tcgetattr(self.child.child_fd)[3]
        assert modes & termios.ECHO
        assert modes & termios.ICANON
        assert not self.screen.cursor.hidden
        assert b"Traceback" not in self.raw
        return self.child.wait()
