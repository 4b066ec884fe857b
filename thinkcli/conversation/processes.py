"""Run the child process of an MCP server or an ACP agent, through an optional SDK on a thread of its own."""

import logging
import shlex
import sys
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING

from thinkcli.core.errors import UsageError

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal


def start_loop(stack: ExitStack, extra: str, package: str) -> "BlockingPortal":
    """Start the event loop on which the SDK of an extra runs, until `stack` closes."""
    if not find_spec(extra):
        raise UsageError(f"--{extra} needs the extra thinkcli[{extra}]. Install it with: {_installer()} '{package}'")
    from anyio.from_thread import start_blocking_portal

    logging.getLogger().addHandler(logging.NullHandler())  # the SDKs log tracebacks for faults that we report
    return stack.enter_context(start_blocking_portal())


def _installer() -> str:
    """The command that adds a package to the environment in which thinkcli is installed."""
    environment = Path(sys.prefix)
    if (environment / "pipx_metadata.json").exists():
        return f"pipx inject {environment.name}"
    if (environment / "uv-receipt.toml").exists() or not find_spec("pip"):
        return f"uv pip install --python {shlex.quote(sys.executable)}"
    return f"{shlex.quote(sys.executable)} -m pip install"


def open_log(stack: ExitStack) -> IO[str]:
    """Open a file for a child's stderr, which could carry control sequences and so stays off the terminal."""
    return stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))


def stderr_tail(log: IO[str]) -> str:
    """The end of a child's stderr, as a sentence for an error message."""
    log.seek(0)
    words = log.read()[-400:].strip()
    return f" It wrote: {words}" if words else ""
