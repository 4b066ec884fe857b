"""thinkcli config."""

from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Context, Typer

from thinkcli.cli import options

app = Typer(rich_markup_mode=None)
Key = Annotated[str, Argument(help="A key, such as model or hosts.deepseek.key_command.")]


@app.callback(invoke_without_command=True)
def config(ctx: Context, as_json: options.AsJson = False) -> None:
    """Show, set and locate the settings."""
    if not ctx.invoked_subcommand:
        show(as_json)


@app.command()
def show(as_json: options.AsJson = False) -> None:
    """Show the settings in force: the file, with the environment over it."""
    import tomli_w

    from thinkcli.store import settings as config
    from thinkcli.ui.plain.output import say, say_json

    shown = config.load().shown()
    if as_json:
        say_json(shown)
    else:
        say(f"# {config.path()}", "dim")
        say(tomli_w.dumps(shown).rstrip())


@app.command("set")
def set_key(key: Key, value: Annotated[str, Argument(help="Text, or a TOML number, boolean, list or table.")]) -> None:
    """Set one key."""
    import tomllib

    from thinkcli.store import settings as config

    parsed: Any = value
    if key not in ("system", "model", "provider") and ".env." not in key:
        with suppress(tomllib.TOMLDecodeError):
            parsed = tomllib.loads(f"value = {value}")["value"]
    config.edit(key, parsed)


@app.command()
def unset(key: Key) -> None:
    """Remove one key."""
    from thinkcli.store import settings as config

    config.edit(key, None)


@app.command()
def path() -> None:
    """Print where the settings file is."""
    from thinkcli.store import settings as config

    print(config.path())
