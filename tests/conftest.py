"""The fixtures that all tests share."""

import signal

import pytest

from tests.helpers.cli import Cli
from tests.helpers.hosts import Host
from tests.helpers.serving import Server
from tests.helpers.systems import WINDOWS


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def host():
    with Host() as running:
        yield running


@pytest.fixture
def ask(cli, host):
    """`thinkcli chat` with the loopback host standing in for DeepSeek, or for the provider given with -p."""

    def run(*arguments, **options):
        flags = ["--base-url", host.url] if "-p" in arguments else host.flags
        return cli("chat", *flags, *arguments, **options)

    return run


@pytest.fixture
def start_server(cli):
    started = []

    def start(*arguments, env=None):
        started.append(Server(cli, *arguments, env=env))
        return started[-1]

    yield start
    for server in started:
        if server.process.returncode is None:
            server.stop()


@pytest.fixture
def serve(start_server, host):
    """`thinkcli serve` in front of the loopback host."""
    return lambda provider="deepseek", *arguments, env=None: start_server(
        provider, "--base-url", host.url, *arguments, env=env
    )


@pytest.fixture
def start(cli):
    """Any command, in a pseudo-terminal."""
    if WINDOWS:
        pytest.skip("Windows has no pseudo-terminals that pexpect can drive")
    from tests.helpers.terminal import Terminal

    started = []

    def start(*arguments, **options):
        started.append(Terminal(cli, *arguments, **options))
        return started[-1]

    yield start
    for terminal in started:
        terminal.child.close(force=True)


@pytest.fixture
def talk(start, host):
    return lambda *arguments, **options: start("chat", *host.flags, *arguments, **options)
