"""Behaviour that differs on Windows and macOS, as far as any platform can show it."""

import ctypes
import os
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from thinkcli.client import commands
from thinkcli.client.proxies import proxy_for
from thinkcli.core.errors import UsageError
from thinkcli.serve import clients
from thinkcli.serve.clients import shell
from thinkcli.serve.clients.launch import Endpoint
from thinkcli.store import database, files
from thinkcli.ui.plain import output
from thinkcli.ui.repl import setup_commands


@pytest.fixture
def pretend(monkeypatch):
    """Make one of our modules see another `sys.platform`. The standard library still sees the real one."""

    def pretend(module, platform):
        monkeypatch.setattr(module, "sys", SimpleNamespace(**vars(sys) | {"platform": platform}), raising=False)

    return pretend


@pytest.mark.parametrize(
    ("platform", "typed", "names"),
    [
        ("win32", r"C:\src\a.py C:\src\b.py", [r"C:\src\a.py", r"C:\src\b.py"]),
        ("win32", r""" "C:\my src\a.py" 'C:\my src\#b.py' """, [r"C:\my src\a.py", r"C:\my src\#b.py"]),
        ("linux", r"my\ notes.md #b.py", ["my notes.md", "#b.py"]),
    ],
)
def test_file_command_keeps_backslashes_only_on_windows(pretend, platform, typed, names):
    pretend(commands, platform)
    attached = []
    setup_commands.file(SimpleNamespace(attach=attached.extend, say_pending=lambda: None), typed)
    assert attached == names


ENDPOINT = Endpoint("http://127.0.0.1:1", "tk-test", "deepseek-chat")


@pytest.mark.parametrize("argument", ["a&b", "a|b", "a>b", "pkg@^1", "%PATH%", "in %TEMP% now", 'say "a & b"', "a\nb"])
def test_batch_file_is_refused_what_cmd_would_act_on(pretend, tmp_path, argument):
    pretend(commands, "win32")
    with pytest.raises(UsageError, match="batch file"):
        commands.split_command(f"missing/NPX.CMD '{argument}'")
    with pytest.raises(UsageError, match="batch file"):
        clients.prepare(["missing/codex.cmd", "exec", argument], ENDPOINT, {"PATH": ""}, tmp_path)
    assert commands.split_command(f"missing/node.exe '{argument}'")[1] == argument


@pytest.mark.parametrize("argument", ["fix a & b", "100%", 'say "hi"', r"C:\Program Files (x86)\a"])
def test_batch_file_gets_harmless_arguments_and_our_own(pretend, tmp_path, argument):
    pretend(commands, "win32")
    launch = clients.prepare(["missing/codex.cmd", "exec", argument], ENDPOINT, {"PATH": ""}, tmp_path)
    assert 'model_provider="thinkcli"' in launch.words
    assert launch.words[-1] == argument


def test_system_proxy_exceptions_are_honoured(monkeypatch):
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"http": "http://127.0.0.1:1"})
    monkeypatch.setattr(urllib.request, "proxy_bypass", lambda host: host == "lan.invalid")
    assert proxy_for("http://lan.invalid:8080/v1") is None
    assert proxy_for("http://far.invalid/v1") == "http://127.0.0.1:1"


SERVE_AS_ON_WINDOWS = """
import asyncio, sys, types
from thinkcli.__main__ import main
from thinkcli.serve import server

asyncio.SelectorEventLoop.add_signal_handler = asyncio.AbstractEventLoop.add_signal_handler  # not implemented
server.sys = types.SimpleNamespace(platform="win32", stderr=sys.stderr)
main()
"""
CHILD_THAT_OUTLIVES_CTRL_C = """
import os, signal, socket, sys, time

os.kill(os.getppid(), signal.SIGINT)
time.sleep(0.5)
socket.create_connection(("127.0.0.1", int(os.environ["THINKCLI_SERVE_URL"].rpartition(":")[2]))).close()
sys.exit(7)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="os.kill cannot send Ctrl+C to one process there")
def test_ctrl_c_for_the_child_leaves_the_server_running_on_windows(cli, host):
    serve = [sys.executable, "-c", SERVE_AS_ON_WINDOWS, "serve", "deepseek", "--base-url", host.url]
    child = [sys.executable, "-c", CHILD_THAT_OUTLIVES_CTRL_C]
    done = subprocess.run([*serve, "--", *child], env=cli.env, cwd=cli.folder, capture_output=True, timeout=60)
    assert done.returncode == 7, done.stderr.decode()


@pytest.mark.parametrize(("is_console", "written"), [(True, "\x1b[1mhi\x1b[0m"), (False, "hi")])
def test_escape_sequences_are_turned_on_before_use_on_windows(pretend, monkeypatch, is_console, written):
    modes = []

    def get_mode(handle, mode):
        mode._obj.value = 0x2
        return is_console

    kernel32 = SimpleNamespace(GetConsoleMode=get_mode, SetConsoleMode=lambda handle, mode: modes.append(mode) or 1)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=lambda descriptor: descriptor))
    monkeypatch.delenv("TERM", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    pretend(output, "win32")
    assert output.styled("hi", "bold", SimpleNamespace(isatty=lambda: True, fileno=lambda: 1)) == written
    assert modes == ([0x7] if is_console else [])


def test_null_device_that_claims_to_be_a_terminal_has_no_width(monkeypatch):
    with Path(os.devnull).open("w") as null:
        stdout = SimpleNamespace(isatty=lambda: True, fileno=null.fileno)
        monkeypatch.setattr(output, "sys", SimpleNamespace(stdout=stdout))
        assert output.terminal_width() == 0


@pytest.mark.parametrize(
    ("platform", "lines"),
    [
        ("linux", ["export A='it'\"'\"'s $x'", 'export B="$THINKCLI_SERVE_TOKEN"']),
        ("win32", ["$env:A = 'it''s $x'", "$env:B = $env:THINKCLI_SERVE_TOKEN"]),
    ],
)
def test_assignments_suit_the_shell_and_hide_the_users_token(pretend, monkeypatch, platform, lines):
    pretend(shell, platform)
    monkeypatch.setenv("THINKCLI_SERVE_TOKEN", "my-own-token")
    assert shell.assignments({"A": "it's $x", "B": "my-own-token"}) == lines


def test_output_file_may_be_a_device_on_windows(pretend, monkeypatch):
    pretend(files, "win32")
    monkeypatch.delattr(os, "set_blocking", raising=False)
    monkeypatch.delattr(os, "O_NONBLOCK", raising=False)
    device = Path(os.devnull)
    assert files.is_stream(device)
    files.write(device, "text")


TAKE_WRITE_LOCK = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"


def test_sqlite_write_lock_outlasts_a_second_thread_opening_the_database(monkeypatch, tmp_path):
    monkeypatch.setenv("THINKCLI_HOME", str(tmp_path))
    monkeypatch.setattr(database, "_BUSY_TIMEOUT", 0)

    def try_to_write():
        with pytest.raises(UsageError, match="locked"), database.transaction(write=True):
            pass

    with database.transaction(write=True), ThreadPoolExecutor() as threads:
        threads.submit(try_to_write).result()
        other = subprocess.run([sys.executable, "-c", TAKE_WRITE_LOCK, database.path()], capture_output=True)
        assert b"database is locked" in other.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_sqlite_file_behind_a_link_is_created_private(tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "real.db")
    files.create_private(tmp_path / "link.db")
    assert (tmp_path / "real.db").stat().st_mode & 0o777 == 0o600
