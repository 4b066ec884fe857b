"""Start Claude Code.

The `env` of its settings files overrides the process's variables, and `--settings` overrides those files. So the
address goes into a settings file of ours, which also keeps the token out of the process list.
"""

from pathlib import Path

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_object
from thinkcli.serve.clients.launch import Command, Endpoint, Launch
from thinkcli.store import files

# Each of these would send the prompts elsewhere, or make Claude Code ask about a key.
_CLEARED = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_GATEWAY"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE"),
    *("CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
)


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    """Write Claude Code's settings file in `scratch`, and return the command that uses it."""
    variables = {"ANTHROPIC_BASE_URL": endpoint.url, "ANTHROPIC_AUTH_TOKEN": endpoint.token}
    variables |= {name: command.env[name] for name in ("NO_PROXY", "no_proxy")}
    if endpoint.model:
        variables["ANTHROPIC_MODEL"] = endpoint.model

    users_settings, arguments = _take_settings(command.arguments)
    settings = paths.merge(users_settings, {"env": dict.fromkeys(_CLEARED, "") | variables})
    settings_file = scratch / "claude-settings.json"
    files.write(settings_file, jsontext.dumps(settings), private=True)

    env = {name: value for name, value in command.env.items() if name not in _CLEARED}
    return Launch([*command.program, "--settings", str(settings_file), *arguments], env | variables)


def _take_settings(arguments: list[str]) -> tuple[Json, list[str]]:
    """Take the user's own `--settings` out of the arguments, since Claude Code reads only one."""
    settings: Json = {}
    others = []
    remaining = iter(arguments)
    for argument in remaining:
        option, _, value = argument.partition("=")
        if argument == "--":
            others += [argument, *remaining]
        elif option == "--settings":
            settings = _read_settings(value or next(remaining, ""))
        else:
            others.append(argument)
    return settings, others


def _read_settings(json_or_path: str) -> Json:
    if json_or_path.lstrip().startswith("{"):
        return as_object(files.parse_json(json_or_path, "Claude Code's --settings"))
    return as_object(files.read_json(Path(json_or_path)))
