"""The options of `thinkcli compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import ConnectionOptions, option
from thinkcli.cli.prompt import PromptCommand

_EXAMPLES = """\
  thinkcli compare "Is 91 prime?" -p deepseek --effort off,low,high
  thinkcli compare "Is 91 prime?" -m glm:glm-5.2 -m minimax:MiniMax-M3 --effort off,on --runs 3
  thinkcli compare --request step.json -m glm:glm-5.2 -m deepseek:deepseek-flash --runs 20
"""


@dataclass(kw_only=True, repr=False, eq=False)
class CompareOptions(ConnectionOptions):
    """The command line of `thinkcli compare`, parsed."""

    prompt: Annotated[
        list[str] | None, Argument(metavar="[PROMPT]", help="The message to send. Piped input is added before it.")
    ] = None
    provider: options.Provider = None
    model: options.Models = None
    effort: Annotated[
        list[str] | None,
        option(
            "Thinking",
            "The effort levels to compare, such as off,low,high. Also accepts on and auto.",
            metavar="LEVELS",
        ),
    ] = None
    runs: Annotated[
        int, option("Thinking", "Run each combination N times, and report the medians.", min=1, max=100, metavar="N")
    ] = 1
    max_tokens: options.MaxTokens = None
    temperature: options.Temperature = None
    extra: options.Extra = None
    tags: options.Tags = None
    system: options.System = None
    file: options.Files = None
    request: Annotated[
        Path | None, option("Prompt", "Read the request from a JSON file, in any supported API format.", metavar="FILE")
    ] = None
    no_stdin: options.NoStdin = False
    as_json: options.AsJson = False
    jobs: options.Jobs = 6


def register(app: Typer, summary: str) -> None:
    add_command(app, "compare", summary, CompareOptions, _EXAMPLES, PromptCommand)
