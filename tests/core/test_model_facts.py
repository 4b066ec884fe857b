"""Each model's window, output limit, inputs and price, and who overrides whom."""

import pytest

import thinkcli
from tests.helpers.library import codes
from tests.helpers.streams import chat
from thinkcli.catalog import Catalog
from thinkcli.catalog.model_facts import ModelFacts

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def test_the_default_model_of_each_maker_has_all_its_facts():
    for provider in ("deepseek", "glm", "minimax", "kimi", "qwen", "mimo", "anthropic", "openai", "gemini"):
        rules = Catalog().target(provider, None).rules
        assert rules.context_window and rules.max_output and rules.price and rules.inputs.image is not None, provider


@pytest.mark.parametrize(
    "model", ["openrouter:anthropic/claude-haiku-4.5", "bedrock-anthropic:eu.anthropic.claude-haiku-4-5"]
)
def test_facts_follow_a_model_to_a_reseller_but_its_price_does_not(model):
    rules = Catalog().target(None, model).rules
    assert (rules.context_window, rules.price) == (200_000, None)


def test_the_settings_beat_a_servers_list_which_beats_the_catalog():
    listed = {"glm-5.1": ModelFacts(window=50_000, output=7000)}
    catalog = Catalog({"vllm": {"fields": {"clamp": {"max_tokens": [1, 9000]}}}})
    catalog.provider("vllm").take_listed(listed)
    rules = catalog.target("vllm", "glm-5.1").rules
    assert (rules.context_window, rules.max_output, rules.inputs.image) == (50_000, 9000, False)


def test_a_token_limit_fits_the_model_and_its_window():
    request = {"messages": [{"role": "user", "content": "word " * 20_000}], "max_tokens": 500_000}
    assert thinkcli.translate(request, "minimax:MiniMax-M4").body["max_completion_tokens"] == 262_144
    small = thinkcli.translate(request, "vllm:house", hosts={"vllm": {"context_window": 40_000}})
    assert 4096 < small.body["max_tokens"] < 20_000
    assert "field-changed" in codes(small)


def test_models_shows_the_facts_and_their_source(cli):
    shown = cli("models", "glm:glm-5.1").out
    assert all(fact in shown for fact in ("200,000", "131,072", "1.4 / 4.4 USD", "litellm", "2027-01-04"))


def test_a_price_with_a_currency_is_an_estimate_in_it(ask, cli, host):
    cli.settings('[hosts.deepseek]\nprice = { input = 2, output = 8, currency = "CNY" }')
    host.answers(chat("Four", usage={"prompt_tokens": 1000, "completion_tokens": 1000}))
    usage = ask("hi", "--json").json["usage"]
    assert (usage["cost"], usage["estimated_cost"]) == (None, {"CNY": 0.01})


def test_chat_says_before_sending_that_the_model_cannot_read_a_file(ask, cli, host):
    (cli.folder / "plan.png").write_bytes(PNG)
    done = ask("What is it?", "--model", "deepseek-v4-pro", "--file", "plan.png")
    assert (done.code, host.requests) == (2, [])
    assert "takes no images" in done.err
