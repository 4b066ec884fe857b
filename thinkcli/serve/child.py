"""Point a client at the server. It gets the server's token, and no provider's key."""

import os
from collections.abc import Iterable
from pathlib import Path

from thinkcli.core import jsontext

TOKEN_VARIABLE = "THINKCLI_SERVE_TOKEN"

_OTHER_CREDENTIALS = ("ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
_SHORTEST_SECRET = 8


def client_variables(url: str, token: str) -> dict[str, str]:
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": token,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": token,
    }


def environment(
    url: str, token: str, model: str | None, key_variables: Iterable[str], secrets: Iterable[str]
) -> dict[str, str]:
    """Ours, without any variable that is named as a key's or that holds one of `secrets`."""
    hidden = {*key_variables, *_OTHER_CREDENTIALS}
    values = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in hidden and not any(secret in value for secret in values)
    }
    env |= client_variables(url, token)
    env |= {"OPENAI_API_BASE": f"{url}/v1", "THINKCLI_SERVE_URL": url, TOKEN_VARIABLE: token}
    exceptions = [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1", "localhost"]
    env["NO_PROXY"] = env["no_proxy"] = ",".join(name for name in exceptions if name)
    if model:
        env["ANTHROPIC_MODEL"] = model
        env.setdefault("OPENCODE_CONFIG_CONTENT", _opencode_settings(url, model))
    return env


def command_line(words: list[str], url: str, model: str | None) -> list[str]:
    """Codex takes its provider only from its own settings, which `-c` overrides."""
    if Path(words[0]).stem != "codex":
        return words
    provider = f'{{name="thinkcli",base_url="{url}/v1",env_key="{TOKEN_VARIABLE}",wire_api="responses"}}'
    settings = ['model_provider="thinkcli"', f"model_providers.thinkcli={provider}"]
    if model:
        settings.append(f"model={jsontext.dumps(model)}")
    return [words[0], *(word for setting in settings for word in ("-c", setting)), *words[1:]]


def _opencode_settings(url: str, model: str) -> str:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": f"{{env:{TOKEN_VARIABLE}}}"},
        "models": {model: {"reasoning": True, "tool_call": True}},
    }
    return jsontext.dumps({"model": f"thinkcli/{model}", "provider": {"thinkcli": provider}})
