"""Start opencode. Our settings go in an environment variable, which overrides its settings files."""

from pathlib import Path

from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Command, Endpoint, Launch
from thinkcli.store import files

_SETTINGS_VARIABLE = "OPENCODE_CONFIG_CONTENT"


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    """Make the server opencode's only provider, and keep the user's other settings."""
    if not endpoint.model:
        raise UsageError("opencode has to be told its model.", "Name one, as in PROVIDER:MODEL.")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{endpoint.url}/v1", "apiKey": f"{{env:{TOKEN_VARIABLE}}}"},
        "models": {endpoint.model: {"reasoning": True, "tool_call": True}},
    }
    settings: Json = {
        "model": f"thinkcli/{endpoint.model}",
        "small_model": f"thinkcli/{endpoint.model}",
        "enabled_providers": ["thinkcli"],
        "provider": {"thinkcli": provider},
    }
    users_settings = as_object(files.parse_json(command.env.get(_SETTINGS_VARIABLE) or "{}", _SETTINGS_VARIABLE))
    env = command.env | {_SETTINGS_VARIABLE: jsontext.dumps(paths.merge(users_settings, settings))}
    return Launch([*command.program, *command.arguments], env)
