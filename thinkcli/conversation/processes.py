"""What MCP servers and ACP agents share: an optional SDK, an event loop on a thread, and a log of their stderr."""

import logging
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from typing import IO

from anyio.from_thread import BlockingPortal, start_blocking_portal

from thinkcli.core.errors import UsageError


def start_loop(stack: ExitStack, extra: str, package: str) -> BlockingPortal:
    """The loop on which the SDK of `extra` runs until `stack` closes."""
    if not find_spec(extra):
        raise UsageError(f"--{extra} needs the extra thinkcli[{extra}]. Install it with: pip install '{package}'")
    logging.getLogger().addHandler(logging.NullHandler())  # the SDKs log tracebacks for faults that we report
    return stack.enter_context(start_blocking_portal())


def open_log(stack: ExitStack) -> IO[str]:
    """A child's stderr stays off the terminal, where it could carry control sequences."""
    return stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))


def stderr_tail(log: IO[str]) -> str:
    log.seek(0)
    words = log.read()[-400:].strip()
    return f" It wrote: {words}" if words else ""
