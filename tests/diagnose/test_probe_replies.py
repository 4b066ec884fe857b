"""probe --live judges each reply as a plain client would get it, against hosts that each have one fault."""

import json

import pytest

from tests.diagnose.test_probe import results
from tests.helpers.hosts import refusal, whole
from tests.helpers.streams import chat, chunk

THOUGHT = "The product is 391, and that is below 400. "


def always(body):
    return True


def unstreamed(body):
    return not body["stream"]


def with_tools(body):
    return "tools" in body


def off(body):
    return body.get("thinking") == {"type": "disabled"}


def after_result(body):
    return body["messages"][-1]["role"] == "tool"


def calling(body):
    return with_tools(body) and not after_result(body)


def both(first, second):
    return lambda body: first(body) and second(body)


def weather(arguments='{"city": "Oslo"}', name="get_weather", id="first"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def provider(when=always, **changes):
    """A healthy host, except that `changes` replace parts of its reply to each request that `when` picks."""

    def respond(body):
        if body["model"] == "no-such-model":
            return refusal("unknown model", 404)
        depth = 3 if body.get("reasoning_effort") == "max" else 1
        message = {"reasoning_content": "" if off(body) else THOUGHT * depth, "content": "400"}
        message |= {"finish": "stop", "model": body["model"]}
        if calling(body):
            calls = [weather(id=f"id-{len(body['messages'])}")]
            message |= {"content": "", "tool_calls": calls, "finish": "tool_calls"}
        if when(body):
            message |= changes
        finish = message.pop("finish")
        usage = {"prompt_tokens": len(json.dumps(body["messages"])), "completion_tokens": 20}
        rest = {"model": message.pop("model"), "usage": usage}
        if unstreamed(body):
            return whole({"choices": [{"message": message, "finish_reason": finish}], **rest})
        calls = [{"tool_calls": [{"index": at, **it}]} for at, it in enumerate(message.pop("tool_calls", []))]
        text = message.pop("content")
        return [chunk(message, **rest), *chat(text, *calls, finish=finish or "null")]

    return respond


@pytest.fixture
def probe(cli, host):
    def run(respond, *arguments, name="deepseek"):
        host.answers(respond)
        return cli("probe", name, "--live", "--base-url", host.url, *arguments)

    return run


def check(done, name):
    return next(check for check in done.json["checks"] if check["name"] == name)


def test_a_healthy_host_passes_every_check_within_the_announced_requests(probe, host):
    done = probe(provider(), "--strict", "--json")
    assert (done.code, results(done, "fail", "unsure", "skip")) == (0, [])
    assert len(host.requests) <= int(done.err.split()[3])


MARKUP = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>'
FAULTS = [
    (provider(unstreamed, content="400<|im_end|>"), "repairs", "token-leaked"),
    (provider(off, content="400<|im_end|>"), "repairs", "token-leaked"),
    (provider(lambda body: not off(body), content=""), "repairs", "answer-promoted"),
    (provider(unstreamed, musings="Hm"), "repairs", "unknown-field"),
    (provider(reasoning_content=THOUGHT, reasoning=THOUGHT), "repairs", "fields-mirrored"),
    (provider(reasoning_content="", reasoning=THOUGHT), "reasoning", "came in reasoning,"),
    (provider(unstreamed, content=THOUGHT + "400"), "reasoning", "repeats"),
    (provider(unstreamed, finish=None), "finish", "finish-missing"),
    (provider(finish="length"), "finish", "less than half"),
    (provider(both(off, unstreamed), content=""), "finish", "empty-reply"),
    (provider(with_tools, reasoning_content=THOUGHT), "off-tools", "ignored"),
    (provider(unstreamed, reasoning_content=THOUGHT), "off-whole", "ignored"),
    (provider(calling, finish="stop"), "calls", "finish reason is stop"),
    (provider(calling, tool_calls=[]), "calls", "lost a tool call"),
    (provider(calling, tool_calls=[], content=MARKUP, finish="stop"), "calls", "came as text"),
    (provider(calling, tool_calls=[weather(id=None)]), "calls", "no id"),
    (provider(calling, tool_calls=[weather(), weather('{"city": "Lima"}')]), "calls", "same id"),
    (provider(calling, tool_calls=[weather()]), "calls", "earlier call"),
    (provider(calling, tool_calls=[weather(name="get_time")]), "calls", "did not offer"),
    (provider(calling, tool_calls=[weather(name="functions.get_weather")]), "calls", "was named"),
    (provider(calling, tool_calls=[weather('{"city": "O')]), "calls", "not a valid JSON object"),
    (provider(both(calling, off), tool_calls=[weather('{"city": 5}')]), "calls", "break its schema"),
    (provider(both(calling, unstreamed), tool_calls=[weather(json.dumps('{"city": "Oslo"}'))]), "calls", "twice"),
    (provider(after_result, content=""), "answer", "filed as reasoning"),
    (provider(after_result, content="", reasoning_content=""), "answer", "empty"),
    (provider(after_result, tool_calls=[weather(id="again")], finish="tool_calls"), "answer", "same call"),
    (provider(both(after_result, unstreamed), content=""), "tool-whole", "filed as reasoning"),
    (provider(calling, tool_calls=[weather({"city": "Oslo"})]), "calls", "not a string"),
    (provider(both(calling, unstreamed), tool_calls=[weather({"city": "Oslo"})]), "calls", "not a string"),
    (provider(calling, tool_calls=[weather() | {"index": None}]), "calls", "no index"),
    (provider(calling, tool_calls=[weather() | {"type": None}]), "calls", "no type"),
    (provider(after_result, finish="eos_token"), "finish", "eos_token"),
    (lambda body: provider()(body | {"stream": False}), "framing", "asked for a stream"),
    (provider(with_tools, model="deepseek-v4-pro"), "model", "deepseek-v4-pro"),
]


@pytest.mark.parametrize(("respond", "name", "evidence"), FAULTS, ids=[f"{it[1]}: {it[2]}" for it in FAULTS])
def test_a_fault_fails_with_its_evidence_even_without_strict(probe, host, respond, name, evidence):
    done = probe(respond, "--json")
    assert (done.code, check(done, name)["result"]) == (1, "fail")
    assert evidence in check(done, name)["detail"]
    assert len(host.requests) <= int(done.err.split()[3])


def test_a_call_that_the_token_limit_cut_is_no_fault(probe):
    cut = provider(calling, tool_calls=[weather('{"ci')], finish="length")
    done = probe(cut, "--max-tokens", "20", "--json")
    assert (results(done, "fail"), check(done, "tool")["result"]) == ([], "unsure")


def test_a_quirk_that_the_catalog_expects_is_shown_as_known(probe, cli):
    details = [{"type": "reasoning.text", "text": THOUGHT}]
    done = probe(provider(lambda body: not off(body), reasoning_details=details), "--json", name="minimax")
    assert (done.code, check(done, "repairs")["known"]) == (0, True)

    cli.settings('hosts.deepseek.replies.quirks = ["token-leaked"]')
    done = probe(
        provider(unstreamed, content="400<|im_end|>"), "--strict", "-m", "deepseek-flash", "-m", "deepseek-v4-pro"
    )
    assert (done.code, done.out.count("Known of deepseek")) == (0, 2)


def test_a_host_may_be_known_to_leave_out_the_index(probe):
    no_index = provider(calling, tool_calls=[weather() | {"index": None}])
    done = probe(no_index, "--wire", "openai-chat", "--json", name="gemini")
    assert "earlier call" in check(done, "calls")["detail"]
    assert "no index" not in check(done, "calls")["detail"]


def test_a_misspelt_quirk_is_a_wrong_setting(probe, cli):
    cli.settings('hosts.deepseek.replies.quirks = ["token-leak"]')
    done = probe(provider())
    assert (done.code, "no notice code" in done.err) == (2, True)


SAME_MODEL = {
    "gpt-5": "gpt-5-2025-08-07",
    "deepseek-flash": "deepseek-ai/DeepSeek-V4-Flash-0731",
    "gemini-flash-latest": "models/gemini-3.5-flash-preview-09-2026",
    "claude-sonnet-4.5": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "accounts/fireworks/models/glm-5p2": "zai-glm-5.2",
    "smollm2": "/srv/SmolLM2-135M-Instruct-Q4_K_M.gguf",
    "gpt-4o": "openai/gpt-4o-2024-08-06",
    "o4-mini": "openai-o4-mini",
    "qwen2.5vl:7b": "Qwen/Qwen2.5-VL-7B-Instruct",
    "glm-4.5v": "zai-org/GLM-4.5V",
    "default": "qwen3-8b",
    "mine": "documented-name",
}
OTHER_MODEL = {
    "gpt-5": "gpt-5-mini-2025-08-07",
    "glm-5.2": "glm-4.7",
    "o4-mini": "gpt-4o-mini",
    "glm-4.5": "glm-4.5v",
    "qwen3:32b": "qwen3:8b",
    "deepseek-r1": "deepseek-r1-distill-qwen-7b",
    "smollm2": "/srv/gemma-3-1b.gguf",
}


@pytest.mark.parametrize(("names", "result"), [(SAME_MODEL, "pass"), (OTHER_MODEL, "fail")])
def test_the_name_in_a_reply(probe, cli, names, result):
    cli.settings('[[hosts.deepseek.models]]\nmatch = ["mine"]\nreplies.models = ["documented-*"]')
    models = [word for name in names for word in ("-m", f"deepseek:{name}")]
    done = probe(lambda body: provider(model=names.get(body["model"]))(body), *models, "--json")
    found = {check["model"]: check["result"] for check in done.json["checks"] if check["name"] == "model"}
    assert found == dict.fromkeys(names, result)
