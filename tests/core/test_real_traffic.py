"""Calls that come as text, requests fitted to a provider, and refusals that are named and heal."""

import json

import pytest

import thinkcli
from tests.core.test_properties import cut, seeded
from tests.helpers.children import MCP_SERVER
from tests.helpers.hosts import refusal, whole
from tests.helpers.streams import call, chat, think

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
HI = {"role": "user", "content": "Hi"}
OFFERED = thinkcli.translate({"messages": [HI], "tools": [{"name": "weather", "parameters": SCHEMA}]}, "vllm:m").split
JSON = '{"city": "12", "days": 3}'
MARKUP = {
    "Hermes": f'<tool_call>\n{{"name": "weather", "arguments": {JSON}}}\n</tool_call>',
    "Qwen Coder": "<tool_call>\n<function=weather>\n<parameter=city>\n12\n</parameter>\n"
    "<parameter=days>\n3\n</parameter>\n</function>\n</tool_call>",
    "GLM": "<tool_call>weather<arg_key>city</arg_key><arg_value>12</arg_value>"
    "<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>",
    "MiniMax": '<minimax:tool_call><invoke name="weather"><parameter name="city">12</parameter>'
    '<parameter name="days">3</parameter></invoke></minimax:tool_call>',
    "DeepSeek": '<｜DSML｜function_calls><｜DSML｜invoke name="weather">'
    '<｜DSML｜parameter name="city" string="true">12</｜DSML｜parameter>'
    '<｜DSML｜parameter name="days" string="false">3</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>',
    "Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.weather:0<|tool_call_argument_begin|>"
    f"{JSON}<|tool_call_end|><|tool_calls_section_end|>",
    "Mistral": f"[TOOL_CALLS]weather[ARGS]{JSON}",
}


def codes(notices):
    return [notice.code for notice in notices]


@pytest.mark.parametrize("markup", MARKUP.values(), ids=MARKUP)
def test_markup_becomes_a_call_however_it_is_cut(markup):
    for rng in seeded(30):
        reply = thinkcli.split(chat(think("Hm"), *cut(rng, f"Looking.\n{markup}")), OFFERED)
        assert (reply.answer.strip(), reply.finish, codes(reply.notices)) == (
            "Looking.",
            "tool_calls",
            ["tool-call-recovered"],
        )
        assert [(it.name, it.arguments) for it in reply.tool_calls] == [("weather", {"city": "12", "days": 3})]


@pytest.mark.parametrize("markup", MARKUP.values(), ids=MARKUP)
def test_markup_that_is_quoted_unoffered_unfinished_or_not_last_stays_text(markup):
    texts = [f"```\n{markup}\n```", markup.replace("weather", "erase"), markup[:-3], f"{markup}\nThat is the form."]
    for text in texts:
        for rng in seeded(8):
            reply = thinkcli.split(chat(think("Hm"), *cut(rng, text)), OFFERED)
            assert (reply.answer, reply.tool_calls) == (text, [])
            assert codes(reply.notices) == ([] if text is texts[0] else ["tool-markup-in-answer"])


def test_mixtures_of_markup_do_not_depend_on_the_cuts():
    pieces = [
        *MARKUP.values(),
        *(it[: len(it) // 2] for it in MARKUP.values()),
        "<think>",
        "</think>",
        "\n",
        "`",
        "```",
        "a ",
    ]
    for rng in seeded(400):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        replies = [thinkcli.split(chat(*deltas), OFFERED) for deltas in ([text], cut(rng, text))]
        uncut, recut = (
            (it.reasoning, it.answer, [c.arguments for c in it.tool_calls], set(codes(it.notices))) for it in replies
        )
        assert uncut == recut, text


def test_a_recovered_call_still_needs_consent(ask, cli, host):
    host.answers(chat('<tool_call>{"name": "add", "arguments": {"a": 2, "b": 3}}</tool_call>'), chat("Sorry"))
    assert "add was refused" in ask("Sum", "--mcp", MCP_SERVER).err
    assert not (cli.folder / "ran").exists()


def test_a_loop_is_named_and_more_tokens_are_not_advised(ask, host):
    host.answers(chat(*[think("Wait, let me check that again. ")] * 60, finish="length"))
    done = ask("hi", "--reasoning", "hidden")
    assert ("reasoning-loop" in done.err, "--max-tokens" in done.err) == (True, False)


def test_citations_show_under_the_answer(ask, host):
    message = {
        "content": "Yes [1]",
        "annotations": [{"type": "url_citation", "url_citation": {"url": "https://a.invalid", "title": "A"}}],
    }
    host.answers(whole({"choices": [{"message": message, "finish_reason": "stop"}]}))
    done = ask("hi")
    assert (done.out, done.err) == ("Yes [1]\n", "Sources:\n[1] A https://a.invalid\n")


def test_names_and_ids_are_fitted_and_map_back(ask, cli, host):
    host.answers(lambda body: chat(call(body["tools"][0]["function"]["name"])))
    called = {
        "role": "assistant",
        "tool_calls": [{"id": "call|long-id", "function": {"name": "fs.read", "arguments": "{}"}}],
    }
    messages = [HI, called, {"role": "tool", "tool_call_id": "call|long-id", "content": "5"}]
    request = cli.write("r.json", {"messages": messages, "tools": [{"name": "fs.read"}]})
    done = ask("-p", "mistral", "--request", request, "--json", env={"MISTRAL_API_KEY": "k"})
    assert (done.json["tool_calls"][0]["name"], set(done.codes)) == ("fs.read", {"name-changed"})
    _, reply, result = host.bodies[0]["messages"]
    assert "fs.read" not in json.dumps(host.bodies)
    assert (reply["tool_calls"][0]["id"], len(result["tool_call_id"])) == (result["tool_call_id"], 9)


def test_a_reduced_schema_is_sent_and_the_full_one_is_validated(ask, cli, host):
    host.answers(chat('{"n": 1}'))
    cli.write("s.json", {"type": "object", "properties": {"n": {"type": "integer", "minimum": 5}}})
    done = ask("hi", "-p", "anthropic", "--schema", "s.json")
    sent = host.bodies[0]["output_config"]["format"]["schema"]
    assert (sent["additionalProperties"], "minimum" in sent["properties"]["n"]) == (False, False)
    assert (done.code, done.out, len(host.requests)) == (1, "", 2)


REFUSALS = {
    "off-refused": "Reasoning is mandatory for this endpoint and cannot be disabled.",
    "effort-refused": "reasoning_effort must be one of: low, high",
    "reasoning-demanded": "reasoning_content is missing in the assistant's tool call message",
    "reasoning-forbidden": "messages.1: property reasoning_content is unsupported",
    "signature-refused": "Invalid signature in thinking block",
    "forced-tool-refused": "Thinking may not be enabled when tool_choice forces tool use.",
    "schema-refused": "Invalid schema for function f",
    "context-too-long": "This model's maximum context length is 8192 tokens.",
    "quota-exhausted": "Insufficient Balance",
}


@pytest.mark.parametrize(("code", "words"), REFUSALS.items(), ids=REFUSALS)
def test_each_kind_of_refusal_has_its_code(code, words):
    reply = thinkcli.split({"error": {"message": words}}, status=400)
    assert (reply.error, codes(reply.notices)) == (words, [code])


def test_a_refused_effort_heals_once_is_remembered_and_can_be_kept(ask, cli, host):
    host.answers(
        lambda body: chat("Yes") if body["reasoning_effort"] == "high" else refusal(REFUSALS["effort-refused"])
    )
    assert (ask("hi", "--effort", "max", "--strict").code, len(host.requests)) == (1, 1)
    healed = ask("hi", "--effort", "max", "--json")
    assert (healed.code, "setting-healed" in healed.codes) == (0, True)
    cli("chat", "-c", "again")
    assert [body["reasoning_effort"] for body in host.bodies] == ["max", "max", "high", "high"]
    (message,) = (it["message"] for it in healed.json["notices"] if it["code"] == "setting-healed")
    cli.settings(message.partition("settings:\n")[2])
    assert cli.body("-p", "deepseek", "--effort", "max")["reasoning_effort"] == "high"
