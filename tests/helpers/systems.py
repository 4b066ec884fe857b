"""Marks and helpers for tests that need a particular operating system."""

import sys

import pytest

WINDOWS = sys.platform == "win32"


def needs_posix(feature):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {feature}")


def needs_linux(feature):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {feature}")


needs_signals = needs_posix("signals that another process can catch")
needs_file_modes = needs_posix("POSIX file modes")
needs_memory_limits = needs_linux("memory limits that hold")


def limit_memory(size, pid=0, kind="RLIMIT_AS"):
    """Cap the memory of a process, by default the calling one."""
    import resource

    resource.prlimit(pid, getattr(resource, kind), (size, size))
