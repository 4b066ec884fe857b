"""Read keys while a reply streams, without echo and without waiting."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

Poll = Callable[[], bytes]

if sys.platform == "win32":

    @contextmanager
    def listening() -> Iterator[Poll]:
        import msvcrt

        def poll() -> bytes:
            keys = ""
            while msvcrt.kbhit():
                keys += msvcrt.getwch()
            return keys.encode(errors="replace")

        yield poll

    @contextmanager
    def enter_is_newline(wanted: bool) -> Iterator[None]:
        yield

    def interrupt() -> None:
        signal.raise_signal(signal.SIGINT)

else:
    import termios

    _INPUT_FLAGS, _LOCAL_FLAGS, _CHARACTERS = 0, 3, 6

    @contextmanager
    def listening() -> Iterator[Poll]:
        def unbuffered(mode: list[Any], terminal: int) -> None:
            mode[_INPUT_FLAGS] &= ~termios.ICRNL
            mode[_LOCAL_FLAGS] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN)  # on BSD, IEXTEN takes Ctrl+T
            # Ctrl+Z and Ctrl+\ would leave the terminal as it is now.
            mode[_CHARACTERS][termios.VSUSP] = mode[_CHARACTERS][termios.VQUIT] = os.fpathconf(terminal, "PC_VDISABLE")

        with _terminal_in_mode(unbuffered) as terminal:

            def poll() -> bytes:
                with suppress(OSError):
                    return b"" if terminal is None else os.read(terminal, 1 << 16)
                return b""

            yield poll

    @contextmanager
    def enter_is_newline(wanted: bool) -> Iterator[None]:
        """A terminal turns Enter into a newline. A line is read that way, but then Ctrl+J is the same key."""

        def change(mode: list[Any], terminal: int) -> None:
            mode[_INPUT_FLAGS] = mode[_INPUT_FLAGS] | termios.ICRNL if wanted else mode[_INPUT_FLAGS] & ~termios.ICRNL

        with _terminal_in_mode(change):
            yield

    def interrupt() -> None:
        """What Ctrl+C does. The signal goes to the main thread, so that it wakes from a read of the network."""
        import threading

        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    @contextmanager
    def _terminal_in_mode(change: Callable[[list[Any], int], None]) -> Iterator[int | None]:
        """The terminal itself, since stdin may be a pipe. None if there is none, or this is a background job."""
        with ExitStack() as stack:
            found = None
            with suppress(OSError):
                terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
                stack.callback(os.close, terminal)
                if os.tcgetpgrp(terminal) == os.getpgrp():
                    stack.callback(_set_mode, terminal, termios.tcgetattr(terminal))
                    mode = termios.tcgetattr(terminal)
                    change(mode, terminal)
                    _set_mode(terminal, mode)
                    found = terminal
            yield found

    def _set_mode(terminal: int, mode: list[Any]) -> None:
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, mode)  # the other timings discard what was typed ahead
