"""Put wrapper scripts for clients first on PATH, so that a client which a script or an agent starts is covered too."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Command, Endpoint, Launch
from thinkcli.store import files

Prepare = Callable[[Command, Endpoint, Path], Launch]


def install(clients: Mapping[str, Prepare], endpoint: Endpoint, env: dict[str, str], scratch: Path) -> dict[str, str]:
    """Write a wrapper for each of these clients that is installed. Returns the variables that put them in use."""
    folder = scratch / "bin"
    path = env.get("PATH", os.defpath)
    for name, prepare in clients.items():
        program = shutil.which(name, path=path)
        if program and os.name == "posix":
            launch = prepare(Command([str(Path(program).absolute())], [], env), endpoint, folder)
            files.write(folder / name, _script(launch, env), private=True)
            (folder / name).chmod(0o700)
    return {"PATH": f"{folder}{os.pathsep}{path}"} if folder.exists() else {}


def _script(launch: Launch, inherited: dict[str, str]) -> str:
    """Write a shell script that turns the inherited environment into the launch's, and then runs its command."""
    # An agent may keep tokens from the commands that it runs, so the script sets ours again.
    exported = {
        name: value for name, value in launch.env.items() if inherited.get(name) != value or name == TOKEN_VARIABLE
    }
    lines = ["#!/bin/sh"]
    lines += [f"unset {name}" for name in inherited if name not in launch.env]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in exported.items()]
    lines.append(f'exec {shlex.join(launch.words)} "$@"')
    return "\n".join(lines) + "\n"
