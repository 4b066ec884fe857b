"""Find a provider's key, and the values of its headers."""

import os
import re
import threading
from collections.abc import Callable, Mapping

from thinkcli.client.commands import split_command
from thinkcli.core.errors import UsageError
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor, is_secret_name

VARIABLE = r"\$\{(\w+)\}"

_QUOTES = "\"'`“”‘’"
_NAMED_KEY = r"(?:export |set |\$env:)?(?P<name>[\"']?[\w-]+[\"']?)(?: *= *|: +)(?P<key>[^=].*)"

StoredKeys = Callable[[], Mapping[str, str]]
"""Reads the keys that the user has stored, by provider."""

_keys_by_command: dict[str, str] = {}
_running_a_command = threading.Lock()


def find(target: Target, stored_keys: StoredKeys, refused: str | None = None) -> str | None:
    """Find a target's key: in the environment, then among the stored keys, then from its key command.

    A command's key is remembered until it is passed as `refused`.
    """
    for variable in target.key_variables:
        key = os.environ.get(variable, "").strip()
        if key:
            return checked(key, variable)
    stored = stored_keys()
    if target.stored_key_name in stored:
        return checked(stored[target.stored_key_name], "the key file")
    if target.key_command:
        return _from_command(target.key_command, refused)
    if target.key_optional:
        return None
    hint = f"Or store one with `thinkcli config key {target.provider}`." if target.stored_key_name else ""
    raise UsageError(f"There is no key for {target.provider}. Set {' or '.join(target.key_variables)}.", hint)


def source(target: Target, stored: Mapping[str, str]) -> str | None:
    """Name where a target's key would come from: a variable, "stored" or "command". The command is not run."""
    for variable in target.key_variables:
        if os.environ.get(variable, "").strip():
            return variable
    if target.stored_key_name in stored:
        return "stored"
    return "command" if target.key_command else None


def with_variables(headers: Mapping[str, str]) -> dict[str, str]:
    """Replace each `${NAME}` in the headers' values with that environment variable's value."""

    def value_of(found: re.Match[str]) -> str:
        value = os.environ.get(found[1], "").strip()
        if not value:
            raise UsageError(f"A header takes its value from {found[1]}, which is not set.")
        return value

    expanded = {name: re.sub(VARIABLE, value_of, value) if "$" in value else value for name, value in headers.items()}
    for name, value in expanded.items():
        if not _is_printable_ascii(name + value):
            raise UsageError(f"The header {name!r} holds a character that HTTP does not allow.")
    return expanded


def checked(key: str, origin: str) -> str:
    """Return the key, or raise UsageError if it cannot go in a header. `origin` names its source in the message."""
    if not _is_printable_ascii(key):
        raise UsageError(f"The key from {origin} holds a character that no key has. Copy it again.")
    return key


def as_pasted(text: str) -> str:
    """Extract the key from a pasted line, dropping a variable's or header's name, `Bearer` and quotes."""
    key = text.strip().rstrip(",;")
    named = re.fullmatch(_NAMED_KEY, key)
    if named and (named["name"].isupper() or is_secret_name(named["name"].strip(_QUOTES))):
        key = named["key"]
    key = re.sub("(?i)^bearer +", "", key.strip(_QUOTES))
    if any(character.isspace() or character in _QUOTES for character in key):
        raise UsageError("That is more than a key: it holds a space or a quote. Copy only the key.")
    return checked(key, "your input")


def _is_printable_ascii(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _from_command(command: str, refused: str | None) -> str:
    """Return the command's cached key. The command runs if there is none, or the cached one was refused."""
    known = _keys_by_command.get(command)
    if known is not None and known != refused:
        return known
    with _running_a_command:  # requests that are refused together share one run
        if _keys_by_command.get(command) == known:
            _keys_by_command[command] = checked(_run(command), "the key command")
        return _keys_by_command[command]


def _run(command: str) -> str:
    import subprocess

    shown = Redactor().command(command)
    try:
        done = subprocess.run(split_command(command), stdout=subprocess.PIPE, text=True, errors="replace")
    except OSError as error:
        raise UsageError(f"Cannot run the key command `{shown}`: {error.strerror}.") from None
    if done.returncode or not done.stdout.strip():
        raise UsageError(f"The key command `{shown}` gave no key (exit status {done.returncode}).")
    return done.stdout.strip().splitlines()[0]  # `pass show` puts notes on the later lines
