"""The command line. Only the command that is run is loaded."""

import os
from importlib import import_module
from typing import Annotated

import typer

from thinkcli import __version__

_COMMANDS = {
    "chat": ("chat.options", "Ask a model once, or hold a conversation."),
    "serve": ("serve.options", "Run a local proxy, so that Claude Code, Codex or an SDK can use any reasoning model."),
    "compare": ("compare.options", "Measure one prompt across models and efforts."),
    "lint": ("lint.options", "Say what a provider would refuse or ignore in a request."),
    "replay": ("replay.options", "Run saved responses and captures through the pipeline that chat uses."),
    "probe": ("probe.options", "Check a provider's rules, from fixtures or live."),
    "models": ("models.options", "Show which models can stop thinking, and which keys are set."),
    "sessions": ("sessions", "List, search, show, rename, export and delete stored conversations."),
    "config": ("config", "Show and change the settings, and store keys."),
}
_EXAMPLES = """\b
Examples:
  thinkcli config key deepseek
  thinkcli chat -p deepseek
  thinkcli "Is 91 prime?"
"""


def run(arguments: list[str]) -> None:
    if _is_bare_prompt(arguments):
        arguments = ["chat", *arguments]
    completing = "_THINKCLI_COMPLETE" in os.environ
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False, epilog=_EXAMPLES)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(_root)
    for name, (module, summary) in _COMMANDS.items():
        if completing or name in arguments[:2]:
            import_module(f"{__name__}.{module}").register(app, summary)
        else:
            app.command(name, help=summary)(_not_run)
    app(arguments, prog_name="thinkcli")


def _is_bare_prompt(arguments: list[str]) -> bool:
    """Whether the arguments are a prompt with no command.

    One word may be a mistyped command, so a prompt needs a space, or a script such as Chinese that has no spaces.
    """
    if not arguments or arguments[0] in _COMMANDS or arguments[0] in ("-h", "--help", "--version"):
        return False
    candidates = arguments if arguments[0].startswith("-") else arguments[:1]
    if any(argument in _COMMANDS for argument in candidates):
        return False
    return any(len(argument.split()) > 1 or not argument.isascii() for argument in candidates)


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
