"""The options of `thinkcli serve`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from thinkcli.cli import completion, options
from thinkcli.cli.command import Command, add_command
from thinkcli.cli.options import ConnectionOptions, SwitchOptions, option

_EXAMPLES = """\
  thinkcli serve glm:glm-5.2 --thinking off
  thinkcli serve deepseek:deepseek-flash -- claude
  thinkcli serve glm:glm-5.3 --small glm:glm-4.7-flash --fallback deepseek -- codex
  thinkcli serve --replay minimax/inline-tags --raw --strict -- pytest
  thinkcli serve deepseek --raw --record taken -- python app.py
"""


class _ServeCommand(Command):
    """Reads the words after `--` as a client's command line, whether or not a provider stands before them."""

    def prepare(self, args: list[str]) -> list[str]:
        if "--" not in args:
            return args
        end = args.index("--")
        return [*args[:end], *(f"--client-word={word}" for word in args[end + 1 :])]


@dataclass(kw_only=True, repr=False, eq=False)
class ServeOptions(SwitchOptions, ConnectionOptions):
    """The command line of `thinkcli serve`, parsed."""

    provider: Annotated[
        str | None,
        Argument(
            metavar="[PROVIDER[:MODEL]] [-- COMMAND]",
            help="The provider to forward requests to. If you name a model, it gets every request. "
            "COMMAND starts a client that uses the proxy.",
            autocompletion=completion.providers,
        ),
    ] = None
    client_word: Annotated[list[str] | None, Option(hidden=True)] = None
    model: options.Model = None
    preset: options.Preset = None
    small: Annotated[
        str | None,
        option(
            "Model",
            "A cheaper model for a client's background tasks, such as writing titles.",
            metavar="PROVIDER:MODEL",
        ),
    ] = None
    fallback: Annotated[
        list[str] | None,
        option("Model", "Use this model when the quota runs out or the provider is down.", metavar="PROVIDER:MODEL"),
    ] = None
    extra: options.Extra = None
    tags: options.Tags = None
    port: Annotated[
        int | None,
        option(
            "Server",
            "The port to listen on; 0 picks a free one. Defaults to 8765, or to a free one with a COMMAND.",
            min=0,
            max=65535,
            metavar="N",
        ),
    ] = None
    host: Annotated[str, option("Server", "The address to listen on.", metavar="ADDRESS")] = "127.0.0.1"
    allow_host: Annotated[
        list[str] | None, option("Server", "Also accept requests that are addressed to this host name.", metavar="NAME")
    ] = None
    allow_origin: Annotated[
        list[str] | None,
        option(
            "Server",
            "Accept requests from this web or desktop app origin. They still need the token.",
            metavar="ORIGIN",
        ),
    ] = None
    no_save: Annotated[bool, option("Server", "Keep reasoning in memory, and do not save it to disk.", "--no-save")] = (
        False
    )
    record: Annotated[
        Path | None,
        option("Diagnostics", "Save each request and response in this folder, with secrets removed.", metavar="DIR"),
    ] = None
    replay: Annotated[
        list[str] | None,
        option("Diagnostics", "Answer with this recorded response instead of calling a provider.", metavar="FILE"),
    ] = None
    raw: Annotated[
        bool, option("Diagnostics", "Forward requests and responses unchanged, and only report problems.", "--raw")
    ] = False
    strict: Annotated[
        bool, option("Diagnostics", "Reject requests that fail `thinkcli lint`, and exit with status 1.", "--strict")
    ] = False


def register(app: Typer, summary: str) -> None:
    add_command(app, "serve", summary, ServeOptions, _EXAMPLES, _ServeCommand)
