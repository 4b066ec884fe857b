"""compare, against a loopback host."""

import json
import threading

import pytest

from tests.helpers.hosts import refusal
from tests.helpers.streams import call, chat, think

THOUGHT_TOKENS = {None: 0, "low": 10, "high": 90}


def model(body):
    if body["model"] == "gone":
        return refusal("no such model", 404)
    tokens = THOUGHT_TOKENS[body.get("reasoning_effort")]
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": tokens + 5,
        "completion_tokens_details": {"reasoning_tokens": tokens},
    }
    return chat(think("Hm" * tokens), f"Answer {tokens}", usage=usage)


def test_runs_go_side_by_side_and_come_back_in_order(cli, host):
    everyone = threading.Barrier(6)
    host.answers(lambda body: (everyone.wait(30), model(body))[1])
    done = cli("compare", "Hi", *host.flags, "-m", "gone", "-m", "deepseek-flash", "--effort", "high,OFF,low", "--json")
    assert done.err.startswith("Sending 6 requests")
    assert [(run["model"], run["effort"], run["answer"]) for run in done.json["runs"]] == [
        *(("gone", effort, "") for effort in ("high", "off", "low")),
        *(("deepseek-flash", effort, f"Answer {tokens}") for effort, tokens in (("high", 90), ("off", 0), ("low", 10))),
    ]
    assert done.code == 1


def test_the_answers_then_the_table(cli, host):
    host.answers(model)
    cli.settings("hosts.deepseek.price = { input = 1, output = 100 }")
    done = cli("compare", "Hi", *host.flags, "--effort", "off,high")
    off, high = (line.split() for line in done.out.splitlines() if line.startswith("deepseek:"))
    assert (done.code, off[-3:], high[-4:]) == (0, ["0", "5", "$0.0015"], ["90", "█████", "5", "$0.011"])
    assert done.out.index("Answer 0") < done.out.index("Answer 90") < done.out.index("$0.011")


def test_several_runs_give_the_median_and_the_spread(cli, host):
    host.answers(*(chat("Yes", usage={"completion_tokens": tokens}) for tokens in (7, 100, 9)))
    done = cli("compare", "Hi", *host.flags, "--runs", "3", "--jobs", "1", "--json")
    assert done.json["summary"][0]["answer_tokens"] == {"median": 9, "low": 7, "high": 100, "estimated": False}


def test_progress_in_a_narrow_terminal(start, host):
    gate = threading.Event()
    host.answers(lambda body: [model(body)[0], gate, *model(body)[1:]])
    terminal = start("compare", "Hi", *host.flags, "--effort", "low,high", columns=60, lines=50)
    terminal.see("high · thinking")
    gate.set()
    assert terminal.finish() == 0
    assert "reasoning tokens 90" in terminal.text
    assert "of 2 done" not in terminal.text


def test_a_long_model_name_stays_whole_in_the_table(start, host):
    host.answers(model)
    name = "deepseek-r1-distill-llama-70b-instruct"
    terminal = start("compare", "Hi", *host.flags, "-m", name, "--effort", "low,high", columns=80, lines=50)
    terminal.finish()
    assert name in terminal.text.rpartition("Answer")[2]


def test_the_tags_setting_applies(cli, host):
    host.answers(chat("<think>a</think>b"))
    done = cli("compare", "Hi", *host.flags, "--json", env={"THINKCLI_TAGS": "off"})
    assert done.json["runs"][0]["answer"] == "<think>a</think>b"


CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
GEMINI_CITY = {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}, "required": ["city"]}
MESSAGES = [{"role": "user", "content": "Hi"}]
CONTENTS = [{"role": "user", "parts": [{"text": "Hi"}]}]
WITH_TOOLS = {
    "chat": {"messages": MESSAGES, "tools": [{"type": "function", "function": {"name": "get", "parameters": CITY}}]},
    "responses": {"input": "Hi", "tools": [{"type": "function", "name": "get", "parameters": CITY}]},
    "anthropic": {"messages": MESSAGES, "max_tokens": 99, "tools": [{"name": "get", "input_schema": CITY}]},
    "gemini": {"contents": CONTENTS, "tools": [{"functionDeclarations": [{"name": "get", "parameters": GEMINI_CITY}]}]},
}
WITH_SCHEMA = {
    "chat": {"messages": MESSAGES, "response_format": {"type": "json_schema", "json_schema": {"schema": CITY}}},
    "gemini": {
        "contents": CONTENTS,
        "generationConfig": {"responseMimeType": "application/json", "responseSchema": GEMINI_CITY},
    },
}
GOOD_CALL = chat(call("get", '{"city": "Oslo"}'), finish="tool_calls")
BAD_CALL = chat(call("get", '{"city": 7}'), finish="tool_calls")
MIXED = [BAD_CALL, GOOD_CALL, refusal("no", 404), chat(think("Snow")), BAD_CALL]


@pytest.fixture
def compare(cli, host):
    def run(request, replies, *more):
        host.answers(*replies)
        path = cli.write("request.json", json.dumps(request))
        return cli("compare", "--request", path, *host.flags, "--runs", str(len(replies)), "--jobs", "1", *more)

    return run


def counts(done):
    (row,) = done.json["summary"]
    return row["failed"], row["repaired"], row["invalid_calls"]


@pytest.mark.parametrize("body", WITH_TOOLS.values(), ids=WITH_TOOLS)
def test_a_request_of_any_wire_has_its_troubles_counted(compare, host, body):
    done = compare(body, MIXED, "--json")
    assert (counts(done), done.code, len(host.requests)) == ((1, 1, 2), 1, 5)
    assert "$.city" in done.json["runs"][0]["call_faults"][0]


@pytest.mark.parametrize(
    ("choice", "reply", "expected", "code"),
    [
        ("auto", GOOD_CALL, (0, 0, 0), 0),
        ("auto", chat(think("Snow")), (0, 1, 0), 0),
        ("auto", BAD_CALL, (0, 0, 1), 1),
        ("none", GOOD_CALL, (0, 0, 1), 1),
        ("required", chat("Snow"), (1, 0, 0), 1),
    ],
)
def test_the_exit_status_follows_the_counts(compare, choice, reply, expected, code):
    done = compare(WITH_TOOLS["chat"] | {"tool_choice": choice}, [reply], "--json")
    assert (counts(done), done.code) == (expected, code)


@pytest.mark.parametrize("body", WITH_SCHEMA.values(), ids=WITH_SCHEMA)
def test_an_answer_that_breaks_the_schema_has_failed(compare, body):
    done = compare(body, [chat('{"city": "Oslo"}'), chat('{"town": "Oslo"}'), chat("Oslo")], "--json")
    assert (counts(done), done.code) == ((2, 0, 0), 1)
    assert done.json["runs"][1]["answer"] == '{"town": "Oslo"}'
    assert "'city' is a required property" in done.json["runs"][1]["error"]


def test_the_request_keeps_its_settings_unless_an_option_overrides_them(cli, compare, host):
    cli.settings('system = "Be brief."')
    request = {"model": "deepseek-v4-pro", "messages": MESSAGES, "reasoning_effort": "high", "max_tokens": 99}
    done = compare(request, [chat("Yes")], "--json")
    assert {name: host.bodies[0][name] for name in request} == request
    assert done.json["summary"][0]["effort"] == "high"
    compare(request, [chat("Yes")], "--effort", "low", "--max-tokens", "50", "-m", "deepseek-flash")
    assert [host.bodies[0][name] for name in request] == ["deepseek-flash", MESSAGES, "low", 50]


def test_the_counts_and_their_causes_fit_in_80_columns(cli, start, host):
    host.answers(*MIXED)
    path = cli.write("request.json", json.dumps(WITH_TOOLS["chat"]))
    terminal = start("compare", "--request", path, *host.flags, "--runs", "5", "--jobs", "1", columns=80, lines=50)
    assert terminal.finish() == 1
    assert ["deepseek:deepseek-flash", "auto", "5", "1", "1", "2"] in map(str.split, terminal.text.splitlines())
    assert all(
        words in terminal.text for words in ("invalid call: ", "notice: No answer came", "error: no (1 of 5 runs)")
    )


@pytest.mark.parametrize(
    ("delta", "evidence"),
    [
        (call("get", {"city": "Oslo"}), "not a string"),
        (call("get", '{"city": "Oslo"}', index=None), "no index"),
        ({"tool_calls": [call("get", '{"city": "Oslo"}')["tool_calls"][0] | {"type": None}]}, "no type"),
    ],
)
def test_a_call_in_the_wrong_shape_is_invalid(compare, delta, evidence):
    rest = {"tool_calls": [{"index": 0, "function": {"arguments": '"Oslo"}'}}]}
    in_pieces = chat(call("get", '{"city": '), rest, finish="tool_calls")
    done = compare(next(iter(WITH_TOOLS.values())), [chat(delta, finish="tool_calls"), in_pieces], "--json")
    assert counts(done) == (0, 0, 1)
    assert evidence in done.json["runs"][0]["call_faults"][0]
