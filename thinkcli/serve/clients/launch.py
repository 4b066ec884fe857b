"""The types and environment variables that are used to start any client."""

from collections.abc import Mapping
from typing import NamedTuple

from thinkcli.core.model.rules import Rules, Target

TOKEN_VARIABLE = "THINKCLI_SERVE_TOKEN"
_USUAL_OUTPUT_LIMIT = 64_000


class Endpoint(NamedTuple):
    """The address, token and models that a client needs in order to use the server."""

    url: str
    token: str
    model: str | None
    choices: Mapping[str, Target] = {}
    """Every model that the client can choose, by its id."""
    small_model: str | None = None

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """The variables that every client gets. Its traffic to the server must not go through a proxy."""
        exceptions = [inherited.get("no_proxy") or inherited.get("NO_PROXY"), "127.0.0.1", "localhost"]
        no_proxy = ",".join(name for name in exceptions if name)
        return {"THINKCLI_SERVE_URL": self.url, TOKEN_VARIABLE: self.token, "NO_PROXY": no_proxy, "no_proxy": no_proxy}


class Command(NamedTuple):
    """A client's command line as the user gave it, and the environment that it may inherit."""

    program: list[str]
    """The words up to the client's name, as in `npx @openai/codex`."""
    arguments: list[str]
    env: dict[str, str]


class Launch(NamedTuple):
    """A command line and an environment that are ready to run."""

    words: list[str]
    env: dict[str, str]


def usual_output_limit(rules: Rules) -> int:
    """The token limit for a client to ask for. Clients set that much of the window aside, so it is kept modest."""
    limits = (_USUAL_OUTPUT_LIMIT, rules.max_output, rules.context_window and rules.context_window // 4)
    return min(filter(None, limits))


def exported_variables(endpoint: Endpoint) -> dict[str, str]:
    """The variables that point OpenAI's and Anthropic's SDKs at the server."""
    return {
        "OPENAI_BASE_URL": f"{endpoint.url}/v1",
        "OPENAI_API_KEY": endpoint.token,
        "ANTHROPIC_BASE_URL": endpoint.url,
        "ANTHROPIC_API_KEY": endpoint.token,
    }


def sdk_variables(endpoint: Endpoint) -> dict[str, str]:
    """The variables for a command that is not a known client, and may use any SDK."""
    variables = exported_variables(endpoint) | {"OPENAI_API_BASE": f"{endpoint.url}/v1"}
    if endpoint.model:
        variables["ANTHROPIC_MODEL"] = endpoint.model
    return variables
