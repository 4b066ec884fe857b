"""Behaviour that differs on Windows and macOS, as far as any platform can show it."""

import sys
from types import SimpleNamespace

import pytest

from thinkcli.client import commands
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
def test_file_command_keeps_backslashes_only_on_windows(pretend, monkeypatch, platform, typed, names):
    pretend(commands, platform)
    attached = []
    monkeypatch.setattr(setup_commands.attachments, "attach", lambda names: attached.extend(names) or [])
    setup_commands.file(SimpleNamespace(pending=[], say_pending=lambda: None), typed)
    assert attached == names
