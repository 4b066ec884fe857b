"""Run the child process of an MCP server or an ACP agent, through an optional SDK on a thread of its own."""

import logging
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING

from thinkcli.core.errors import UsageError

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal


def start_loop(stack: ExitStack, extra: str, package: str) -> "BlockingPortal":
    """Start the event loop on which the SDK of an extra runs, until `stack` closes."""
    if not find_spec(extra):
        raise UsageError(f"--{extra} needs the extra thinkcli[{extra}]. Install it with: pip install '{package}'")
    from anyio.from_thread import start_blocking_portal

    logging.getLogger().addHandler(logging.NullHandler())  # the SDKs log tracebacks for faults that we report
    return stack.enter_context(start_blocking_portal())


def open_log(stack: ExitStack) -> IO[str]:
    """Open a file for a child's stderr, which could carry control sequences and so stays off the terminal."""
    return stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))


def stderr_tail(log: IO[str]) -> str:
    """The end of a child's stderr, as a sentence for an error message."""
    log.seek(0)
    words = log.read()[-400:].strip()
    return f" It wrote: {words}" if words else ""
