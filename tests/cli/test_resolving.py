"""Every command chooses the same model from the same options, environment and settings."""

import json

import pytest

from tests.helpers import streams
from tests.helpers.serving import HELLO

PRO, FLASH = "deepseek-v4-pro", "deepseek-flash"
# The settings' model, THINKCLI_MODEL, --provider, --model, and the model that is asked.
CHOICES = [
    (None, f"deepseek:{PRO}", None, None, PRO),
    (None, f"deepseek:{PRO}", "deepseek", None, PRO),
    (None, PRO, "deepseek", None, PRO),
    (f"deepseek:{PRO}", None, "deepseek", None, PRO),
    (f"deepseek:{PRO}", f"deepseek:{FLASH}", None, None, FLASH),
    (None, f"deepseek:{FLASH}", None, PRO, PRO),
    (None, "glm-4.7", "deepseek", None, FLASH),
    (None, "glm:glm-4.7", "deepseek", None, FLASH),
]


@pytest.fixture(autouse=True)
def answering(host):
    host.answers(streams.chat({"content": "Hello."}))


@pytest.fixture(params=CHOICES, ids=str)
def choice(request, cli, host):
    """The provider and the options to run a command with, and the model that it must choose."""
    in_file, in_environment, provider, model, expected = request.param
    cli.settings((f'model = "{in_file}"\n' if in_file else "") + f'[hosts.deepseek]\nbase_url = "{host.url}"\n')
    cli.env["THINKCLI_MODEL"] = in_environment or ""
    return [provider] if provider else [], ["--model", model] if model else [], expected


def test_chat_compare_lint_and_serve_choose_the_same_model(choice, cli, host, start_server):
    provider, options, expected = choice
    flags = [*(["--provider", *provider] if provider else []), *options]
    nameless = {"messages": HELLO["messages"]}

    chosen = {"chat": cli.body(*flags)["model"]}
    cli("compare", "hi", *flags)
    chosen["compare"] = host.bodies[-1]["model"]
    chosen["lint"] = cli("lint", "-", "--json", *flags, input=json.dumps(nameless)).json["requests"][0]["model"]
    assert start_server(*provider, *options).post(nameless).status_code == 200
    chosen["serve"] = host.bodies[-1]["model"]

    assert chosen == dict.fromkeys(chosen, expected)


def test_a_live_probe_asks_the_model_of_the_environment(cli, host):
    cli.settings(f'[hosts.deepseek]\nbase_url = "{host.url}"\n')
    cli("probe", "deepseek", "--live", env={"THINKCLI_MODEL": f"deepseek:{PRO}"})
    assert host.bodies[0]["model"] == PRO


def test_a_live_probe_spends_nothing_until_a_provider_is_named(cli, host):
    cli.settings(f'provider = "deepseek"\n[hosts.deepseek]\nbase_url = "{host.url}"\n')
    assert (cli("probe", "--live").code, host.requests) == (2, [])


def test_a_preset_and_the_model_command_use_the_model_of_the_settings(cli, host, start):
    hosts = "".join(f'[hosts.{name}]\nbase_url = "{host.url}"\n' for name in ("deepseek", "glm"))
    cli.settings(f'model = "{PRO}"\n{hosts}[presets.usual]\nprovider = "deepseek"\n')
    assert cli.body("--preset", "usual")["model"] == PRO
    terminal = start("chat", "-p", "glm")
    terminal.enter("/model deepseek", f"deepseek:{PRO}")


def test_lint_does_not_take_another_vendors_request_for_one_to_the_usual_provider(cli):
    done = cli("lint", "-", input=json.dumps(HELLO | {"model": "gpt-5"}), env={"THINKCLI_PROVIDER": "deepseek"})
    assert (done.code, "--provider" in done.err) == (2, True)


def test_a_client_of_serve_can_still_pick_a_model_when_only_the_provider_is_named(cli, host, serve):
    cli.settings(f'model = "deepseek:{PRO}"\n')
    server = serve("deepseek")
    for asked in (FLASH, "claude-sonnet-4-5"):
        server.post(HELLO | {"model": asked})
    assert [body["model"] for body in host.bodies] == [FLASH, PRO]


def test_a_local_server_gets_the_model_of_the_settings_in_place_of_a_closed_one(cli, host, serve):
    cli.settings('model = "ollama:qwen3"\n')
    server = serve("ollama")
    for asked in ("gpt-5", "gpt-oss:20b"):
        server.post(HELLO | {"model": asked})
    assert [body["model"] for body in host.bodies] == ["qwen3", "gpt-oss:20b"]


def test_a_live_list_of_models_is_that_of_the_usual_provider(cli, host):
    host.models = ["house-model"]
    cli.settings(f'provider = "ollama"\n[hosts.ollama]\nbase_url = "{host.url}"\n')
    assert "house-model" in cli("models", "--live").out


@pytest.mark.parametrize("secret", [["--key-env", "GATEWAY"], ["-H", "X-Token: s3cr3t-0123"], ["--extra", '{"a": 1}']])
def test_what_was_given_for_a_resumed_address_does_not_go_elsewhere_after_new(cli, host, start, secret):
    cli.env["GATEWAY"] = "s3cr3t-0123"
    cli.settings(f'provider = "deepseek"\n[hosts.deepseek]\nbase_url = "{host.url}/usual"\n')
    assert cli("chat", "--base-url", f"{host.url}/gateway", "-m", "house", "--session", "work", "Hi").code == 0
    terminal = start("chat", "--session", "work", *secret)
    terminal.enter("/new", "New conversation")
    host.answers(streams.chat({"content": "Afresh."}))
    terminal.enter("Again", "Afresh.")
    assert "/gateway/" in host.requests[-1].path
