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
        """Give a function that returns the bytes typed since its last call."""
        import msvcrt

        def poll() -> bytes:
            keys = ""
            while msvcrt.kbhit():
                keys += msvcrt.getwch()
            return keys.encode(errors="replace")

        yield poll

    @contextmanager
    def enter_is_newline(wanted: bool) -> Iterator[None]:
        """Do nothing, since the Windows console has no such mode."""
        yield

    def interrupt() -> None:
        signal.raise_signal(signal.SIGINT)

else:
    import termios

    _INPUT_FLAGS, _LOCAL_FLAGS, _CHARACTERS = 0, 3, 6

    @contextmanager
    def listening() -> Iterator[Poll]:
        """Turn off echo and line buffering, and give a function that returns the bytes typed since its last call."""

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
        """Set whether the terminal turns Enter into a newline. Reading a line needs that, but it hides Ctrl+J."""

        def change(mode: list[Any], terminal: int) -> None:
            mode[_INPUT_FLAGS] = mode[_INPUT_FLAGS] | termios.ICRNL if wanted else mode[_INPUT_FLAGS] & ~termios.ICRNL

        with _terminal_in_mode(change):
            yield

    def interrupt() -> None:
        """Act as Ctrl+C does. The signal goes to the main thread, so that it wakes from a read of the network."""
        import threading

        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    @contextmanager
    def _terminal_in_mode(change: Callable[[list[Any], int], None]) -> Iterator[int | None]:
        """Open /dev/tty in a changed mode, since stdin may be a pipe. Gives None without one, or in the background."""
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
