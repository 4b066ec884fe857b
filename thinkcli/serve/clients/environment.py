"""Keep every model provider's key out of a client's environment."""

import os
import re
from collections.abc import Iterable

from thinkcli.catalog import Catalog
from thinkcli.client import keys
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import is_placeholder, is_secret_variable

# A secret whose variable is named after one of these is for a model, though the catalog may not list that variable.
_MODEL_VENDORS = {
    *("ANTHROPIC", "CLAUDE", "OPENAI", "CODEX", "OPENCODE", "GEMINI", "GENERATIVE", "VERTEX", "BEDROCK", "XAI", "GROK"),
    *("DEEPSEEK", "MINIMAX", "MOONSHOT", "KIMI", "ZHIPU", "ZHIPUAI", "ZAI", "GLM", "QWEN", "DASHSCOPE", "MIMO"),
    *("MISTRAL", "CODESTRAL", "COHERE", "AI21", "PERPLEXITY", "PERPLEXITYAI", "PPLX", "GROQ", "CEREBRAS", "SAMBANOVA"),
    *("OPENROUTER", "TOGETHER", "TOGETHERAI", "FIREWORKS", "REPLICATE", "NOVITA", "NEBIUS", "HYPERBOLIC", "BASETEN"),
    *("LITELLM", "OLLAMA", "LLM"),
}
_ACCOUNT_SETTINGS = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID")


def without_keys(catalog: Catalog, targets: Iterable[Target], known_keys: Iterable[str]) -> dict[str, str]:
    """Our environment, without the variables that are named for a provider's key or that hold one.

    Other secrets, such as a token for GitHub, stay: the client's own tools need them.
    """
    names = set(_ACCOUNT_SETTINGS)
    for target in targets:
        names |= {*target.key_variables, *_variables_in(target.rules.headers.values())}
    for provider in catalog.providers():
        names |= {*provider.facts.keys, *_variables_in(provider.header_values())}
    names |= {name for name in os.environ if _is_a_vendors_secret(name)}

    values = {*known_keys, *(os.environ.get(name, "").strip() for name in names)}
    real_keys = [value for value in values if not is_placeholder(value)]  # a placeholder may be part of any path
    return {
        name: value
        for name, value in os.environ.items()
        if name not in names and not any(key in value for key in real_keys)
    }


def _variables_in(header_values: Iterable[str]) -> list[str]:
    return re.findall(keys.VARIABLE, " ".join(header_values))


def _is_a_vendors_secret(name: str) -> bool:
    return is_secret_variable(name) and not _MODEL_VENDORS.isdisjoint(name.upper().split("_"))
