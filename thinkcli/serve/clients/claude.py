"""Start Claude Code, and read its requests as it means them.

The `env` of its settings files overrides the process's variables, and `--settings` overrides those files. So the
address goes into a settings file of ours, which also keeps the token out of the process list.
"""

from pathlib import Path

from thinkcli.core import jsontext, paths, wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.serve.clients.launch import Command, Endpoint, Launch, usual_output_limit
from thinkcli.serve.clients.quirks import Quirks, without_usual_effort
from thinkcli.store import files

# Each of these would send the prompts elsewhere, or make Claude Code ask about a key.
_CLEARED = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_GATEWAY"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE"),
    *("CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
)
_SMALLEST_WINDOW = 60_000
"""Told of a smaller window, Claude Code compacts at every step, since its own prompt nearly fills the part it uses."""


class ClaudeQuirks(Quirks):
    """Claude Code turns thinking off by leaving the field out, and still sends an effort."""

    user_agents = ("claude-cli/",)

    def meaning_of(self, request: Request, target: Target) -> Request:
        if _is_anthropic(target):
            return request
        if any(path.startswith("thinking") for path in request.switch):
            return without_usual_effort(request, target)
        if request.tools or target.rules.can_stop:
            return request.with_intent(Intent("off"))
        # This is a side request, such as for a title, so the user has not asked for anything that cannot be done.
        levels = target.rules.effort.offered
        return request.with_intent(Intent(effort=levels[0]) if levels else Intent("auto"))


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    """Write Claude Code's settings file in `scratch`, and return the command that uses it."""
    variables = {"ANTHROPIC_BASE_URL": endpoint.url, "ANTHROPIC_AUTH_TOKEN": endpoint.token}
    variables |= {name: command.env[name] for name in ("NO_PROXY", "no_proxy")}
    variables |= _model_variables(endpoint)
    variables |= {name: value for name, value in _defaults(endpoint).items() if name not in command.env}

    users_settings, arguments = _take_settings(command.arguments)
    settings = paths.merge(users_settings, {"env": dict.fromkeys(_CLEARED, "") | variables})
    if endpoint.choices:
        options = [
            {"model": name, "label": name, "description": f"at {target.provider}"}
            for name, target in endpoint.choices.items()
        ]
        settings["modelPicker"] = {"replaceBuiltInOptions": True, "options": options}
    settings_file = scratch / "claude-settings.json"
    files.write(settings_file, jsontext.dumps(settings), private=True)

    env = {name: value for name, value in command.env.items() if name not in _CLEARED}
    return Launch([*command.program, "--settings", str(settings_file), *arguments], env | variables)


def _model_variables(endpoint: Endpoint) -> dict[str, str]:
    """Put the served models in the place of each of Claude's own."""
    if not endpoint.model:
        return {}
    small = endpoint.small_model or endpoint.model
    variables = {"ANTHROPIC_MODEL": endpoint.model, "ANTHROPIC_SMALL_FAST_MODEL": small}
    for tier, model in {
        "FABLE": endpoint.model,
        "OPUS": endpoint.model,
        "SONNET": endpoint.model,
        "HAIKU": small,
    }.items():
        variables[f"ANTHROPIC_DEFAULT_{tier}_MODEL"] = model
    return variables


def _defaults(endpoint: Endpoint) -> dict[str, str]:
    """The variables that the user's own environment may override. Claude Code knows Anthropic's models by itself."""
    target = endpoint.choices.get(endpoint.model or "")
    if target is None or _is_anthropic(target):
        return {}
    variables = {
        "ENABLE_TOOL_SEARCH": "false",  # a tool that is loaded later changes the start of the prompt, and its cache
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(usual_output_limit(target.rules)),
    }
    if (target.rules.context_window or 0) >= _SMALLEST_WINDOW:
        variables["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(target.rules.context_window)
    return variables


def _is_anthropic(target: Target) -> bool:
    return target.owns(wires.ANTHROPIC.name)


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
