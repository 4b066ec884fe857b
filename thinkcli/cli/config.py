"""Run `thinkcli config` and its subcommands."""

import re
import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from thinkcli.cli import completion, options
from thinkcli.core.errors import UsageError

_app = Typer(rich_markup_mode=None)
_Key = Annotated[str, Argument(help="A setting, such as model or hosts.deepseek.key_command.")]
_ALWAYS_TEXT = ("system", "model", "provider")


def register(app: Typer, summary: str) -> None:
    app.add_typer(_app, name="config", help=summary)


@_app.callback(invoke_without_command=True)
def _default(ctx: Context, as_json: options.AsJson = False) -> None:
    if not ctx.invoked_subcommand:
        show(as_json)


@_app.command()
def show(as_json: options.AsJson = False) -> None:
    """Show the current settings, including environment overrides."""
    import tomli_w

    from thinkcli.store import settings
    from thinkcli.ui.plain.output import say, say_json

    shown = settings.load().shown()
    if as_json:
        say_json(shown)
    else:
        say(f"# {settings.path()}", "dim")
        say(tomli_w.dumps(shown).rstrip())


@_app.command("key", context_settings={"allow_extra_args": True})
def store_key(
    ctx: Context,
    provider: Annotated[str, Argument(help="The provider that issued the key.", autocompletion=completion.providers)],
    remove: Annotated[bool, Option("--remove", help="Remove the stored key.")] = False,
) -> None:
    """Store a provider's API key. Type it at the hidden prompt, or pipe it in."""
    from thinkcli.core.secrets import Redactor
    from thinkcli.store import key_file, settings
    from thinkcli.ui.plain.key_prompt import ask_for_key
    from thinkcli.ui.plain.output import warn

    if ctx.args or Redactor().command(provider) != provider:
        raise UsageError(
            "A key on the command line stays in the shell's history. Give only the provider, and it is asked for."
        )
    known = settings.load().catalog().provider(provider)
    if remove:
        key_file.store(known.name, None)
        warn(f"The stored key for {known.name} is removed.")
        return
    ask_for_key(known.name)
    warn(f"Try: thinkcli chat --provider {known.name}")


@_app.command("set")
def set_value(
    key: _Key, value: Annotated[str, Argument(help="Text, or a TOML number, boolean, list or table.")]
) -> None:
    """Change one setting."""
    import tomllib

    from thinkcli.store import settings
    from thinkcli.ui.plain.output import warn

    steps = tuple(key.split("."))
    parsed: Any = value
    if steps[-1] not in _ALWAYS_TEXT and steps[-2:-1] not in (("env",), ("headers",)):
        with suppress(tomllib.TOMLDecodeError):
            parsed = tomllib.loads(f"value = {value}")["value"]
    if _is_a_key(steps, parsed):
        provider = next((step for step in steps[:-1] if step != "hosts"), "PROVIDER")
        raise UsageError("A key is not a setting.", f"`thinkcli config key {provider}` asks for it and stores it.")
    for overruled in settings.edit({steps: parsed}):
        warn(f"{overruled} said otherwise, so it is removed.")


@_app.command()
def unset(key: _Key) -> None:
    """Remove one setting."""
    from thinkcli.store import settings

    settings.edit({tuple(key.split(".")): None})


@_app.command()
def edit() -> None:
    """Open the settings file in your editor, then check it."""
    import os
    import subprocess

    from thinkcli.client import commands
    from thinkcli.store import settings

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if sys.platform == "win32" else "vi")
    settings.create()
    try:
        status = subprocess.call([*commands.split_command(editor), str(settings.path())])
    except OSError as error:
        raise UsageError(f"Cannot start {editor}: {error.strerror}.", "Set EDITOR to your editor's command.") from None
    try:
        settings.check()
    except UsageError as error:
        raise UsageError(str(error), "Your changes are saved. Run `thinkcli config edit` to correct them.") from None
    if status:
        raise UsageError(f"{editor} exited with status {status}.")


@_app.command()
def path() -> None:
    """Print the path of the settings file."""
    from thinkcli.store import settings

    print(settings.path())


def _is_a_key(steps: tuple[str, ...], value: Any) -> bool:
    """Whether someone is guessing at how to store a provider's key."""
    from thinkcli.core.secrets import MASK, Redactor, is_secret_name

    if {"env", "headers", "errors", "set"} & set(steps[:-1]):
        return False
    if "keys" in steps:  # it holds the names of variables
        names = value if isinstance(value, list) else [value]
        return steps[-1] != "keys" or not all(re.fullmatch("[A-Z_][A-Z0-9_]*|[a-z_]+", str(name)) for name in names)
    if steps[-1] == "key_command":
        return Redactor().command(str(value)) == MASK
    return is_secret_name(steps[-1])
