"""The options of `thinkcli models`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import completion, options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import ConnectionOptions, option

_EXAMPLES = """\
  thinkcli models
  thinkcli models glm
  thinkcli models minimax:MiniMax-M3
  thinkcli models ollama --live
"""


@dataclass(kw_only=True, repr=False, eq=False)
class ModelsOptions(ConnectionOptions):
    """The command line of `thinkcli models`, parsed."""

    provider: Annotated[
        str | None,
        Argument(help="Show one provider, or one model as PROVIDER:MODEL.", autocompletion=completion.providers),
    ] = None
    name: Annotated[
        str | None,
        Argument(metavar="[MODEL]", help="Show one of that provider's models.", autocompletion=completion.model_ids),
    ] = None
    model: options.Model = None
    live: Annotated[
        bool, option("Model", "Fetch the provider's model list, and compare it with the built-in one.", "--live")
    ] = False
    as_json: options.AsJson = False


def register(app: Typer, summary: str) -> None:
    add_command(app, "models", summary, ModelsOptions, _EXAMPLES)
