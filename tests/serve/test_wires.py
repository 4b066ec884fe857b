"""serve, driven by the official SDKs on all three wires, in front of hosts that misbehave."""

import json
from itertools import product

import pytest

from tests.helpers.hosts import CUT, refusal, whole
from tests.helpers.sdk_clients import CLIENTS, ERRORS
from tests.helpers.serving import HELLO
from tests.helpers.streams import anthropic, call, chat, chunk, event, text_block, think
from tests.helpers.strict_hosts import HOSTS

WAYS = list(product(CLIENTS, (True, False)))
"""Each wire, streamed and whole."""


@pytest.mark.parametrize("provider", HOSTS)
def test_a_tool_loop_between_every_pair_of_wires(serve, host, provider):
    server = serve(provider, "--thinking", "on")
    for (wire, stream), drops in product(WAYS, (False, True)):
        host.answers(HOSTS[provider])
        steps = server.client(wire, stream=stream, drops_reasoning=drops, model="").loop("Sum")
        assert [(step.reasoning, step.finish) for step in steps] == [
            ("Step 0", "tool_calls"),
            ("Step 1", "tool_calls"),
            ("Step 2", "stop"),
        ], (wire, stream, drops)
        assert (steps[-1].answer, steps[0].calls[0][1:]) == ("Ten", ("add", {"a": 2, "b": 3}))
        assert steps[0].calls[0][0] != steps[1].calls[0][0]
        assert len({step.id for step in steps}) == 3
        assert all(step.output_tokens for step in steps)
        assert "thinkcli" not in json.dumps(host.bodies)


@pytest.mark.parametrize(
    "reply",
    [
        chat("<thi", "nk>Hm</th", "ink>\n\nFour"),
        chat(think("Hm"), "<think>Hm</think>", "Four"),
        chat(think("Hm</think>Four")),
        chat("Hm", "</think>", "Four"),
    ],
    ids=["leaked tags", "a mirror", "the answer filed as reasoning", "the opener in the prompt"],
)
def test_replies_are_repaired(serve, host, reply):
    host.answers(reply)
    server = serve("vllm:Qwen/Qwen3-8B")
    for wire, stream in WAYS:
        seen = server.client(wire, stream=stream).ask("2+2?")
        assert (seen.reasoning[:2], seen.answer, seen.finish) == ("Hm", "Four", "stop"), (wire, stream)


def test_a_call_written_as_text_is_a_call(serve, host):
    markup = (
        '<minimax:tool_call>\n<invoke name="add">\n<parameter name="a">2</parameter>\n</invoke>\n</minimax:tool_call>'
    )
    server = serve("minimax:MiniMax-M2.7")
    for wire, stream in WAYS:
        host.answers(chat(think("Hm"), "Adding.\n", *markup), chat("Two"))
        first, second = server.client(wire, stream=stream).loop("Sum")
        assert (first.answer.strip(), first.calls[0][1:], second.answer) == ("Adding.", ("add", {"a": 2}), "Two")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (whole({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}), "insufficient balance"),
        ([chunk("So far"), event({"error": {"message": "engine died"}})], "engine died"),
        ([chunk("So far"), chunk(call("add", '{"a"')), CUT], "before it was finished"),
        ([chunk("So far")], "before it was finished"),
        (chat("I will add.", finish="tool_calls"), "no call"),
    ],
    ids=["an error under 200", "an error in mid-stream", "a cut stream", "no finish", "a lost call"],
)
def test_a_failure_never_looks_like_a_stop(serve, host, reply, words):
    host.answers(reply)
    server = serve()
    for wire, stream in WAYS:
        with pytest.raises(ERRORS, match=words):
            server.client(wire, stream=stream).ask("Hi")


def test_a_refusal_keeps_its_status_words_and_wait(serve, host):
    host.answers(refusal("Slow down", 429, retry_after="7"))
    server = serve()
    for wire, stream in WAYS:
        with pytest.raises(ERRORS, match="Slow down") as raised:
            server.client(wire, stream=stream).ask("Hi")
        assert (raised.value.status_code, raised.value.response.headers["retry-after"]) == (429, "7")
    assert len(host.requests) == len(WAYS)


def test_a_reply_that_runs_into_its_limit_says_so(serve, host):
    host.answers(chat(think("Hm"), "So", finish="length", usage={"prompt_tokens": 3, "completion_tokens": 41}))
    server = serve()
    seen = [server.client(wire, stream=stream).ask("Hi") for wire, stream in WAYS]
    assert {(it.answer, it.finish, it.output_tokens) for it in seen} == {("So", "length", 41)}


def test_the_clients_switch_is_respelled_and_serves_own_overrides_it(serve, host):
    host.answers(chat("Four"))
    switches = {
        "openai-chat": {"reasoning_effort": "none"},
        "anthropic": {"thinking": {"type": "disabled"}},
        "openai-responses": {"reasoning": {"effort": "none"}},
    }
    for server in (serve("minimax:MiniMax-M3"), serve("minimax:MiniMax-M3", "--thinking", "on")):
        for wire, switch in switches.items():
            server.client(wire, **switch).ask("Hi")
    assert [body["thinking"]["type"] for body in host.bodies] == ["disabled"] * 3 + ["adaptive"] * 3
    assert not any("reasoning_effort" in body or "reasoning" in body for body in host.bodies)


def test_the_requests_id_picks_the_model(serve, host):
    host.answers(chat("Four"))
    server = serve("deepseek")
    for model in ("deepseek-v4-pro", "claude-haiku-5-5", "gpt-6-sol"):
        server.post(HELLO | {"model": model})
    serve("deepseek:deepseek-v4-pro").post(HELLO | {"model": "deepseek-flash"})
    assert [body["model"] for body in host.bodies] == ["deepseek-v4-pro", *["deepseek-flash"] * 2, "deepseek-v4-pro"]
    assert server.logged("model-replaced")


def test_namespace_custom_and_hosted_tools_on_a_chat_host(serve, host):
    spawn = {"type": "function", "name": "spawn", "parameters": {"type": "object"}}
    tools = [
        {"type": "namespace", "name": "agents", "description": "Agents.", "tools": [spawn]},
        {"type": "custom", "name": "apply_patch", "description": "Patch."},
        {"type": "web_search"},
    ]

    def call_both(body):
        first, second = (tool["function"]["name"] for tool in body["tools"])
        return chat(think("Hm"), call(first), call(second, '{"input": "*** Begin"}', "call_b", 1))

    host.answers(call_both, chat("Done"))
    server = serve()
    request = {"model": "any", "tools": tools, "input": [{"role": "user", "content": "Go"}]}
    output = server.post(request, "/v1/responses").json()["output"]
    _, spawned, patched = output
    assert (spawned["type"], spawned["namespace"], spawned["name"]) == ("function_call", "agents", "spawn")
    assert (patched["type"], patched["name"], patched["input"]) == ("custom_tool_call", "apply_patch", "*** Begin")
    results = [{"type": f"{item['type']}_output", "call_id": item["call_id"], "output": "ok"} for item in output[1:]]
    assert server.post(request | {"input": request["input"] + output + results}, "/v1/responses").status_code == 200
    sent = host.bodies[1]
    assert [it["function"]["name"] for it in sent["messages"][1]["tool_calls"]] == [
        it["function"]["name"] for it in sent["tools"]
    ]
    assert server.logged("tool-removed")


def test_models_counts_and_health(serve):
    server = serve("glm:glm-5.2")
    for wire in CLIENTS:
        assert [model.id for model in server.client(wire).sdk.models.list()] == ["glm-5.2"]
    count = server.client("anthropic").sdk.messages.count_tokens
    assert 800 < count(model="any", messages=[{"role": "user", "content": "word " * 800}]).input_tokens < 1400
    assert server.http.get("/health").json() == {"status": "ok"}


def test_a_whole_call_of_a_reply_that_then_fails_is_neither_sent_nor_stored(serve, cli, host):
    server = serve()
    begun = [chunk(think("Lantern")), chunk(call("wipe"))]
    for ending in (CUT, event({"error": {"message": "engine died"}})):
        host.answers([*begun, ending])
        for path in ("/v1/chat/completions", "/v1/messages", "/v1/responses"):
            body = {"input": "Go"} if path == "/v1/responses" else HELLO
            text = server.post(body | {"stream": True}, path).text
            assert ("Lantern" in text, "wipe" in text) == (True, False), path
    assert not any(b"Lantern" in path.read_bytes() for path in cli.home.rglob("replies.db*"))


def test_an_error_under_200_gets_the_status_that_fits_it(serve, host):
    server = serve()
    statuses = {"Invalid API key": 401, "No such model": 404, "Rate limit reached": 429, "Overloaded": 503, "Odd": 502}
    for message, status in statuses.items():
        host.answers(refusal(message, 200))
        assert server.post().status_code == status, message


def test_what_claude_code_adds_for_anthropic_alone_stays_here(serve, host):
    host.answers(anthropic(text_block("Four")))
    system = [{"type": "text", "text": text} for text in ("x-anthropic-billing-header: cch=1f2e;", "Be brief.")]
    body = HELLO | {"system": system, "context_management": {"edits": []}}
    assert serve("anthropic").post(body, "/v1/messages").status_code == 200
    sent = json.dumps(host.bodies)
    assert ("Be brief." in sent, "billing" in sent, "context_management" in sent) == (True, False, False)


def test_a_step_whose_signed_thought_is_lost_goes_with_thinking_off(serve, host):
    host.answers(anthropic(text_block("Ten")))
    result = {"role": "tool", "tool_call_id": "call_a", "content": "5"}
    history = [*HELLO["messages"], {"role": "assistant", **call("add")}, result]
    server = serve("anthropic", "--thinking", "on")
    server.post()
    server.post({"messages": history})
    assert [body["thinking"]["type"] for body in host.bodies] == ["adaptive", "disabled"]
