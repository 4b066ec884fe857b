"""Options that several commands share. Each means the same wherever it stands."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from thinkcli.cli import completion
from thinkcli.core.errors import UsageError
from thinkcli.core.model import choices

if TYPE_CHECKING:
    from thinkcli.catalog import Address
    from thinkcli.core.jsontext import Json
    from thinkcli.core.model.intent import Intent


def option(group: str, text: str, *names: str, **settings: Any) -> Any:
    """An option under a heading of `--help`. Its values match in any letter case."""
    return Option(*names, help=text, rich_help_panel=group, case_sensitive=False, **settings)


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
    str | None,
    option(
        "Model",
        "The provider to use, such as deepseek or ollama.",
        "--provider",
        "-p",
        metavar="NAME",
        autocompletion=completion.providers,
    ),
]
_MODEL_OPTION = option(
    "Model",
    "The model to use, as MODEL or PROVIDER:MODEL.",
    "--model",
    "-m",
    metavar="ID",
    autocompletion=completion.model_ids,
)
Model = Annotated[str | None, _MODEL_OPTION]
Models = Annotated[list[str] | None, _MODEL_OPTION]
Wire = Annotated[
    choices.Wire | None,
    option("Connection", "The API format: openai-chat, openai-responses, anthropic or gemini.", metavar="FORMAT"),
]
System = Annotated[str | None, option("Prompt", "The system prompt.", "--system", "-s", metavar="TEXT")]
Files = Annotated[
    list[str] | None,
    option("Prompt", "Attach a text file, an image, a PDF, a folder or a quoted glob.", "--file", "-f", metavar="FILE"),
]
NoStdin = Annotated[bool, option("Prompt", "Do not read standard input. Useful in a `while read` loop.", "--no-stdin")]
MaxTokens = Annotated[int | None, option("Model", "The maximum number of tokens in the reply.", min=1, metavar="N")]
Temperature = Annotated[float | None, option("Model", "The sampling temperature.", min=0, max=100, metavar="X")]
Preset = Annotated[str | None, option("Model", "Use a named set of options from the settings file.", metavar="NAME")]
Extra = Annotated[
    str | None,
    option("Model", "Extra fields for the request body. They override others and are not checked.", metavar="JSON"),
]
AsJson = Annotated[bool, option("Output", "Print the result as one JSON object.", "--json")]
Junit = Annotated[Path | None, option("Output", "Also write the results as JUnit XML.", metavar="FILE")]
Strict = Annotated[
    bool, option("Output", "Fail if the request has to be changed or the reply has to be repaired.", "--strict")
]
FailOn = Annotated[
    list[str] | None, option("Output", "Fail if a notice has this code or level, such as tags-inline.", metavar="CODE")
]
Reasoning = Annotated[
    choices.Display | None,
    option("Output", "How to show the model's reasoning: collapsed, expanded or hidden.", metavar="HOW"),
]
Tags = Annotated[
    choices.TagMode | None,
    option("Thinking", "When to treat <think> tags in a reply as reasoning: auto, anywhere or off.", metavar="MODE"),
]
Jobs = Annotated[int, option("Connection", "How many requests to run at the same time.", min=1, max=64, metavar="N")]


@dataclass(kw_only=True, repr=False, eq=False)
class SwitchOptions:
    """The options that turn thinking on or off, and say how much."""

    thinking: Annotated[
        choices.Thinking | None,
        option("Thinking", "Turn thinking on or off, or use the model's default with auto.", metavar="MODE"),
    ] = None
    effort: Annotated[
        choices.Effort | None,
        option(
            "Thinking", "How much the model thinks: off, minimal, low, medium, high, xhigh or max.", metavar="LEVEL"
        ),
    ] = None
    budget: Annotated[
        int | None, option("Thinking", "The maximum number of tokens to spend on thinking.", metavar="N")
    ] = None

    def intent(self) -> "Intent":
        from thinkcli.core.model.intent import Intent

        return Intent(self.thinking, self.effort, self.budget)


@dataclass(kw_only=True, repr=False, eq=False)
class ConnectionOptions:
    """The options that say where a provider is, and how long to keep trying."""

    base_url: Annotated[
        str | None,
        option(
            "Connection", "Send requests to this URL. For a compatible server, no provider is needed.", metavar="URL"
        ),
    ] = None
    wire: Wire = None
    endpoint_path: Annotated[
        str | None,
        option("Connection", "Override the endpoint's path, which is added to the base URL.", metavar="PATH"),
    ] = None
    key_variable: Annotated[
        str | None,
        option("Connection", "Read the API key from this environment variable.", "--key-env", metavar="NAME"),
    ] = None
    header: Annotated[
        list[str] | None,
        option(
            "Connection",
            "Add an HTTP header, as 'Name: value'. ${NAME} inserts an environment variable.",
            "--header",
            "-H",
            metavar="HEADER",
        ),
    ] = None
    timeout: Annotated[
        float | None,
        option(
            "Connection",
            "Give up if no content arrives for this many seconds.",
            "--timeout",
            "--idle-timeout",
            min=0.001,
            metavar="SECONDS",
        ),
    ] = None
    retries: Annotated[
        int | None,
        option("Connection", "How many times to retry a request that fails before any output.", min=0, metavar="N"),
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
