"""Run `thinkcli sessions` and its subcommands."""

import sys
from typing import Annotated, Literal

from typer import Argument, BadParameter, Context, Option, Typer

from thinkcli.cli import options
from thinkcli.cli.command import Command

_app = Typer(rich_markup_mode=None)
_Reference = Annotated[
    str | None, Argument(metavar="[NAME]", help="A conversation's name or number. Defaults to the newest.")
]
_MATCHES = 20
_LARGEST_LIMIT = 10**9


def _checked_limit(limit: int | None) -> int | None:
    if limit is not None and not 1 <= limit <= _LARGEST_LIMIT:
        raise BadParameter(f"It must be between 1 and {_LARGEST_LIMIT:,}.")
    return limit


_Limit = Annotated[
    int | None,
    Option("--limit", "-n", callback=_checked_limit, metavar="N", help="Show only the newest N conversations."),
]


def register(app: Typer, summary: str) -> None:
    app.add_typer(_app, name="sessions", help=summary)


@_app.callback(invoke_without_command=True)
def _default(ctx: Context, limit: _Limit = None, as_json: options.AsJson = False) -> None:
    if not ctx.invoked_subcommand:
        list_all(limit, as_json)


@_app.command("list", cls=Command)
def list_all(limit: _Limit = None, as_json: options.AsJson = False) -> None:
    """List conversations, the newest first."""
    from thinkcli.store import sessions
    from thinkcli.ui.plain.output import say_json, warn
    from thinkcli.ui.plain.sessions import show_list

    found = sessions.summaries(limit)
    if as_json:
        say_json({"sessions": [summary._asdict() for summary in found]})
    elif found:
        show_list([(summary, summary.title) for summary in found], "first message")
    else:
        warn("There is no stored conversation yet.")


@_app.command(cls=Command)
def search(
    words: Annotated[list[str], Argument(metavar="TEXT", help="Text to find in prompts, answers and names.")],
    limit: _Limit = None,
    as_json: options.AsJson = False,
) -> None:
    """Search conversations, ignoring case. Shows the newest 20 matches."""
    from thinkcli.store.search import search
    from thinkcli.ui.plain.output import say_json, warn
    from thinkcli.ui.plain.sessions import show_list

    limit = limit or _MATCHES
    found = search(" ".join(words), limit + 1)
    if as_json:
        matches = [match.summary._asdict() | {"match": match.excerpt} for match in found[:limit]]
        say_json({"sessions": matches, "more": len(found) > limit})
    elif found:
        show_list(found[:limit], "match")
        if len(found) > limit:
            warn("There are older matches too; -n shows more.", "dim")
    else:
        warn("No conversation holds that.")


@_app.command(cls=Command)
def show(reference: _Reference = None, reasoning: options.Reasoning = None) -> None:
    """Show a conversation. Prints Markdown if the output is piped."""
    from thinkcli.store import sessions, settings
    from thinkcli.ui.plain.facts import totals
    from thinkcli.ui.plain.output import is_capable, say

    if not is_capable(sys.stdout):
        export(reference)
        return
    from thinkcli.ui.terminal.transcript import show_transcript

    session = sessions.Session.open(sessions.require(reference))
    show_transcript(session.messages, reasoning or settings.load().reasoning)
    say(f"\n{totals(session.messages, session.replaced_messages)}", "dim")


@_app.command(cls=Command)
def export(
    reference: _Reference = None,
    form: Annotated[
        Literal["markdown", "md", "json"], Option("--format", case_sensitive=False, help="The output format.")
    ] = "markdown",
    as_json: options.AsJson = False,
) -> None:
    """Export a conversation as Markdown, or in full as JSON."""
    from thinkcli.store import sessions
    from thinkcli.ui.plain import export
    from thinkcli.ui.plain.output import say, say_json

    summary = sessions.require(reference)
    session = sessions.Session.open(summary)
    if as_json or form == "json":
        say_json(export.as_json(summary, session))
    else:
        say(export.as_markdown(summary, session))


@_app.command()
def rename(
    reference: Annotated[str, Argument(metavar="NAME", help="The conversation's current name or number.")],
    new_name: Annotated[str, Argument(metavar="NEW_NAME", help="The new name.")],
) -> None:
    """Give a conversation a name."""
    from thinkcli.store import sessions
    from thinkcli.ui.plain.output import warn

    summary = sessions.require(reference)
    sessions.rename(summary, new_name)
    warn(f"Conversation {summary} is now named '{new_name}'.")


@_app.command()
def delete(
    references: Annotated[list[str], Argument(metavar="NAME...", help="The conversations' names or numbers.")],
) -> None:
    """Delete conversations permanently."""
    from thinkcli.store import sessions
    from thinkcli.ui.plain.output import warn

    found = list(dict.fromkeys(sessions.require(reference) for reference in references))
    sessions.delete([summary.id for summary in found])
    for summary in found:
        warn(f"Deleted conversation {summary}.")
