"""lint says what a provider would refuse or ignore, and is quiet about a request that is fine."""

import json
from xml.etree import ElementTree

import pytest

from tests.helpers.hosts import refusal

TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
CALLED = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "a", "type": "function", "function": {"name": "add", "arguments": "{}"}}],
}
HI = {"role": "user", "content": "Hi"}


def loop(**reply):
    messages = [HI, CALLED | reply, {"role": "tool", "tool_call_id": "a", "content": "5"}]
    return {"model": "deepseek-flash", "messages": messages, "tools": TOOLS}


def lint(cli, body, *arguments):
    return cli("lint", "-", *arguments, input=json.dumps(body))


FAULTS = {
    "no reasoning": ("deepseek", loop(), "reasoning-missing", "messages[1].reasoning_content"),
    "the wrong field": ("deepseek", loop(reasoning="Hm"), "reasoning-respelled", "messages[1].reasoning"),
    "left inline": ("deepseek", loop(content="<think>Hm</think>"), "reasoning-respelled", "messages[1].content"),
    "another provider's switch": (
        "deepseek",
        {"model": "deepseek-flash", "messages": [HI], "enable_thinking": False},
        "switch-respelled",
        "enable_thinking",
    ),
    "a budget where there is none": (
        "anthropic",
        {
            "model": "claude-opus-4-8",
            "max_tokens": 9000,
            "messages": [HI],
            "thinking": {"type": "enabled", "budget_tokens": 2000},
        },
        "budget-changed",
        "thinking.budget_tokens",
    ),
    "a field": ("openai", {"model": "gpt-6-sol", "input": "Hi", "temperature": 0.2}, "field-removed", "temperature"),
}


@pytest.mark.parametrize(("provider", "body", "code", "path"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_place_and_the_fix_is_clean(cli, provider, body, code, path):
    done = lint(cli, body, "-p", provider, "--json")
    assert (done.code, [(it["code"], it["path"]) for it in done.json["findings"]]) == (1, [(code, path)])
    fixed = lint(cli, body, "-p", provider, "--fix")
    assert "Cure:" in fixed.err
    assert lint(cli, fixed.json, "-p", provider, "--json").json["findings"] == []


def test_a_request_that_is_fine(cli):
    body = loop(reasoning_content="Hm") | {"thinking": {"type": "enabled"}}
    done = lint(cli, body, "-p", "deepseek", "--fix", "--junit", "out.xml")
    assert (done.code, done.json) == (0, body)
    assert ElementTree.parse(cli.folder / "out.xml").find("testsuite").get("failures") == "0"


@pytest.mark.parametrize(
    ("body", "arguments", "words"),
    [(loop(), [], "--provider"), ({"choices": []}, ["-p", "glm"], "a response"), ([1], ["-p", "glm"], "no request")],
)
def test_what_cannot_be_linted(cli, body, arguments, words):
    done = lint(cli, body, *arguments)
    assert done.code == 2
    assert words in done.err


def test_as_is_reproduces_a_refusal(ask, cli, host):
    host.answers(refusal("The reasoning_content in the thinking mode must be passed back to the API."))
    body = loop() | {"enable_thinking": False}
    done = ask("--request", cli.write("r.json", body), "--as-is", "--json")
    assert (done.code, done.codes, host.bodies) == (1, ["reasoning-demanded"], [body])
