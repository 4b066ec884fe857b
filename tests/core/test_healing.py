"""When a provider refuses a thinking setting and says what it takes, the request goes once more with that."""

import tomllib

import pytest

import thinkcli
from tests.helpers.hosts import refusal
from tests.helpers.library import send
from tests.helpers.streams import chat

EFFORT = "deepseek:deepseek-flash"
BUDGET = "qwen:qwen3-max"
CLAUDE = "anthropic:claude-haiku-4-5"

# The model, what the user asks for, the refusal, and the fields of the second request. None stands for no field.
HEALED = {
    "a list of efforts": (
        EFFORT,
        {"effort": "max"},
        "Invalid reasoning_effort. Supported values are: 'low' and 'medium'.",
        {"reasoning_effort": "medium"},
    ),
    "a list that is followed by the refused effort": (
        EFFORT,
        {"effort": "max"},
        "reasoning_effort must be one of low, high; got max",
        {"reasoning_effort": "high"},
    ),
    "no effort field": (
        EFFORT,
        {"effort": "low"},
        "Unrecognized request argument supplied: reasoning_effort",
        {"reasoning_effort": None, "thinking": {"type": "enabled"}},
    ),
    "thinking that cannot stop": (
        EFFORT,
        {"thinking": "off"},
        "Reasoning is mandatory for this endpoint.",
        {"reasoning_effort": "low", "thinking": {"type": "enabled"}},
    ),
    "a list of efforts in answer to off": (
        EFFORT,
        {"thinking": "off"},
        "The effort must be one of medium, high.",
        {"reasoning_effort": "medium", "thinking": {"type": "enabled"}},
    ),
    "a model that never thinks": (
        EFFORT,
        {"effort": "high"},
        "This model does not support thinking.",
        {"reasoning_effort": None, "thinking": None},
    ),
    "a budget above a range": (
        BUDGET,
        {"budget": 9000},
        "thinking_budget must be between 500 and 4000",
        {"thinking_budget": 4000},
    ),
    "a budget below a range": (
        BUDGET,
        {"budget": 100},
        "thinking_budget must be in the range [500, 4000]",
        {"thinking_budget": 500},
    ),
    "a least budget": (BUDGET, {"budget": 100}, "thinking_budget must be at least 512", {"thinking_budget": 512}),
    "a greatest budget": (
        BUDGET,
        {"budget": 9000},
        "thinking_budget should be less than or equal to 2048",
        {"thinking_budget": 2048},
    ),
    "adaptive thinking only": (
        CLAUDE,
        {"effort": "max"},
        '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".',
        {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "high"}},
    ),
}


@pytest.mark.parametrize(("model", "intent", "message", "fields"), HEALED.values(), ids=HEALED)
def test_the_second_request_takes_the_providers_advice(model, intent, message, fields):
    reply, (_, second) = send(thinkcli.translate("hi", model, **intent), refusal(message), chat("Four"))
    assert {name: second.get(name) for name in fields} == fields
    assert reply.answer == "Four"

    (notice,) = (notice for notice in reply.notices if notice.code == "setting-healed")
    suggested = tomllib.loads(notice.message.partition("settings:\n")[2])
    assert thinkcli.translate("hi", model, hosts=suggested["hosts"], **intent).body == second


NOT_HEALED = {
    "nothing was asked for": (EFFORT, {}, "reasoning_effort must be one of low, high"),
    "another field was refused": (EFFORT, {"effort": "max"}, "detail must be one of low, high"),
    "the choices are no efforts": (EFFORT, {"effort": "max"}, "reasoning_effort must be one of 1, 2, 3"),
    "the advice changes nothing": (EFFORT, {"effort": "low"}, "reasoning_effort must be one of low, high"),
    "a budget with no bounds": (BUDGET, {"budget": 100}, "thinking_budget must be smaller"),
    "adaptive thinking is what was refused": (CLAUDE, {"effort": "low"}, "Invalid thinking: adaptive, use enabled"),
}


@pytest.mark.parametrize(("model", "intent", "message"), NOT_HEALED.values(), ids=NOT_HEALED)
def test_a_refusal_with_no_usable_advice_stands(model, intent, message):
    reply, bodies = send(thinkcli.translate("hi", model, **intent), refusal(message), chat("Four"))
    assert (len(bodies), reply.finish) == (1, "error")
    assert message in reply.error
