"""The options of `thinkcli lint`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import ConnectionOptions, option

_EXAMPLES = """\
  thinkcli lint request.json -p deepseek
  thinkcli lint request.json -m glm:glm-5.3 --fix > fixed.json
  thinkcli lint refused.json -p kimi --live
  thinkcli lint tests/cassettes --ignore schema-reduced --junit lint.xml
"""


@dataclass(kw_only=True, repr=False, eq=False)
class LintOptions(ConnectionOptions):
    """The command line of `thinkcli lint`, parsed."""

    sources: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="Files or folders of JSON requests, curl commands or recorded traffic. Use - for stdin.",
        ),
    ]
    provider: options.Provider = None
    model: options.Model = None
    live: Annotated[
        bool,
        option("Checks", "Send the request. If it is rejected, find the smallest version that still fails.", "--live"),
    ] = False
    max_requests: Annotated[
        int, option("Checks", "The maximum number of requests that --live sends.", min=1, metavar="N")
    ] = 60
    fail_on: Annotated[
        list[str] | None,
        option("Checks", "Fail only on findings with this code or level, such as unmet.", metavar="CODE"),
    ] = None
    ignore: Annotated[
        list[str] | None, option("Checks", "Ignore findings with this code or level.", metavar="CODE")
    ] = None
    fix: Annotated[bool, option("Output", "Print the repaired request, and write the findings to stderr.", "--fix")] = (
        False
    )
    as_json: options.AsJson = False
    junit: options.Junit = None


def register(app: Typer, summary: str) -> None:
    add_command(app, "lint", summary, LintOptions, _EXAMPLES)
