"""The options of `thinkcli serve`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from thinkcli.cli import options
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
            help="With a model, every request goes to it. With a command, that client runs against the server.",
            autocompletion=options.providers,
        ),
    ] = None
    client_word: Annotated[list[str] | None, Option(hidden=True)] = None
    model: options.Model = None
    preset: options.Preset = None
    small: Annotated[
        str | None, option("Model", "A cheaper model for titles and light subagents.", metavar="PROVIDER:MODEL")
    ] = None
    fallback: Annotated[
        list[str] | None,
        option(
            "Model", "Takes over when the quota is spent or the provider is down. Repeatable.", metavar="PROVIDER:MODEL"
        ),
    ] = None
    extra: options.Extra = None
    tags: options.Tags = None
    port: Annotated[
        int | None,
        option("Server", "8765 if left out; 0, or a COMMAND, takes a free one.", min=0, max=65535, metavar="N"),
    ] = None
    host: Annotated[str, option("Server", "The address to listen on.", metavar="ADDRESS")] = "127.0.0.1"
    allow_host: Annotated[
        list[str] | None, option("Server", "Another name that clients use for it.", metavar="NAME")
    ] = None
    allow_origin: Annotated[
        list[str] | None, option("Server", "Admit this web page or desktop app, with the token.", metavar="ORIGIN")
    ] = None
    no_save: Annotated[bool, option("Server", "Keep reasoning in memory only.", "--no-save")] = False
    record: Annotated[Path | None, option("Diagnostics", "Save each exchange, free of secrets.", metavar="DIR")] = None
    replay: Annotated[
        list[str] | None, option("Diagnostics", "Let this fixture play the provider.", metavar="FILE")
    ] = None
    raw: Annotated[bool, option("Diagnostics", "Change nothing in either direction, and only report.", "--raw")] = False
    strict: Annotated[bool, option("Diagnostics", "Refuse a request that lint faults, and exit 1.", "--strict")] = False


def register(app: Typer, summary: str) -> None:
    add_command(app, "serve", summary, ServeOptions, _EXAMPLES, _ServeCommand)
