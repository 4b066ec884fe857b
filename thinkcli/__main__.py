"""The process: its streams, signals and exit status."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress

from thinkcli.core.errors import TerminatedError, UnreachableError, UsageError


def main() -> None:
    # Most of a short run is imports, which make no garbage; and nothing needs collecting on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _prepare()
    from thinkcli.cli import app

    try:
        try:
            app(prog_name="thinkcli")
        except SystemExit as leaving:
            if isinstance(leaving.__context__, BrokenPipeError):  # typer would leave without a word
                raise leaving.__context__ from None
            raise
        finally:
            sys.stdout.flush()
    except UsageError as error:
        _exit(2, str(error))
    except UnreachableError as error:
        _exit(3, str(error))
    except MemoryError:
        _exit(1, "Out of memory.")
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python reports the same failure again as it exits
        _exit(1, f"Cannot write the output: {error.strerror or error}.")
    except KeyboardInterrupt:
        sys.exit(130)


def _prepare() -> None:
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
        elif stream is None:
            setattr(sys, name, io.StringIO())
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _terminate)


def _terminate(*_: object) -> None:
    raise TerminatedError


def _exit(status: int, message: str) -> None:
    from thinkcli.ui.plain.output import warn

    with suppress(OSError):
        warn(f"error: {message}", "red")
    sys.exit(status)


if __name__ == "__main__":
    main()
