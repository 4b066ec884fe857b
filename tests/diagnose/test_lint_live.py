"""lint --live finds what a provider refuses, also when all it says is "Bad request"."""

import itertools
import json
import shlex

import pytest

from tests.helpers.cli import KEY
from tests.helpers.hosts import HANG, refusal
from tests.helpers.streams import anthropic, chat, chunk, text_block

PRIVATE = "our secret plan"
FIELDS = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 500, "stop": ["END"], "user": PRIVATE, "logprobs": True}


def schema():
    properties = {name: {"type": "string", "description": PRIVATE, "minLength": 1} for name in "abcdef"}
    return {"type": "object", "properties": properties, "required": ["a", "e"], "additionalProperties": False}


def agent_request():
    """A request with 40 tools and 60 messages."""
    functions = [{"name": f"tool_{number}", "description": PRIVATE, "parameters": schema()} for number in range(40)]
    messages = [{"role": "system", "content": PRIVATE}]
    for number in range(15):
        call = {
            "id": f"c{number}",
            "type": "function",
            "function": {"name": "tool_1", "arguments": f'{{"a":"{PRIVATE}"}}'},
        }
        messages += [
            {"role": "user", "content": f"{PRIVATE} {number}"},
            {"role": "assistant", "content": "", "reasoning_content": PRIVATE, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": PRIVATE * 50},
            {"role": "assistant", "content": PRIVATE, "reasoning_content": PRIVATE},
        ]
    tools = [{"type": "function", "function": function} for function in functions]
    return {"model": "deepseek-flash", "messages": messages[:60], "tools": tools, "tool_choice": "auto", **FIELDS}


def is_malformed(body):
    """The faults that careless shrinking makes."""
    messages = body["messages"]
    calls = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    results = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    schemas = [tool["function"]["parameters"] for tool in body.get("tools", [])]
    return (
        calls != results
        or all(message["role"] != "user" for message in messages)
        or ("tool_choice" in body and not schemas)
        or any(set(schema.get("required", [])) - set(schema["properties"]) for schema in schemas)
    )


def refusing(is_bad):
    ids = itertools.count(1000)
    return lambda body: refusal(f"Bad request (id r{next(ids)})") if is_malformed(body) or is_bad(body) else chat("Hi")


@pytest.fixture
def live(cli, host):
    return lambda body, *options: cli("lint", cli.write("r.json", body), "--live", *host.flags, *options)


def has_pattern(body):
    return '"pattern"' in json.dumps(body)


def with_pattern(*positions):
    body = agent_request()
    for position in positions:
        body["tools"][position]["function"]["parameters"]["properties"]["e"]["pattern"] = "(?!x)"
    return body


@pytest.mark.parametrize("positions", [[0], [23], [39], [5, 30]])
def test_a_keyword_among_forty_tools(live, host, positions):
    body = with_pattern(*positions)
    host.answers(refusing(has_pattern))
    done = live(body, "--json")
    found = done.json["live"]
    assert found["paths"] == [f"tools[{position}].function.parameters.properties.e.pattern" for position in positions]
    assert (done.code, found["status"], found["requests"], found["stopped"]) == (1, 400, len(host.bodies), None)
    assert host.bodies[0] == body and host.bodies[-1] == agent_request() and len(host.bodies) <= 60
    minimal = json.dumps(found["minimal"])
    assert has_pattern(found["minimal"]) and len(minimal) < 300 and PRIVATE not in minimal


def test_a_pair_of_fields(live, host):
    host.answers(refusing(lambda body: "top_p" in body and "logprobs" in body))
    found = live(agent_request(), "--json").json["live"]
    assert found["paths"] == ["top_p", "logprobs"]
    assert found["minimal"].keys() == {"model", "messages", "top_p", "logprobs"}


def test_a_field_beside_any_tool(live, host):
    host.answers(refusing(lambda body: "tools" in body and "stop" in body))
    assert sorted(live(agent_request(), "--json").json["live"]["paths"]) == ["stop", "tools"]


@pytest.mark.parametrize(
    ("index", "change", "path"),
    [(33, {"name": "a b"}, "messages[33].name"), (35, {"content": "a b"}, "messages[35].content")],
)
def test_a_message(live, host, index, change, path):
    body = agent_request()
    body["messages"][index] |= change
    host.answers(refusing(lambda body: any("a b" in message.values() for message in body["messages"])))
    found = live(body, "--json").json["live"]
    assert found["paths"] == [path] and len(found["minimal"]["messages"]) <= 3
    assert [place.rpartition(".")[2] for place in found["own_texts"]] == list(change)


def test_a_refusal_that_quotes_the_request(live, host):
    host.answers(lambda body: refusal(f"Bad: {json.dumps(body['tools'])}") if has_pattern(body) else chat("Hi"))
    found = live(with_pattern(23), "--json").json["live"]
    assert found["paths"] == ["tools[23].function.parameters.properties.e.pattern"]
    assert len(json.dumps(found["minimal"])) < 300


def test_null_content_in_every_call(live, host):
    body = agent_request()
    calling = [index for index, message in enumerate(body["messages"]) if "tool_calls" in message]
    for index in calling:
        body["messages"][index]["content"] = None
    host.answers(refusing(lambda body: any(message["content"] is None for message in body["messages"])))
    assert live(body, "--json").json["live"]["paths"] == [f"messages[{index}].content" for index in calling]


def test_a_field_that_the_provider_demands_stays(live, host):
    host.answers(refusing(lambda body: has_pattern(body) or "max_tokens" not in body))
    found = live(with_pattern(7), "--json").json["live"]
    assert (len(found["paths"]), has_pattern(found["minimal"]), found["minimal"]["max_tokens"]) == (1, True, 500)


def test_a_refusal_that_does_not_come_again(live, host):
    host.answers(refusal("Bad request"), chat("Hi"))
    found = live(agent_request(), "--json").json["live"]
    assert (found["minimal"], "again" in found["stopped"], found["requests"] < 10) == (None, True, True)


def test_a_key_is_masked_and_what_stays_is_named(live, host):
    parts = [{"type": "image_url", "image_url": {"url": "https://a.example/?sig=1"}}, {"type": "text", "text": KEY}]
    host.answers(refusal("Bad request"))
    done = live({"messages": [{"role": "user", "content": parts}]}, "--max-requests", "1")
    assert KEY not in done.out and "values at messages[0].content[0].image_url.url, messages[0].content[1]" in done.out


def test_a_stream_and_a_field_that_are_each_refused(live, host):
    host.answers(refusing(lambda body: "stream" in body or "stop" in body))
    assert sorted(live(agent_request() | {"stream": True}, "--json").json["live"]["paths"]) == ["stop", "stream"]


def test_two_faults(live, host):
    host.answers(refusing(lambda body: "stop" in body or "user" in body))
    assert sorted(live(agent_request(), "--json").json["live"]["paths"]) == ["stop", "user"]


def test_a_block_on_another_wire_and_the_command_for_a_report(live, host):
    result = {"type": "tool_result", "tool_use_id": "t", "content": PRIVATE, "is_error": True}
    messages = [
        {"role": "user", "content": PRIVATE},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "run", "input": {"a": PRIVATE}}]},
        {"role": "user", "content": [result, {"type": "text", "text": PRIVATE}]},
    ]
    host.answers(lambda body: refusal("Bad") if "is_error" in json.dumps(body) else anthropic(text_block("Hi")))
    done = live({"model": "deepseek-flash", "max_tokens": 9, "system": PRIVATE, "messages": messages})
    assert "Cause: messages[2].content[0].is_error" in done.out and "at most 60 requests" in done.err
    words = shlex.split(done.out[done.out.index("curl ") :])
    assert words[1] == f"{host.url}/messages" and "x-api-key: $DEEPSEEK_API_KEY" in words
    assert json.loads(words[-1]) in host.bodies and KEY not in done.out and PRIVATE not in done.out


def test_an_accepted_reply_is_stopped_and_no_hosted_tool_is_sent(live, host):
    host.answers([chunk("Hi"), HANG])
    body = {name: value for name, value in agent_request().items() if name not in FIELDS} | {"stream": True}
    assert (live(body).code, host.client_left.wait(10), host.bodies) == (0, True, [body])
    done = live(body | {"tools": [*body["tools"], {"type": "web_search"}], "enable_search": True}, "--json")
    assert (done.code, done.json["live"]["left_out"], host.bodies[-1]) == (1, ["enable_search", "tools[40]"], body)


def test_a_rate_limit_or_an_outage_is_no_evidence(live, host):
    judge = refusing(lambda body: "stop" in body)
    mishaps = itertools.cycle(
        [refusal("Slow", 429, retry_after="0"), None, refusal("Bad request", 503, retry_after="0"), None]
    )
    host.answers(lambda body: next(mishaps) or judge(body))
    assert live(agent_request(), "--json").json["live"]["paths"] == ["stop"]
    host.answers(judge, refusal("Bad request", 500, retry_after="0"))
    found = live(agent_request(), "--json").json["live"]
    assert (found["paths"], found["minimal"], "says nothing" in found["stopped"]) == ([], agent_request(), True)


def test_at_the_limit_it_gives_the_best_so_far(live, host):
    host.answers(refusing(has_pattern))
    found = live(with_pattern(23), "--json", "--max-requests", "16").json["live"]
    assert len(host.bodies) <= 16 and "limit" in found["stopped"] and found["paths"] == ["tools"]
    assert has_pattern(found["minimal"]) and len(found["minimal"]["messages"]) == 1


def test_a_refused_key_ends_it_at_once(live, host):
    host.answers(refusal("Bad key", 401))
    assert (live(agent_request()).code, len(host.bodies)) == (3, 1)
