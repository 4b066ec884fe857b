"""thinkcli replay: its options. `replaying` acts on them."""

from typing import Annotated

from typer import Argument, Exit, Option

from thinkcli.cli import options


def _bundled(incomplete: str) -> list[str]:
    from thinkcli.captures import fixtures

    return [name for name in fixtures.bundled_names() if incomplete and name.startswith(incomplete)]


def replay(
    sources: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Files, folders, - for stdin, or bundled fixtures.", autocompletion=_bundled),
    ],
    explain: Annotated[bool, Option("--explain", help="Say what the response is, and what is wrong with it.")] = False,
    events: Annotated[bool, Option("--events", help="Print the normalised events as JSON lines.")] = False,
    update: Annotated[bool, Option("--update", help="Write this split as the fixture's expectation.")] = False,
    pace: Annotated[float, Option(min=0, max=60, metavar="SECONDS", help="Wait this long after each delta.")] = 0,
    reasoning: options.Reasoning = None,
    tags: options.Tags = None,
    as_json: options.AsJson = False,
    junit: options.Junit = None,
    strict: options.Strict = False,
) -> None:
    """Run saved responses through the pipeline that chat uses."""
    from thinkcli.cli.replay.run import Replayer

    replayer = Replayer(explain, events, update, pace, reasoning, tags, as_json, strict)
    raise Exit(replayer.run(sources, junit))
