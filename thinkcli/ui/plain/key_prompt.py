"""Ask for a provider's key, and store it."""

import sys
from contextlib import suppress
from getpass import getpass

from thinkcli.client import keys
from thinkcli.core.errors import UsageError
from thinkcli.core.model.rules import Target
from thinkcli.store import files, key_file, settings
from thinkcli.ui.plain.output import warn


def ask_for_key(provider: str) -> None:
    """Read a provider's key from the terminal or a pipe, and store it."""
    typed = ""
    with suppress(EOFError):
        if sys.stdin and sys.stdin.isatty():
            typed = getpass(f"Key for {provider} (not shown): ")
        else:
            typed = files.read_text(files.STDIN)
    if not typed.strip():
        raise UsageError("No key was given, so nothing was stored.")
    key_file.store(provider, keys.as_pasted(typed))
    warn(f"Stored in {key_file.path()}, which only you can read.")
    source = keys.source(settings.load().catalog().provider(provider).target("any"), key_file.load())
    if source != "stored":
        warn(f"{source} is set, and is used instead as long as it is.", "yellow")


def offer_to_store_key(target: Target) -> bool:
    """Ask for a target's key if it has none and there is a terminal. Returns whether a key was stored."""
    if target.key_optional or not target.stored_key_name:
        return False
    if not can_ask() or keys.source(target, key_file.load()):
        return False
    warn(f"There is no key for {target.provider}. Paste one to store it, or set {' or '.join(target.key_variables)}.")
    ask_for_key(target.stored_key_name)
    return True


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
