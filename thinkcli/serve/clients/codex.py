"""Start Codex. It takes its provider only from its own settings, which `-c` overrides."""

from pathlib import Path

from thinkcli.core import jsontext
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Command, Endpoint, Launch


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    provider = f'{{name="thinkcli",base_url="{endpoint.url}/v1",env_key="{TOKEN_VARIABLE}",wire_api="responses"}}'
    settings = ['model_provider="thinkcli"', f"model_providers.thinkcli={provider}"]
    if endpoint.model:
        settings.append(f"model={jsontext.dumps(endpoint.model)}")
    options = [word for setting in settings for word in ("-c", setting)]
    return Launch([*command.program, *options, *command.arguments], command.env)
