"""The command line: one thin module a command. Each imports what it needs only when it runs."""

from typing import Annotated

import typer

from thinkcli import __version__
from thinkcli.cli import config, models, sessions
from thinkcli.cli.chat import options as chat
from thinkcli.cli.probe import options as probe
from thinkcli.cli.replay import options as replay

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(chat.chat)
app.command()(replay.replay)
app.command()(probe.probe)
app.command()(models.models)
app.add_typer(config.app, name="config")
app.add_typer(sessions.app, name="sessions")


def _version(wanted: bool) -> None:
    if wanted:
        print(f"thinkcli {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    """One thinking switch and one correct split for every reasoning model."""
