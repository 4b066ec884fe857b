"""The MCP server and the ACP agent that tests run as subprocesses."""

import json
import os
import shlex
import subprocess
import sys
import time

import pytest

from tests.helpers.cli import ROOT
from tests.helpers.systems import WINDOWS

MCP_SERVER = shlex.join([sys.executable, str(ROOT / "tests/helpers/mcp_server.py")])
ACP_AGENT = shlex.join([sys.executable, str(ROOT / "tests/helpers/acp_agent.py")])


def canned_mcp_server(results):
    """The command of an MCP server that answers each method with its entry in `results`."""
    return shlex.join([sys.executable, str(ROOT / "tests/helpers/canned_mcp_server.py"), json.dumps(results)])


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


def assert_gone(cli):
    pid = (cli.folder / "pid").read_text()
    if WINDOWS:  # there, signal 0 is Ctrl-C
        assert pid.encode() not in subprocess.check_output(["tasklist", "/NH", "/FI", f"PID eq {pid}"]).split()
    else:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
