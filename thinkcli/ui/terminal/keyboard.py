"""Read keys while a reply streams, without echo and without waiting."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

Poll = Callable[[], bytes]

if sys.platform == "win32":

    @contextmanager
    def listening() -> Iterator[Poll]:
        import msvcrt

        def poll() -> bytes:
            return "".join(iter(lambda: msvcrt.getwch() if msvcrt.kbhit() else "", "")).encode(errors="replace")

        yield poll

else:

    @contextmanager
    def listening() -> Iterator[Poll]:
        """Reads the terminal itself, since stdin may be a pipe. A background job gets no keys."""
        with ExitStack() as stack:
            poll: Poll = bytes
            with suppress(OSError):
                terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
                stack.callback(os.close, terminal)
                if os.tcgetpgrp(terminal) == os.getpgrp():
                    poll = stack.enter_context(_unbuffered(terminal))
            yield poll

    @contextmanager
    def _unbuffered(terminal: int) -> Iterator[Poll]:
        import termios

        def poll() -> bytes:
            with suppress(OSError):
                return os.read(terminal, 1 << 16)
            return b""

        before, during = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
        during[3] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN)  # on BSD, IEXTEN takes Ctrl+T
        # Ctrl+Z and Ctrl+\ would leave the terminal as it is now.
        during[6][termios.VSUSP] = during[6][termios.VQUIT] = os.fpathconf(terminal, "PC_VDISABLE")
        termios.tcsetattr(terminal, termios.TCSANOW, during)  # the other timings discard type-ahead
        try:
            yield poll
        finally:
            with suppress(termios.error):
                termios.tcsetattr(terminal, termios.TCSANOW, before)
