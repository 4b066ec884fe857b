"""Options that several commands share. Each means the same wherever it stands."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from thinkcli.core.errors import UsageError
from thinkcli.core.model import choices

if TYPE_CHECKING:
    from thinkcli.catalog import Address
    from thinkcli.core.jsontext import Json
    from thinkcli.core.model.intent import Intent


def option(group: str, text: str, *names: str, **settings: Any) -> Any:
    """An option under a heading of `--help`. Its values match in any letter case."""
    return Option(*names, help=text, rich_help_panel=group, case_sensitive=False, **settings)


def providers(incomplete: str) -> list[str]:
    """Complete a provider's name in the shell."""
    from thinkcli.store import settings

    with suppress(UsageError):
        return [name for name in settings.load().catalog().names if name.startswith(incomplete.lower())]
    return []


def model_ids(ctx: Context, incomplete: str) -> list[str]:
    """Complete a model's id in the shell."""
    from thinkcli.store import settings

    with suppress(UsageError):
        catalog = settings.load().catalog()
        provider = ctx.params.get("provider")
        ids = catalog.provider(provider).models if provider else catalog.model_ids()
        return [model for model in ids if model.startswith(incomplete)]
    return []


def provider_or_id(argument: str | None, model: str | None) -> tuple[str | None, str | None]:
    """Read a PROVIDER argument, which may be a whole `provider:model` id. Returns the provider and the model."""
    if not argument or ":" not in argument:
        return argument, model
    if model:
        raise UsageError(f"{argument} names a model, and so does --model.")
    return None, argument


def parse_extra(text: str | None) -> "Json":
    from thinkcli.store import files

    extra = {} if text is None else files.parse_json(text, "--extra")
    if not isinstance(extra, dict):
        raise UsageError("--extra must be a JSON object, such as '{\"seed\": 1}'.")
    return extra


Provider = Annotated[
    str | None, option("Model", "Who serves the model.", "--provider", "-p", metavar="NAME", autocompletion=providers)
]
Model = Annotated[
    str | None, option("Model", "A model, or PROVIDER:MODEL.", "--model", "-m", metavar="ID", autocompletion=model_ids)
]
Models = Annotated[
    list[str] | None,
    option("Model", "A model, or PROVIDER:MODEL.", "--model", "-m", metavar="ID", autocompletion=model_ids),
]
Wire = Annotated[
    choices.Wire | None, option("Connection", "openai-chat, openai-responses, anthropic or gemini.", metavar="WIRE")
]
System = Annotated[str | None, option("Prompt", "The system prompt.", "--system", "-s", metavar="TEXT")]
Files = Annotated[
    list[str] | None, option("Prompt", "Attach text, an image or a PDF; globs work.", "--file", "-f", metavar="FILE")
]
NoStdin = Annotated[bool, option("Prompt", "Leave standard input alone, as in a `while read` loop.", "--no-stdin")]
MaxTokens = Annotated[int | None, option("Model", "The reply's token limit.", min=1, metavar="N")]
Temperature = Annotated[float | None, option("Model", "The sampling temperature.", min=0, max=100, metavar="X")]
Preset = Annotated[str | None, option("Model", "A preset from the settings.", metavar="NAME")]
Extra = Annotated[str | None, option("Model", "Fields merged into the request, last and unchecked.", metavar="JSON")]
AsJson = Annotated[bool, option("Output", "Print one JSON object.", "--json")]
Junit = Annotated[Path | None, option("Output", "Also write the results as JUnit XML.", metavar="FILE")]
Strict = Annotated[bool, option("Output", "Fail if the request must be changed, or the reply repaired.", "--strict")]
FailOn = Annotated[
    list[str] | None, option("Output", "Fail on this notice code or level, such as tags-inline.", metavar="CODE")
]
Reasoning = Annotated[
    choices.Display | None, option("Output", "Show reasoning collapsed, expanded or hidden.", metavar="HOW")
]
Tags = Annotated[
    choices.TagMode | None,
    option("Thinking", "Which inline tags are reasoning: auto, anywhere or off.", metavar="MODE"),
]
Jobs = Annotated[int, option("Connection", "How many to run at a time.", min=1, max=64, metavar="N")]


@dataclass(kw_only=True, repr=False, eq=False)
class SwitchOptions:
    """The options that turn thinking on or off, and say how much."""

    thinking: Annotated[
        choices.Thinking | None, option("Thinking", "on, off, or auto for the model's own default.", metavar="MODE")
    ] = None
    effort: Annotated[
        choices.Effort | None, option("Thinking", "off, minimal, low, medium, high, xhigh or max.", metavar="LEVEL")
    ] = None
    budget: Annotated[int | None, option("Thinking", "Tokens to think with.", metavar="N")] = None

    def intent(self) -> "Intent":
        from thinkcli.core.model.intent import Intent

        return Intent(self.thinking, self.effort, self.budget)


@dataclass(kw_only=True, repr=False, eq=False)
class ConnectionOptions:
    """The options that say where a provider is, and how long to keep trying."""

    base_url: Annotated[
        str | None, option("Connection", "Another address; with no provider, any compatible server.", metavar="URL")
    ] = None
    wire: Wire = None
    endpoint_path: Annotated[str | None, option("Connection", "Another path below the base URL.", metavar="PATH")] = (
        None
    )
    key_variable: Annotated[
        str | None, option("Connection", "The variable that holds the key.", "--key-env", metavar="NAME")
    ] = None
    header: Annotated[
        list[str] | None,
        option("Connection", "'Name: value'. ${NAME} in it reads a variable.", "--header", "-H", metavar="HEADER"),
    ] = None
    timeout: Annotated[
        float | None,
        option(
            "Connection",
            "Give up after this long without content.",
            "--timeout",
            "--idle-timeout",
            min=0.001,
            metavar="S",
        ),
    ] = None
    retries: Annotated[
        int | None, option("Connection", "How often to retry before any output.", min=0, metavar="N")
    ] = None

    def address(self) -> "Address":
        from thinkcli.catalog import Address

        if self.key_variable and not re.fullmatch(r"[A-Za-z_]\w*", self.key_variable):
            raise UsageError("--key-env takes the name of a variable, such as MY_API_KEY, and not the key itself.")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError("--timeout takes a number of seconds.")
        headers = {}
        for header in self.header or []:
            found = re.fullmatch(r"([\w.-]+) *:(.*)", header.strip(), re.ASCII)
            if not found:
                raise UsageError("--header takes a name and a value, as in 'X-Team: search'.")
            headers[found[1].lower()] = found[2].strip()
        return Address(
            wire=self.wire,
            base_url=self.base_url,
            path=self.endpoint_path,
            key_variable=self.key_variable,
            headers=headers,
        )
