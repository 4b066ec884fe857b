"""thinkcli chat: its options. `chatting` acts on them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from thinkcli.cli import options
from thinkcli.core.model.choices import Effort, Thinking


def chat(
    prompt: Annotated[
        list[str] | None, Argument(metavar="[PROMPT]", help="The message. Piped input goes before it.")
    ] = None,
    provider: Annotated[
        str | None, Option("--provider", "-p", metavar="NAME", help="The host.", autocompletion=options.providers)
    ] = None,
    model: options.Model = None,
    thinking: Annotated[Thinking | None, Option(case_sensitive=False, help="The switch; auto sends none.")] = None,
    effort: Annotated[Effort | None, Option(case_sensitive=False, help="How hard to think.")] = None,
    budget: Annotated[int | None, Option(metavar="N", help="Tokens to think with.")] = None,
    system: Annotated[str | None, Option("--system", "-s", metavar="TEXT", help="The system prompt.")] = None,
    file: Annotated[list[Path] | None, Option("--file", "-f", metavar="FILE", help="Attach text or an image.")] = None,
    max_tokens: Annotated[int | None, Option(min=1, metavar="N", help="The reply's token limit.")] = None,
    temperature: Annotated[float | None, Option(min=0, max=100, metavar="X", help="The sampling temperature.")] = None,
    reasoning: options.Reasoning = None,
    tags: options.Tags = None,
    as_json: options.AsJson = False,
    strict: options.Strict = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the request, and send nothing.")] = False,
    request: Annotated[Path | None, Option(metavar="FILE", help="An OpenAI-style request to translate.")] = None,
    extra: Annotated[str | None, Option(metavar="JSON", help="Fields merged into the body, last.")] = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Save the response as a fixture.")] = None,
    resume: Annotated[bool, Option("--continue", "-c", help="Go on with the newest conversation.")] = False,
    session: Annotated[str | None, Option(metavar="NAME", help="Go on with this conversation, or start it.")] = None,
    no_save: Annotated[bool, Option("--no-save", help="Store nothing.")] = False,
    tools: Annotated[Path | None, Option(metavar="FILE", help="OpenAI-style tool definitions.")] = None,
    mcp: Annotated[list[str] | None, Option(metavar="COMMAND", help="Offer an MCP server's tools.")] = None,
    allow: Annotated[list[str] | None, Option(metavar="TOOL", help="Run this tool without asking.")] = None,
    max_steps: Annotated[int, Option(min=1, metavar="N", help="The most requests in a tool loop.")] = 20,
    schema: Annotated[Path | None, Option(metavar="FILE", help="A JSON Schema for the answer.")] = None,
    acp: Annotated[str | None, Option(metavar="COMMAND", help="Talk to an ACP agent instead of a host.")] = None,
    wire: options.Wire = None,
    base_url: options.BaseUrl = None,
    endpoint_path: options.EndpointPath = None,
    key_variable: options.KeyVariable = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
) -> None:
    """Ask a model once, or hold a conversation."""
    given = locals()
    from thinkcli.cli.chat import run as chatting
    from thinkcli.cli.chat import setup as flags

    raise Exit(chatting.run(flags.Flags(**given)))
