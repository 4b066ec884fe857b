"""The options of `thinkcli replay`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import option

_EXAMPLES = """\
  thinkcli replay demo --pace 0.03
  thinkcli replay capture.har --explain
  thinkcli replay tests/streams --fail-on tags-inline --junit replay.xml
"""


def _bundled(incomplete: str) -> list[str]:
    from thinkcli.captures import fixtures

    return [name for name in fixtures.bundled_names() if incomplete and name.startswith(incomplete)]


@dataclass(kw_only=True, repr=False, eq=False)
class ReplayOptions:
    """The command line of `thinkcli replay`, parsed."""

    sources: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="Files, folders, or built-in examples such as demo. Use - for stdin.",
            autocompletion=_bundled,
        ),
    ]
    provider: options.Provider = None
    tags: options.Tags = None
    explain: Annotated[
        bool, option("Output", "Describe each request and response, and any problems in them.", "--explain")
    ] = False
    events: Annotated[bool, option("Output", "Print the parsed stream events as JSON lines.", "--events")] = False
    pace: Annotated[
        float,
        option("Output", "Pause after each piece of text, to imitate streaming.", min=0, max=60, metavar="SECONDS"),
    ] = 0
    reasoning: options.Reasoning = None
    as_json: options.AsJson = False
    junit: options.Junit = None
    strict: options.Strict = False
    fail_on: options.FailOn = None
    update: Annotated[
        bool, option("Output", "Save this run's result as the recording's expected result.", "--update")
    ] = False


def register(app: Typer, summary: str) -> None:
    add_command(app, "replay", summary, ReplayOptions, _EXAMPLES)
