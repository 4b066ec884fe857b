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
  git diff | thinkcli chat -i "Review this"
  thinkcli chat -f 'src/*.py' --code "Write a test" > test_it.py
"""


@dataclass(kw_only=True, repr=False, eq=False)
class ChatOptions(SwitchOptions, ConnectionOptions):
    """The command line of `thinkcli chat`, parsed."""

    prompt: Annotated[
        list[str] | None, Argument(metavar="[PROMPT]", help="The message to send. Piped input is added before it.")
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
    request: Annotated[
        Path | None, option("Prompt", "Read the request from a JSON file, in any supported API format.", metavar="FILE")
    ] = None
    as_is: Annotated[
        bool, option("Prompt", "Send the --request file without converting or repairing it.", "--as-is")
    ] = False

    resume: Annotated[bool, option("Conversation", "Continue the last conversation.", "--continue", "-c")] = False
    session: Annotated[
        str | None,
        option(
            "Conversation",
            "Continue the conversation with this name or number, or start one with this name.",
            metavar="NAME",
        ),
    ] = None
    interactive: Annotated[
        bool, option("Conversation", "Stay in the chat after a prompt or piped input.", "--interactive", "-i")
    ] = False
    no_save: Annotated[bool, option("Conversation", "Do not save this conversation.", "--no-save")] = False

    reasoning: options.Reasoning = None
    code: Annotated[bool, option("Output", "Print only the main code block of the answer.", "--code")] = False
    as_json: options.AsJson = False
    schema: Annotated[
        Path | None, option("Output", "Require a JSON answer that matches this JSON Schema.", metavar="FILE")
    ] = None
    strict: options.Strict = False
    dry_run: Annotated[bool, option("Output", "Print the request instead of sending it.", "--dry-run")] = False
    record: Annotated[
        Path | None, option("Output", "Save the response to a file that `thinkcli replay` can read.", metavar="FILE")
    ] = None

    tools: Annotated[
        Path | None,
        option("Tools", "Offer the tools defined in this JSON file. You supply their results.", metavar="FILE"),
    ] = None
    mcp: Annotated[
        list[str] | None, option("Tools", "Start an MCP server, and let the model use its tools.", metavar="COMMAND")
    ] = None
    allow: Annotated[
        list[str] | None, option("Tools", "Run this tool without asking for approval.", metavar="TOOL")
    ] = None
    max_steps: Annotated[
        int, option("Tools", "The maximum number of requests in a turn that uses tools.", min=1, metavar="N")
    ] = 20
    acp: Annotated[
        str | None,
        option("Tools", "Chat with an Agent Client Protocol (ACP) agent instead of a provider.", metavar="COMMAND"),
    ] = None


def register(app: Typer, summary: str) -> None:
    add_command(app, "chat", summary, ChatOptions, _EXAMPLES, PromptCommand)
