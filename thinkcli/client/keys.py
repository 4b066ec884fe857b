"""Find a host's key, and start the commands that the user names."""

import os
import shlex
from functools import cache

from thinkcli.core.errors import UsageError
from thinkcli.core.model.rules import Target


def find(target: Target) -> str | None:
    """The environment beats a command, as it beats the rest of the settings."""
    for variable in target.key_variables:
        if key := os.environ.get(variable, "").strip():
            return _checked(key, variable)
    if target.key_command:
        return _checked(_run(target.key_command), f"`{target.key_command}`")
    if target.key_optional:
        return None
    raise UsageError(f"There is no key for {target.provider}. Set {' or '.join(target.key_variables)}.")


def is_set(target: Target) -> bool:
    return bool(target.key_command) or any(os.environ.get(variable) for variable in target.key_variables)


def split_command(command: str) -> list[str]:
    """A command line's words. No shell ever sees them."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise UsageError(f"Cannot read the command `{command}`: {error}.") from None
    if not words:
        raise UsageError("The command is empty.")
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path would also rewrite URLs)


@cache
def _run(command: str) -> str:
    import subprocess

    try:
        done = subprocess.run(split_command(command), stdout=subprocess.PIPE, text=True, errors="replace")
    except OSError as error:
        raise UsageError(f"Cannot run the key command `{command}`: {error.strerror}.") from None
    if done.returncode or not done.stdout.strip():
        raise UsageError(f"The key command `{command}` gave no key (exit status {done.returncode}).")
    return done.stdout.strip().splitlines()[0]  # `pass show` puts notes on the later lines


def _checked(key: str, source: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"The key from {source} holds a character that no key has. Copy it again.")
    return key
