"""The MCP server and the ACP agent that tests run as subprocesses."""

import os
import shlex
import sys
import time

import pytest

from tests.helpers.cli import ROOT

MCP_SERVER = shlex.join([sys.executable, str(ROOT / "tests/helpers/mcp_server.py")])
ACP_AGENT = shlex.join([sys.executable, str(ROOT / "tests/helpers/acp_agent.py")])


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


def assert_gone(cli):
    with pytest.raises(ProcessLookupError):
        os.kill(int((cli.folder / "pid").read_text()), 0)
