"""The command line. Only the command that is run is loaded."""

import os
from importlib import import_module
from typing import Annotated

import typer

from thinkcli import __version__
from thinkcli.cli.default_command import means_chat

_COMMANDS = {
    "chat": ("chat.options", "Ask a model a question, or start an interactive chat."),
    "serve": ("serve.options", "Run a local proxy, so that Claude Code, Codex or an SDK can use any reasoning model."),
    "compare": ("compare.options", "Compare models and effort levels on the same prompt."),
    "lint": ("lint.options", "Check a request for fields that a provider would reject or ignore."),
    "replay": ("replay.options", "Replay a saved response offline, and check it for problems."),
    "probe": ("probe.options", "Test how a provider handles thinking and tool calls."),
    "models": ("models.options", "List providers and models, and show which API keys are set."),
    "sessions": ("sessions", "List, search, show, rename, export and delete stored conversations."),
    "config": ("config", "Show and change the settings, and store API keys."),
}
_EXAMPLES = """\b
Examples:
  thinkcli config key deepseek
  thinkcli chat -p deepseek
  thinkcli "Is 91 prime?"
"""


def run(arguments: list[str]) -> None:
    completing = os.environ.get("_THINKCLI_COMPLETE")
    if not completing and means_chat(arguments, _COMMANDS):
        arguments = ["chat", *arguments]
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False, epilog=_EXAMPLES)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(_root)
    for name, (module, summary) in _COMMANDS.items():
        if completing or name in arguments[:2]:
            import_module(f"{__name__}.{module}").register(app, summary)
        else:
            app.command(name, help=summary)(_not_run)
    if completing == "complete_bash":
        from thinkcli.cli.completion import complete_in_bash

        complete_in_bash(lambda: app(arguments, prog_name="thinkcli"))
    else:
        app(arguments, prog_name="thinkcli")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"thinkcli {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Chat with reasoning models, and debug how providers handle thinking."""


def _not_run() -> None:
    """Stand in for a command that is only listed in the help."""
