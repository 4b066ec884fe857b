"""thinkcli sessions."""

import sys
import time
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from thinkcli.cli import options

app = Typer(rich_markup_mode=None)
Reference = Annotated[str | None, Argument(metavar="[NAME]", help="A name or number; the newest if left out.")]


@app.callback(invoke_without_command=True)
def sessions(ctx: Context, as_json: options.AsJson = False) -> None:
    """List, show, export and delete stored conversations."""
    if not ctx.invoked_subcommand:
        list_all(None, as_json)


@app.command("list")
def list_all(
    limit: Annotated[int | None, Option("--limit", "-n", min=1, metavar="N", help="Only the newest N.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List conversations, the newest first."""
    from thinkcli.store import sessions
    from thinkcli.ui.plain.output import say_json, say_table, warn

    found = sessions.summaries(limit)
    if as_json:
        say_json({"sessions": [summary._asdict() for summary in found]})
    elif found:
        rows = [
            [
                str(it.id),
                it.name or "-",
                time.strftime("%F %R", time.localtime(it.updated)),
                str(it.turns),
                it.model,
                it.title,
            ]
            for it in found
        ]
        say_table(["id", "name", "updated", "turns", "model", "first message"], rows)
    else:
        warn("There is no stored conversation yet.")


@app.command()
def show(reference: Reference = None, reasoning: options.Reasoning = None) -> None:
    """Show a conversation as it looked; piped, as Markdown."""
    from thinkcli.store import sessions
    from thinkcli.store import settings as config
    from thinkcli.ui.plain.output import is_capable

    if not is_capable(sys.stdout):
        export(reference)
        return
    from thinkcli.ui.terminal.transcript import show_transcript

    show_transcript(sessions.Session.open(sessions.require(reference)).messages, reasoning or config.load().reasoning)


@app.command()
def export(
    reference: Reference = None,
    form: Annotated[Literal["markdown", "md", "json"], Option("--format", case_sensitive=False)] = "markdown",
    as_json: options.AsJson = False,
) -> None:
    """Print a conversation as Markdown, or as JSON with every part and signature."""
    from thinkcli.store import sessions
    from thinkcli.ui.plain import export
    from thinkcli.ui.plain.output import say, say_json

    session = sessions.Session.open(summary := sessions.require(reference))
    if as_json or form == "json":
        say_json(export.as_json(summary, session))
    else:
        say(export.as_markdown(summary, session))


@app.command()
def delete(references: Annotated[list[str], Argument(metavar="NAME...", help="Names or numbers.")]) -> None:
    """Delete conversations for good."""
    from thinkcli.store import sessions

    sessions.delete([sessions.require(reference).id for reference in references])
