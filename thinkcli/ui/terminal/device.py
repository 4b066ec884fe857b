"""Open the terminal itself, whatever standard input is."""

import os
import sys
from typing import TextIO


def open_terminal() -> TextIO:
    """Open the terminal that stderr is on. macOS cannot wait for keys on /dev/tty, so its real name is used."""
    name = "CONIN$" if sys.platform == "win32" else os.ttyname(2)
    return os.fdopen(os.open(name, os.O_RDWR), errors="replace")
