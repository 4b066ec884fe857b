"""The options of `thinkcli probe`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import ConnectionOptions, option

_EXAMPLES = """\
  thinkcli probe deepseek
  thinkcli probe glm --live -m glm-5.2 -m glm-5.3 --strict
  thinkcli probe ollama --live --all --baseline yesterday.json
  thinkcli probe --live --base-url http://localhost:8080/v1 --save lab
"""


@dataclass(kw_only=True, repr=False, eq=False)
class ProbeOptions(ConnectionOptions):
    """The command line of `thinkcli probe`, parsed."""

    provider: Annotated[
        str | None, Argument(help="One provider; all if left out.", autocompletion=options.providers)
    ] = None
    model: options.Models = None
    every_model: Annotated[bool, option("Model", "With --live: every model that the provider lists.", "--all")] = False
    fixtures: Annotated[Path | None, option("Checks", "Check your own fixtures.", metavar="DIR")] = None
    live: Annotated[bool, option("Checks", "Ask the real provider. With none named, learn its rules.", "--live")] = (
        False
    )
    max_tokens: Annotated[int, option("Checks", "The limit for each live reply.", min=1, metavar="N")] = 1024
    strict: Annotated[bool, option("Checks", "Fail on unsure too.", "--strict")] = False
    baseline: Annotated[
        Path | None, option("Checks", "An earlier --json. Only what got worse fails.", metavar="FILE")
    ] = None
    record: Annotated[Path | None, option("Output", "Save each live exchange as a fixture.", metavar="DIR")] = None
    save: Annotated[str | None, option("Output", "Keep a learned provider in the settings.", metavar="NAME")] = None
    as_json: options.AsJson = False
    junit: options.Junit = None
    jobs: options.Jobs = 3


def register(app: Typer, summary: str) -> None:
    add_command(app, "probe", summary, ProbeOptions, _EXAMPLES)
