"""The entry point: set up the standard streams and signals, run a command, and turn errors into an exit status."""

import atexit
import gc
import io
import os
import signal
import sys

from thinkcli.core.errors import TerminatedError, UnreachableError, UsageError


def main() -> None:
    """Run the command in `sys.argv`. The exit status is 2 for a usage error and 3 for an unreachable provider."""
    # Garbage collection only slows a short run: imports make no garbage, and the exit frees everything.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Keep httpx from importing its optional command line, which would load click and rich.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    _prepare_streams()
    _handle_signals()
    try:
        _run()
    except UsageError as error:
        _exit(2, error.with_hint)
    except UnreachableError as error:
        _exit(3, str(error))
    except MemoryError:
        _exit(1, "Out of memory.")
    except OSError as error:
        _redirect_to_null(1)  # or Python reports the same failure again as it exits
        _exit(1, f"Cannot write the output: {error.strerror or error}.")
    except KeyboardInterrupt:
        sys.exit(130)


def _run() -> None:
    from thinkcli import cli

    try:
        cli.run(sys.argv[1:])
    except SystemExit as exit_request:
        if isinstance(exit_request.__context__, BrokenPipeError):  # typer would exit without a message
            raise exit_request.__context__ from None
        raise
    finally:
        sys.stdout.flush()


class _ErrorIgnoringFile(io.FileIO):
    """A file that ignores failed writes, so that a broken stderr does not cost the user the answer."""

    def write(self, data: object) -> int:
        try:
            return super().write(data) or 0  # type: ignore[arg-type]
        except OSError:
            return len(data)  # type: ignore[arg-type]


def _prepare_streams() -> None:
    """Make the standard streams safe to use when they are closed or redirected. Pipes get UTF-8."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:  # it is closed, and the next file to be opened must not take its place
            _redirect_to_null(descriptor)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    elif sys.stdout is None:
        sys.stdout = io.StringIO()
    if sys.stderr and sys.stderr.isatty():
        return
    unbuffered = _ErrorIgnoringFile(2, "w", closefd=False)
    sys.stderr = io.TextIOWrapper(io.BufferedWriter(unbuffered), "utf-8", "replace", line_buffering=True)


def _redirect_to_null(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)


def _handle_signals() -> None:
    """Turn SIGTERM and SIGHUP into an exception, so that clean-up runs. An ignored signal stays ignored."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _terminate)


def _terminate(*_: object) -> None:
    raise TerminatedError


def _exit(status: int, message: str) -> None:
    from contextlib import suppress

    from thinkcli.ui.plain.output import warn

    with suppress(OSError):
        warn(f"error: {message}", "red")
    sys.exit(status)


if __name__ == "__main__":
    main()
