"""Rules that follow a model family, the date or the environment, and the limits of single models."""

import datetime

import pytest

import thinkcli

HI = {"messages": [{"role": "user", "content": "Hi"}]}
SEAT = {"type": "object", "properties": {"row": {"type": "integer"}}}
SCHEMA = {"type": "object", "properties": {"seat": {"$ref": "#/$defs/Seat"}}, "$defs": {"Seat": SEAT}}
WITH_TOOL = HI | {"tools": [{"type": "function", "function": {"name": "reserve", "parameters": SCHEMA}}]}


def seat_sent_to(model, **options):
    body = thinkcli.translate(WITH_TOOL, model, **options).body
    return body["tools"][0]["function"]["parameters"]["properties"]["seat"]


def codes(model, **options):
    return [notice.code for notice in thinkcli.translate(HI, model, **options).notices]


@pytest.mark.parametrize("model", ["glm:glm-5.3", "qwen:glm-5.4", "vllm:MiniMaxAI/MiniMax-M3", "minimax:MiniMax-M3"])
def test_references_are_inlined_wherever_the_model_is_served(model):
    assert seat_sent_to(model) == SEAT


def test_references_stay_for_other_models_and_where_the_settings_say_so():
    assert "$ref" in seat_sent_to("openrouter:deepseek/deepseek-v4.1-flash")
    assert "$ref" in seat_sent_to("vllm:glm-5.3", hosts={"vllm": {"tools": {"schema": []}}})


@pytest.mark.parametrize(("days_left", "expected"), [(200, []), (10, ["model-retiring"]), (0, ["unknown-model"])])
def test_a_retirement_is_announced_by_its_date(days_left, expected):
    date = datetime.date.today() + datetime.timedelta(days=days_left)
    hosts = {"glm": {"retirements": [{"match": ["glm-5.2"], "date": date}]}}
    assert codes("glm:glm-5.2", hosts=hosts) == expected
    assert codes("zai:glm-5.2", hosts=hosts) == []


def test_the_environment_gives_an_address_unless_the_settings_do(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://lab.openai.azure.com/")
    assert thinkcli.translate(HI, "azure:gpt-6-sol").url == "https://lab.openai.azure.com/openai/v1/responses"
    model = "bedrock:openai.gpt-oss-20b"
    assert thinkcli.translate(HI, model).url == "https://bedrock-mantle.eu-north-1.api.aws/v1/responses"
    hosts = {"bedrock": {"base_url": "http://127.0.0.1:9/v1"}}
    assert thinkcli.translate(HI, model, hosts=hosts).url == "http://127.0.0.1:9/v1/responses"


@pytest.mark.parametrize(
    ("model", "asked", "field", "sent"),
    [
        ("qwen:qwen3-coder-plus", 100_000, "max_tokens", 65536),
        ("glm:glm-4.7", 200_000, "max_tokens", 131072),
        ("kimi-coding:kimi-for-coding-highspeed", 64000, "max_completion_tokens", 32768),
        ("openai:gpt-6-sol", 5, "max_output_tokens", 16),
    ],
)
def test_the_token_limit_is_brought_into_the_models_range(model, asked, field, sent):
    assert thinkcli.translate(HI | {"max_tokens": asked}, model).body[field] == sent


def test_glm_is_told_to_keep_the_reasoning_that_is_sent_back():
    answer = {"role": "assistant", "content": "Hello", "reasoning_content": "A greeting."}
    request = {"messages": [*HI["messages"], answer, *HI["messages"]]}
    assert thinkcli.translate(request, "glm:glm-5.2").body["thinking"] == {"clear_thinking": False}
    own = {"thinking": {"type": "enabled", "clear_thinking": True}}
    assert thinkcli.translate(request | own, "glm:glm-5.2").body["thinking"] == own["thinking"]
