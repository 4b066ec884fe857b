"""A command after `--` is pointed at the server, whatever its own settings say, and gets no provider's key."""

import json
import os
import sys

import pytest

from tests.helpers.cli import KEY
from tests.helpers.systems import needs_posix

pytestmark = needs_posix("scripts that start with #!")

REPORTER = f"""#!{sys.executable}
import json, os, sys
words = sys.argv[1:]
settings = json.load(open(words[words.index("--settings") + 1])) if "--settings" in words else None
print(json.dumps({{"words": words, "env": dict(os.environ), "settings": settings}}))
"""


@pytest.fixture
def launch(cli, host):
    """Runs a command line whose programs only report what they were given."""
    for name in ("claude", "codex", "opencode", "npx", "npm", "script", "codex.py"):
        cli.write(f"bin/{name}", REPORTER).chmod(0o755)
    path = f"{cli.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def run(*words, **env):
        return cli("serve", "deepseek", "--base-url", host.url, "--", *words, env={"PATH": path} | env)

    return run


@pytest.mark.parametrize(
    "command",
    [
        ["claude"],
        ["sh", "-c", 'claude "$@"', "sh"],
        ["env", "-u", "X", "A=b", "claude"],
        ["npx", "-y", "@anthropic-ai/claude-code@2.1.3"],
    ],
)
def test_claude_code_gets_settings_that_beat_the_users(launch, command):
    seen = launch(*command, "-p", "Hi", CLAUDE_CODE_USE_BEDROCK="1").json
    variables = seen["settings"]["env"]
    assert variables["ANTHROPIC_BASE_URL"] == seen["env"]["THINKCLI_SERVE_URL"]
    assert variables["ANTHROPIC_AUTH_TOKEN"] == seen["env"]["THINKCLI_SERVE_TOKEN"] not in " ".join(seen["words"])
    assert variables["CLAUDE_CODE_USE_BEDROCK"] == variables["ANTHROPIC_API_KEY"] == ""
    assert not {"CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_API_KEY"} & seen["env"].keys()
    assert seen["words"][-4::2] == ["--settings", "-p"]
    assert not os.path.exists(seen["words"][-3])  # noqa: PTH110


def test_the_users_own_settings_option_is_merged(launch, cli):
    own = cli.write("own.json", {"theme": "dark", "env": {"NOTE": "kept", "ANTHROPIC_BASE_URL": "http://old.invalid"}})
    seen = launch("claude", "--settings", own, "-p", "Hi").json
    assert seen["words"].count("--settings") == 1
    assert (seen["settings"]["theme"], seen["settings"]["env"]["NOTE"]) == ("dark", "kept")
    assert "old.invalid" not in json.dumps(seen["settings"])


@pytest.mark.parametrize(
    ("command", "before"),
    [
        (["env", "codex"], []),
        (["sh", "-c", 'codex "$@"', "sh"], []),
        (["npx", "@openai/codex"], ["@openai/codex"]),
        (["npx", "-p", "@openai/codex", "codex"], ["-p", "@openai/codex", "codex"]),
        (["npm", "exec", "@openai/codex"], ["exec", "@openai/codex", "--"]),
    ],
)
def test_codex_gets_its_provider_behind_any_runner(launch, command, before):
    words = launch(*command, "exec", "Hi").json["words"]
    assert words[: len(before) + 2] == [*before, "-c", 'model_provider="thinkcli"']


def test_an_argument_that_only_names_a_client_is_left_alone(launch):
    assert launch("script", "codex").json["words"] == launch("codex.py", "codex").json["words"] == ["codex"]


def test_an_option_that_names_another_provider_for_codex_is_refused(launch):
    done = launch("codex", "exec", "-c", "model_provider=old")
    assert (done.code, done.out) == (2, "")


def test_opencode_has_no_other_provider(launch):
    own = json.dumps({"theme": "dark", "small_model": "other/model"})
    settings = json.loads(launch("opencode", OPENCODE_CONFIG_CONTENT=own).json["env"]["OPENCODE_CONFIG_CONTENT"])
    assert (settings["theme"], settings["enabled_providers"]) == ("dark", ["thinkcli"])
    assert settings["model"] == settings["small_model"] == "thinkcli/deepseek-flash"


def test_a_command_that_makes_no_request_draws_a_warning(launch):
    assert "ended without one request" in launch("script").err


def test_no_providers_key_reaches_the_command_and_all_else_does(launch, cli):
    cli.settings('[hosts.lab]\nbase_url = "http://127.0.0.1:1"\nheaders = { x-gate = "${LAB_GATE}" }')
    hidden = {name: f"{name}-0123" for name in ("CLAUDE_CODE_OAUTH_TOKEN", "COHERE_API_KEY_2", "LAB_GATE")}
    kept = {"GITHUB_TOKEN": "ghp_0123456789", "TOOLS": "/opt/lm-studio/bin", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9"}
    kept["OPENCODE_SERVER_PASSWORD"] = "its-own"
    env = launch("script", OPENAI_API_KEY="lm-studio", COPY=f"Bearer {KEY}", **hidden, **kept).json["env"]
    assert not {*hidden, "COPY"} & env.keys()
    assert kept.items() <= env.items()


def test_each_agent_is_told_about_the_model(launch):
    claude = launch("claude").json["settings"]
    assert claude["env"]["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] == "1000000"
    assert "deepseek-v4-pro" in [option["model"] for option in claude["modelPicker"]["options"]]

    opencode = json.loads(launch("opencode").json["env"]["OPENCODE_CONFIG_CONTENT"])["provider"]["thinkcli"]["models"]
    assert opencode["deepseek-flash"]["limit"]["context"] == 1_000_000
    assert [opencode[name]["modalities"]["input"] for name in ("deepseek-flash", "deepseek-v4-pro")] == [
        ["text", "image"],
        ["text"],
    ]


def test_codex_gets_a_catalog_with_its_own_prompt(launch, cli):
    bundled = json.dumps({"models": [{"slug": "gpt", "base_instructions": "Be Codex."}]})
    script = f"""#!{sys.executable}
import json, sys
path = [word.partition("=")[2] for word in sys.argv if word.startswith("model_catalog_json=")]
print(open(json.loads(path[0])).read() if path else {bundled!r})
"""
    cli.write("bin/codex", script)
    entry = launch("codex").json["models"][0]
    assert (entry["slug"], entry["base_instructions"], entry["context_window"]) == (
        "deepseek-flash",
        "Be Codex.",
        1_000_000,
    )
    assert [level["effort"] for level in entry["supported_reasoning_levels"]] == ["none", "low", "high", "max"]
