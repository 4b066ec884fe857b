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
    import threading

    from rich.control import Control

    from thinkcli.ui.terminal.screen import ERASE_TAIL, MARK_PASTES, PLAIN_PASTES

    _INPUT_FLAGS, _LOCAL_FLAGS, _CHARACTERS = 0, 3, 6
    _CTRL_Z = b"\x1a"
    _BEFORE_SUSPENDING = f"{ERASE_TAIL}{Control.show_cursor(True)}{PLAIN_PASTES}"

    @contextmanager
    def listening() -> Iterator[Poll]:
        """Turn off echo and line buffering, and give a function that returns the bytes typed since its last call.

        If Ctrl+Z was typed, that function suspends the program, and returns once it has been resumed.
        """

        def unbuffered(mode: list[Any], terminal: int) -> None:
            mode[_INPUT_FLAGS] &= ~termios.ICRNL
            mode[_LOCAL_FLAGS] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN)  # on BSD, IEXTEN takes Ctrl+T
            # Ctrl+Z and Ctrl+\ would leave the terminal as it is now, so they are read as ordinary keys.
            mode[_CHARACTERS][termios.VSUSP] = mode[_CHARACTERS][termios.VQUIT] = os.fpathconf(terminal, "PC_VDISABLE")

        with ExitStack() as changed_mode:
            terminal = changed_mode.enter_context(_terminal_in_mode(unbuffered))

            def poll() -> bytes:
                nonlocal terminal
                typed = b""
                with suppress(OSError):
                    typed = b"" if terminal is None else os.read(terminal, 1 << 16)
                if _CTRL_Z in typed:
                    changed_mode.close()
                    _suspend()
                    terminal = changed_mode.enter_context(_terminal_in_mode(unbuffered))
                return typed

            yield poll

    def _suspend() -> None:
        """Stop the whole job as Ctrl+Z does, and return when it is continued."""
        print(_BEFORE_SUSPENDING, end="", flush=True)
        with enter_is_newline(True):
            # A signal to the job may reach another thread first, and let this one run on. So this thread holds a signal
            # of its own until the job has been sent one. If the job is continued first, that discards the held signal.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])
            signal.pthread_kill(threading.get_ident(), signal.SIGTSTP)
            os.killpg(os.getpgrp(), signal.SIGTSTP)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTSTP])
        print(MARK_PASTES, end="", flush=True)

    @contextmanager
    def enter_is_newline(wanted: bool) -> Iterator[None]:
        """Set whether the terminal turns Enter into a newline. Reading a line needs that, but it hides Ctrl+J."""

        def change(mode: list[Any], terminal: int) -> None:
            mode[_INPUT_FLAGS] = mode[_INPUT_FLAGS] | termios.ICRNL if wanted else mode[_INPUT_FLAGS] & ~termios.ICRNL

        with _terminal_in_mode(change):
            yield

    def interrupt() -> None:
        """Act as Ctrl+C does. The signal goes to the main thread, so that it wakes from a read of the network."""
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
