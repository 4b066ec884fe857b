"""Start Codex. It takes its provider only from its own settings, which `-c` overrides."""

import re
from pathlib import Path

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Command, Endpoint, Launch

_ANOTHER_PROVIDER = r"--oss$|--local-provider\b|(-c|--config=)?model_provider *="


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    """Add the options that make the server Codex's provider, and refuse any that name another provider."""
    for argument in command.arguments:
        if re.match(_ANOTHER_PROVIDER, argument):
            raise UsageError(f"{argument} would send Codex's prompts to another provider than thinkcli.")
    provider = f'{{name="thinkcli",base_url="{endpoint.url}/v1",env_key="{TOKEN_VARIABLE}",wire_api="responses"}}'
    settings = ['model_provider="thinkcli"', f"model_providers.thinkcli={provider}"]
    if endpoint.model:
        settings.append(f"model={jsontext.dumps(endpoint.model)}")
    options = [word for setting in settings for word in ("-c", setting)]
    return Launch([*command.program, *options, *command.arguments], command.env)
