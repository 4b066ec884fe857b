"""The options of `thinkcli chat`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from thinkcli.cli import options
from thinkcli.cli.command import add_command
from thinkcli.cli.options import ConnectionOptions, SwitchOptions, option
from thinkcli.cli.prompt import PromptCommand

_EXAMPLES = """\
  thinkcli chat -p deepseek
  thinkcli chat -p minimax --thinking off "Is 91 prime?"
  git diff | thinkcli chat "Review this"
  thinkcli chat -f 'src/*.py' --code "Write a test" > test_it.py
"""


@dataclass(kw_only=True, repr=False, eq=False)
class ChatOptions(SwitchOptions, ConnectionOptions):
    """The command line of `thinkcli chat`, parsed."""

    prompt: Annotated[
        list[str] | None, Argument(metavar="[PROMPT]", help="The message. Piped input goes before it.")
    ] = None
    provider: options.Provider = None
    model: options.Model = None
    preset: options.Preset = None
    max_tokens: options.MaxTokens = None
    temperature: options.Temperature = None
    extra: options.Extra = None
    tags: options.Tags = None

    system: options.System = None
    file: options.Files = None
    no_stdin: options.NoStdin = False
    request: Annotated[Path | None, option("Prompt", "A request of any wire, to translate.", metavar="FILE")] = None
    as_is: Annotated[bool, option("Prompt", "Send the --request unchanged.", "--as-is")] = False

    resume: Annotated[bool, option("Conversation", "Go on with the newest conversation.", "--continue", "-c")] = False
    session: Annotated[
        str | None, option("Conversation", "Go on with this conversation, or start it.", metavar="NAME")
    ] = None
    no_save: Annotated[bool, option("Conversation", "Store nothing.", "--no-save")] = False

    reasoning: options.Reasoning = None
    code: Annotated[bool, option("Output", "Print only the code of the answer.", "--code")] = False
    as_json: options.AsJson = False
    schema: Annotated[Path | None, option("Output", "A JSON Schema for the answer.", metavar="FILE")] = None
    strict: options.Strict = False
    dry_run: Annotated[bool, option("Output", "Show the request, and send nothing.", "--dry-run")] = False
    record: Annotated[Path | None, option("Output", "Save the response as a fixture.", metavar="FILE")] = None

    tools: Annotated[Path | None, option("Tools", "Tool definitions, which you answer.", metavar="FILE")] = None
    mcp: Annotated[list[str] | None, option("Tools", "Offer an MCP server's tools.", metavar="COMMAND")] = None
    allow: Annotated[list[str] | None, option("Tools", "Run this tool without asking.", metavar="TOOL")] = None
    max_steps: Annotated[int, option("Tools", "The most requests in a tool loop.", min=1, metavar="N")] = 20
    acp: Annotated[str | None, option("Tools", "Talk to an ACP agent instead of a provider.", metavar="COMMAND")] = None


def register(app: Typer, summary: str) -> None:
    add_command(app, "chat", summary, ChatOptions, _EXAMPLES, PromptCommand)
