"""An agent's session goes on through files, errors and slow replies, on one model or several."""

import json
import random
import threading

import httpx
import pytest

from tests.helpers.cli import SCALE
from tests.helpers.hosts import Host, refusal
from tests.helpers.serving import HELLO, events_in
from tests.helpers.streams import anthropic, call, chat, chunk, event, text_block, think
from thinkcli.core.model.messages import ToolCall
from thinkcli.serve.arguments import ArgumentStream

CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}, "lines": {"type": "array"}}}
ASK = {
    CHAT: HELLO | {"tools": [{"type": "function", "function": {"name": "write", "parameters": SCHEMA}}]},
    MESSAGES: HELLO | {"tools": [{"name": "write", "input_schema": SCHEMA}]},
    RESPONSES: {"input": "Hi", "tools": [{"type": "function", "name": "write", "parameters": SCHEMA}]},
}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
SHOWING = HELLO | {"messages": [{"role": "user", "content": [IMAGE, {"type": "text", "text": "What is it?"}]}]}
FULL = refusal("This model's maximum context length is 1000000 tokens.")
SPENT = refusal("Insufficient balance", 429)
CLAUDE_CODE = {"user-agent": "claude-cli/2.1"}
CODEX = {"user-agent": "codex_exec/0.177", "session-id": "s"}


@pytest.fixture
def other(cli):
    """A second provider, `lab`, in the settings."""
    with Host() as other:
        cli.settings(
            f'[hosts.lab]\nbase_url = "{other.url}"\ndefault_model = "m"\nhistory.send = ["reasoning_content"]'
        )
        other.answers(chat("From the lab."))
        yield other


def arguments(text):
    return chunk({"tool_calls": [{"index": 0, "function": {"arguments": text}}]})


def arguments_in(events):
    pieces = []
    for item in events:
        for choice in item.get("choices", []):
            pieces += [made["function"]["arguments"] for made in choice["delta"].get("tool_calls", [])]
        if item.get("type") == "response.function_call_arguments.delta":
            pieces.append(item["delta"])
        elif item.get("type") == "content_block_delta":
            pieces.append(item["delta"].get("partial_json", ""))
    return "".join(pieces)


def streamed(server, host, path, before, until, after):
    """The events of a stream whose provider sends `after` only if the client has seen `until` by then."""
    seen = threading.Event()

    def pieces(body):
        yield from before
        assert seen.wait(20)
        yield from after

    host.answers(pieces)
    events = []
    with server.http.stream("POST", path, json=ASK[path] | {"stream": True}) as response:
        for line in response.iter_lines():
            if until in line:
                seen.set()
            if line.startswith("data: {"):
                events.append(json.loads(line[6:]))
    return events


@pytest.mark.parametrize("path", ASK)
def test_arguments_stream_and_are_still_repaired(serve, host, path):
    start = [chunk(think("Hm")), chunk(call("write", '{"text": "Low')), arguments(" water")]
    rest = [arguments('", "lines": "[1]"}'), *chat(finish="tool_calls")]
    events = streamed(serve(), host, path, start, "water", rest)
    assert json.loads(arguments_in(events)) == {"text": "Low water", "lines": [1]}


@pytest.mark.parametrize("path", ASK)
@pytest.mark.parametrize("ending", [[], chat(finish="length")], ids=["cut stream", "token limit"])
def test_a_streamed_call_that_is_not_whole_is_never_closed(serve, host, path, ending):
    events = streamed(serve(), host, path, [chunk(call("write", '{"text": "Low water"}'))], "water", ending)
    assert arguments_in(events) == '{"text":"Low water'
    assert {"content_block_stop", "response.output_item.done"}.isdisjoint(item.get("type") for item in events)


def test_streamed_arguments_do_not_depend_on_where_deltas_are_cut():
    for seed in range(200 * SCALE):
        chance = random.Random(seed)
        text = "".join(chance.choices(['"', "\\", "\n", "é", "😀", "{", "a", " "], k=chance.randrange(12)))
        value = {"n": chance.choice([1.50, -2, 1e30, None]), "lines": [{"a": text}, True], "text": text}
        raw = json.dumps(value, indent=chance.choice([None, 2]), ensure_ascii=chance.random() < 0.5)
        cuts = sorted(chance.sample(range(len(raw)), 9))
        stream = ArgumentStream(SCHEMA)
        sent = "".join(stream.feed(raw[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        completed = stream.completed(ToolCall("", "", raw))
        assert completed.startswith(sent) and json.loads(completed) == value
        assert ToolCall("", "", sent).arguments is None


@pytest.mark.parametrize(("path", "sign"), [(CHAT, '"delta":{}'), (MESSAGES, "ping"), (RESPONSES, '"tools":[]')])
def test_a_keep_alive_event_comes_while_the_provider_queues(serve, host, path, sign):
    assert "Four" in json.dumps(streamed(serve(), host, path, [], sign, chat("Four")))


def test_the_first_event_has_an_estimate_and_zeros_are_replaced(serve, host):
    host.answers(chat("Four", usage={"prompt_tokens": 0, "completion_tokens": 0}))
    start, *_, ending, _ = events_in(serve().post(HELLO | {"stream": True}, MESSAGES))
    assert start["message"]["usage"]["input_tokens"] == ending["usage"]["input_tokens"] > 0
    assert ending["usage"]["output_tokens"] > 0


def test_an_image_becomes_a_note_for_a_model_that_is_known_or_found_to_take_none(serve, host):
    refused = refusal("unknown variant `image_url`, expected `text`")
    for model, requests in (("deepseek:deepseek-v4-pro", 2), ("vllm:house", 3)):
        host.answers(lambda body: refused if "image_url" in str(body) else chat("I cannot see it."))
        server = serve(model)
        assert [server.post(SHOWING, MESSAGES).status_code for _ in range(2)] == [200, 200]
        assert len(host.bodies) == requests
        assert "cannot read images" in str(host.bodies[-1])


def test_one_damaged_image_does_not_blind_the_model(serve, host):
    host.answers(refusal("Could not decode the image"), chat("Four"))
    server = serve("vllm:house")
    server.post(SHOWING, MESSAGES)
    another = {"role": "user", "content": [IMAGE | {"source": IMAGE["source"] | {"data": "BBBB"}}]}
    server.post(
        HELLO | {"messages": [*SHOWING["messages"], {"role": "assistant", "content": "Four"}, another]}, MESSAGES
    )
    assert [("AAAA" in str(body), "BBBB" in str(body)) for body in host.bodies] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_a_rate_limit_is_retried_for_responses_and_always_says_how_long_to_wait(serve, host):
    server = serve()
    host.answers(refusal("Slow down", 429), chat("Four"))
    assert server.post({"input": "Hi", "stream": True}, RESPONSES).status_code == 200
    host.answers(refusal("Slow down", 429))
    assert server.post().headers["retry-after"].isdigit()
    assert len(host.requests) == 1


def test_an_empty_balance_is_not_a_rate_limit(serve, host):
    host.answers(SPENT)
    server = serve()
    assert server.post(HELLO, MESSAGES).json()["error"]["type"] == "billing_error"
    response = server.post({"input": "Hi", "stream": True}, RESPONSES)
    assert (response.json()["error"]["code"], response.headers["x-should-retry"]) == ("insufficient_quota", "false")


def test_opencode_gets_errors_in_the_forms_that_it_acts_on(serve, host):
    host.answers(SPENT, chat("Half", finish=None))
    server = serve()
    body = HELLO | {"stream": True}
    opencode = {"user-agent": "opencode/1.19.5"}
    assert server.post(body, headers=opencode).status_code == 402
    message = events_in(server.post(body, headers=opencode))[-1]["error"]["message"]
    assert json.loads(message)["error"]["code"] == "incomplete_reply"


def test_the_summary_says_what_its_totals_leave_out(serve, host):
    host.answers(chat("Four", usage={"prompt_tokens": 2000, "completion_tokens": 10}), chat("Four", usage=None))
    server = serve()
    for _ in range(2):
        server.post(HELLO | {"model": "deepseek-flash"})
    server.stop()
    assert "1 without token counts · 1 without a price" in server.logged("2 requests")


def test_claude_codes_greeting_is_no_failure(serve):
    server = serve()
    assert httpx.head(f"{server.url}/api/hello").status_code == 200
    assert httpx.get(f"{server.url}/api/hello").status_code == 401


def test_only_codex_is_told_to_compact_and_not_twice_running(serve, host):
    host.answers(FULL)
    server = serve()
    body = ASK[RESPONSES] | {"stream": True}
    assert server.post(body, RESPONSES).status_code == 400
    first, second = (events_in(server.post(body, RESPONSES, headers=CODEX))[-1]["response"] for _ in range(2))
    assert (first["end_turn"], first["output"]) == (False, [])
    assert first["usage"]["total_tokens"] > 1_000_000
    assert second["error"]["code"] == "context_length_exceeded"


def test_claude_code_turns_thinking_off_by_leaving_it_out(serve, host):
    host.answers(chat("Four"))
    server = serve()
    body = HELLO | {"output_config": {"effort": "high"}}
    server.post(body, MESSAGES, headers=CLAUDE_CODE)
    server.post(body | {"thinking": {"type": "adaptive"}}, MESSAGES, headers=CLAUDE_CODE)
    server.post(body, MESSAGES)
    assert [sent["thinking"]["type"] for sent in host.bodies] == ["disabled", "enabled", "enabled"]


SEARCHING = HELLO | {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}


def test_a_search_goes_to_the_wire_that_has_one(cli, start_server, host):
    cli.settings(f'[hosts.deepseek]\nbase_url = "{host.url}"')
    server = start_server("deepseek")
    host.answers(anthropic([{"type": "web_search_tool_result", "content": []}], text_block("Low at six.")))
    assert server.post(SEARCHING, MESSAGES).json()["content"][0]["type"] == "web_search_tool_result"
    assert host.requests[-1].path == "/v1/messages"
    host.answers(anthropic(text_block("At six, I think.")))
    assert "without searching" in server.post(SEARCHING, MESSAGES).json()["error"]["message"]


def test_a_search_is_converted_for_another_wire_and_names_its_sources(serve, host):
    grounding = {"groundingChunks": [{"web": {"uri": "https://tides.example", "title": "Tides"}}]}
    candidate = {"content": {"parts": [{"text": "Six."}]}, "finishReason": "STOP", "groundingMetadata": grounding}
    host.answers([event({"candidates": [candidate]})])
    content = serve("gemini").post(SEARCHING, MESSAGES).json()["content"]
    assert host.bodies[-1]["tools"] == [{"googleSearch": {}}]
    assert "- Tides https://tides.example" in content[-1]["text"]


def test_a_fallback_takes_over_with_the_reasoning_and_is_kept(serve, host, other):
    host.answers(chat(think("Write it."), call("write")), SPENT)
    server = serve("deepseek", "--fallback", "lab")
    made = server.post(ASK[CHAT]).json()["choices"][0]["message"]["tool_calls"]
    step = [{"role": "assistant", "tool_calls": made}, {"role": "tool", "tool_call_id": made[0]["id"], "content": "Ok"}]
    for _ in range(2):
        assert server.post(ASK[CHAT] | {"messages": [*HELLO["messages"], *step]}).json()["model"] == "m"
    assert len(host.requests) == 2
    assert other.bodies[0]["messages"][1]["reasoning_content"] == "Write it."
    assert "lab:m answers for the next 15 minutes" in server.logged("fallback-used:")


@pytest.mark.parametrize("reply", [refusal("Bad request"), refusal("Slow down", 429), FULL, [chunk(think("Hm"))]])
def test_a_fallback_leaves_other_failures_alone(serve, host, other, reply):
    host.answers(reply)
    assert serve("deepseek", "--fallback", "lab").post().status_code >= 400
    assert not other.requests


def test_a_preset_holds_the_models_and_each_can_be_chosen(cli, start_server, host, other):
    settings = f'[hosts.lab]\nbase_url = "{other.url}"\n[hosts.deepseek]\nbase_url = "{host.url}"\n'
    cli.settings(f'{settings}[presets.work]\nmodel = "deepseek:deepseek-v4-pro"\nsmall = "lab:tiny"')
    host.answers(chat("Four"))
    server = start_server("--preset", "work")
    listed = server.http.get("/v1/models").json()["data"]
    assert [(entry["id"], entry.get("context_length")) for entry in listed] == [
        ("deepseek-v4-pro", 1_000_000),
        ("tiny", None),
    ]
    answered = [server.post(HELLO | {"model": name}).json()["model"] for name in ("tiny", "claude-haiku-5", "gpt-5")]
    assert answered == ["tiny", "tiny", "deepseek-v4-pro"]
    assert "gpt-5 is not served here" in server.logged("model-replaced:")


def test_an_allowed_origin_still_needs_the_token(serve, host):
    host.answers(chat("Four"))
    server = serve("deepseek", "--allow-origin", "app://notes")
    page = {"origin": "app://notes", "sec-fetch-site": "cross-site"}
    stranger = {"authorization": ""}
    assert server.http.options(CHAT, headers=page | stranger).status_code == 204
    assert server.post(headers=page | stranger).status_code == 401
    assert server.post(HELLO | {"stream": True}, headers=page).headers["access-control-allow-origin"] == "app://notes"
    assert server.post(headers=page | {"origin": "https://elsewhere.example"}).status_code == 403


LONG = [{"role": "system", "content": "Be brief. " * 900}, *HELLO["messages"]]


def test_claude_gets_cache_markers_unless_the_client_has_its_own(serve, host):
    host.answers(anthropic(text_block("Four")))
    server = serve("anthropic")
    server.post({"messages": [*LONG, {"role": "assistant", "content": "Yes?"}, *HELLO["messages"]]})
    server.post({"messages": LONG, "cache_control": {"type": "ephemeral"}, "max_tokens": 9}, MESSAGES)
    assert [json.dumps(body).count("cache_control") for body in host.bodies] == [3, 1]


def test_the_log_has_the_cached_share_and_cost_and_only_real_notices(serve, host):
    host.answers(chat("Four", usage={"prompt_tokens": 2000, "completion_tokens": 10, "prompt_cache_hit_tokens": 1500}))
    server = serve()
    marked = {"role": "user", "content": [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}]}
    body = {"max_tokens": 9, "system": "One", "metadata": {"user_id": "u"}, "messages": [marked]}
    turn = [{"role": "assistant", "content": "Four"}, marked]
    server.post(body, MESSAGES)
    server.post(body | {"messages": [*HELLO["messages"], *turn]}, MESSAGES)
    server.post(body | {"system": "Two", "messages": [*HELLO["messages"], *turn, *turn]}, MESSAGES)
    first, second, third, why = server.logged("prefix-changed:").splitlines()[-4:]
    assert first.endswith("2,000 in, 75% cached, 10 out · ~$0.00017") and second.endswith("~$0.00017")
    assert third.endswith("prefix-changed") and "changed system" in why


def test_an_edit_to_a_long_history_that_was_seen_before_stands(serve, host):
    host.answers(chat(think("Hm"), call("write", '{"text": 1}')))
    server = serve()
    history = list(LONG)
    for _ in range(3):
        made = server.post(ASK[CHAT] | {"messages": history}).json()["choices"][0]["message"]["tool_calls"]
        history += [
            {"role": "assistant", "tool_calls": made},
            {"role": "tool", "tool_call_id": made[0]["id"], "content": "Ok"},
        ]
    history[2]["tool_calls"][0]["function"]["arguments"] = '{"text": true}'
    server.post(ASK[CHAT] | {"messages": history})
    replies = host.bodies[-1]["messages"][2::2]
    assert [reply["tool_calls"][0]["function"]["arguments"] for reply in replies] == [
        '{"text": true}',
        *['{"text": 1}'] * 2,
    ]
    assert [reply["reasoning_content"] for reply in replies] == ["Hm"] * 3


@pytest.mark.parametrize("rest", ['er", "text": "Ebb"}', 'er "now" x"}'], ids=["a key twice", "broken"])
def test_streamed_arguments_that_no_repair_continues_reach_the_client_as_they_came(serve, host, rest):
    ending = [arguments(rest), *chat(finish="tool_calls")]
    events = streamed(serve(), host, CHAT, [chunk(call("write", '{"text":"Low wat'))], "wat", ending)
    assert arguments_in(events).replace(" ", "") == f'{{"text":"Low wat{rest}'.replace(" ", "")


def test_a_broken_fallback_does_not_lock_the_first_model_out(serve, host, other):
    host.answers(refusal("Busy", 503), chat("Four"))
    other.answers(refusal("Invalid API key", 401))
    server = serve("deepseek", "--fallback", "lab")
    assert [server.post().status_code for _ in range(2)] == [503, 200]


def test_a_window_that_a_refusal_states_is_reported(serve, host):
    host.answers(FULL)
    server = serve("vllm:house")
    server.post()
    assert server.http.get("/v1/models/house").json()["context_length"] == 1_000_000
