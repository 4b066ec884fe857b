"""Thinking and sampling settings that a model cannot take become the nearest that it can, with a notice."""

import pytest

import thinkcli
from tests.helpers.library import codes

HI = [{"role": "user", "content": "Hi"}]
TAKES_A_BUDGET = "anthropic:claude-haiku-4-5"


@pytest.mark.parametrize(
    ("model", "given", "sent", "notices"),
    [
        ("glm:glm-5.3", {"temperature": 1.7}, {"temperature": 1}, ["field-changed"]),
        ("glm:glm-5.3", {"top_p": 0}, {"top_p": 0.01}, ["field-changed"]),
        ("glm:glm-5.3", {"temperature": 0.5}, {"temperature": 0.5}, []),
        ("deepseek:deepseek-flash", {"presence_penalty": 0}, {"presence_penalty": None}, []),
        (TAKES_A_BUDGET, {"temperature": 0.5, "top_p": 0.5}, {"temperature": 0.5, "top_p": None}, ["field-removed"]),
        ("mistral:mistral-small-latest", {"seed": 7}, {"seed": None, "random_seed": 7}, []),
    ],
)
def test_sampling_is_kept_within_what_the_model_takes(model, given, sent, notices):
    translation = thinkcli.translate({"messages": HI, **given}, model)
    assert ({name: translation.body.get(name) for name in sent}, codes(translation)) == (sent, notices)


@pytest.mark.parametrize(
    ("limit", "budget", "sent"),
    [(9000, 2000, (9000, 2000)), (4000, 9000, (4000, 2000)), (500, 9000, (1524, 1024)), (9000, 10, (9000, 1024))],
)
def test_a_budget_leaves_room_to_answer_within_the_users_limit(limit, budget, sent):
    body = thinkcli.translate({"messages": HI, "max_tokens": limit}, TAKES_A_BUDGET, budget=budget).body
    assert (body["max_tokens"], body["thinking"]["budget_tokens"]) == sent


def test_a_limit_that_the_user_did_not_set_makes_way_for_the_budget():
    body = thinkcli.translate(
        "Hi", "openai-compatible:m", wire="anthropic", base_url="http://127.0.0.1:9", budget=50_000
    ).body
    assert body["max_tokens"] > body["thinking"]["budget_tokens"] == 50_000
