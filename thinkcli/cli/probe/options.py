"""The options of `thinkcli probe`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import completion, options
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
        str | None, Argument(help="The provider to test. Defaults to all of them.", autocompletion=completion.providers)
    ] = None
    model: options.Models = None
    every_model: Annotated[bool, option("Model", "With --live, test every model that the provider lists.", "--all")] = (
        False
    )
    fixtures: Annotated[
        Path | None, option("Checks", "Check the recorded responses in this folder.", metavar="DIR")
    ] = None
    live: Annotated[
        bool,
        option(
            "Checks", "Send real requests. With --base-url and no provider, detect how that server behaves.", "--live"
        ),
    ] = False
    max_tokens: Annotated[
        int, option("Checks", "The maximum number of tokens in each --live reply.", min=1, metavar="N")
    ] = 1024
    strict: Annotated[bool, option("Checks", "Also fail if a check's result is unsure.", "--strict")] = False
    baseline: Annotated[
        Path | None,
        option("Checks", "Compare with an earlier run's --json output, and fail only on regressions.", metavar="FILE"),
    ] = None
    record: Annotated[
        Path | None, option("Output", "Save each --live request and response in this folder.", metavar="DIR")
    ] = None
    save: Annotated[
        str | None,
        option("Output", "Save the detected server in the settings, as a provider with this name.", metavar="NAME"),
    ] = None
    as_json: options.AsJson = False
    junit: options.Junit = None
    jobs: options.Jobs = 3


def register(app: Typer, summary: str) -> None:
    add_command(app, "probe", summary, ProbeOptions, _EXAMPLES)
