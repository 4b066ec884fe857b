"""The options of `thinkcli lint`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import option

_EXAMPLES = """\
  thinkcli lint request.json -p deepseek
  thinkcli lint request.json -m glm:glm-5.3 --fix > fixed.json
  thinkcli lint capture.har --junit lint.xml
"""


@dataclass(kw_only=True, repr=False, eq=False)
class LintOptions:
    """The command line of `thinkcli lint`, parsed."""

    sources: Annotated[
        list[str], Argument(metavar="FILE...", help="Requests of any wire, captures, folders, or - for stdin.")
    ]
    provider: options.Provider = None
    model: options.Model = None
    wire: options.Wire = None
    fix: Annotated[bool, option("Output", "Print the repaired request; the findings go to stderr.", "--fix")] = False
    as_json: options.AsJson = False
    junit: options.Junit = None


def register(app: Typer, summary: str) -> None:
    add_command(app, "lint", summary, LintOptions, _EXAMPLES)
