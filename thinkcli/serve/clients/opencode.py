"""Start opencode, and word errors for it. Our settings go in a variable, which overrides its settings files."""

from pathlib import Path

from thinkcli.core import jsontext, paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_object, without_none
from thinkcli.core.model.rules import Rules
from thinkcli.core.wires.common.errors import CONTEXT_FULL, NO_QUOTA, ClientError
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Command, Endpoint, Launch, usual_output_limit
from thinkcli.serve.clients.quirks import Quirks
from thinkcli.store import files

_SETTINGS_VARIABLE = "OPENCODE_CONFIG_CONTENT"


class OpencodeQuirks(Quirks):
    """opencode retries every 429. Inside a stream, it recovers only from an error event of the Responses API."""

    user_agents = ("opencode",)

    def refusal(self, error: ClientError) -> ClientError:
        return error._replace(status=402) if error.code == NO_QUOTA else error

    def streamed_error(self, error: ClientError) -> ClientError:
        """Put that event into the message, where opencode looks for it. It retries any code that it does not know."""
        may_pass = error.status == 429 or error.status >= 500
        if not (may_pass or error.code in (CONTEXT_FULL, NO_QUOTA)):
            return error
        event = {"type": "error", "error": {"code": error.code, "message": error.message}}
        return error._replace(message=jsontext.dumps(event))


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    """Make the server opencode's only provider, and keep the user's other settings."""
    if not endpoint.model:
        raise UsageError("opencode has to be told its model.", "Name one, as in PROVIDER:MODEL.")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{endpoint.url}/v1", "apiKey": f"{{env:{TOKEN_VARIABLE}}}"},
        "models": {name: _model_entry(target.rules) for name, target in endpoint.choices.items()},
    }
    settings: Json = {
        "model": f"thinkcli/{endpoint.model}",
        "small_model": f"thinkcli/{endpoint.small_model or endpoint.model}",
        "enabled_providers": ["thinkcli"],
        "provider": {"thinkcli": provider},
    }
    users_settings = as_object(files.parse_json(command.env.get(_SETTINGS_VARIABLE) or "{}", _SETTINGS_VARIABLE))
    env = command.env | {_SETTINGS_VARIABLE: jsontext.dumps(paths.merge(users_settings, settings))}
    return Launch([*command.program, *command.arguments], env)


def _model_entry(rules: Rules) -> Json:
    """Describe a model. Without `limit`, opencode compacts too late, and without `modalities` it sends no image."""
    efforts = [*(["none"] if rules.reasons and rules.can_stop else []), *rules.effort.offered]
    entry: Json = {
        "reasoning": rules.reasons,
        "tool_call": True,
        "attachment": len(rules.inputs.names) > 1,
        "modalities": {"input": rules.inputs.names, "output": ["text"]},
        "variants": {level: {"reasoningEffort": level} for level in efforts},
    }
    if rules.context_window:
        entry["limit"] = {"context": rules.context_window, "output": usual_output_limit(rules)}
    if rules.price and rules.price.currency in ("", "USD"):
        cost = {"input": rules.price.input, "output": rules.price.output, "cache_read": rules.price.cached}
        entry["cost"] = without_none(cost)
    return entry
