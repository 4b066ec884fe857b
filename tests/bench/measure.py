"""Run a command, piped or in a pseudo-terminal, and measure it."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import time
from contextlib import suppress
from statistics import median
from typing import NamedTuple

# Python's defaults: without cached bytecode, a checkout would be compiled on every run and an installed peer would not.
USUAL = {"TERM": "xterm-256color", "NO_PROXY": "127.0.0.1", "PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": ""}


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: float
    ended: float


def once(command, env, terminal=False):
    reader, writer = pty.openpty() if terminal else os.pipe()
    if terminal:
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    began = time.perf_counter()
    process = subprocess.Popen(
        command,
        env=os.environ | USUAL | env,
        stdin=writer if terminal else subprocess.DEVNULL,
        stdout=writer,
        stderr=writer,
        preexec_fn=(lambda: os.login_tty(os.dup(0))) if terminal else None,
    )
    os.close(writer)
    last = b""
    with suppress(OSError):
        while data := os.read(reader, 1 << 16):  # small, since a child's peak memory starts from ours
            last = data
            if terminal and b"\x1b[6n" in data:  # aichat asks where the cursor is
                os.write(reader, b"\x1b[24;1R")
    _, status, usage = os.wait4(process.pid, 0)
    cost = Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, time.time())
    os.close(reader)
    process.returncode = status
    if status:
        raise SystemExit(f"{command} failed: {last[-400:].decode(errors='replace')}")
    return cost


def side_by_side(commands, runs, terminal=False):
    """The median cost of each command. They take turns, so that a busy moment slows them all."""
    rounds = [{name: once(*command, terminal) for name, command in commands.items()} for _ in range(runs + 1)][1:]
    return {name: Cost(*map(median, zip(*(costs[name] for costs in rounds), strict=True))) for name in commands}
