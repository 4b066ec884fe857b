"""compare, against a loopback host."""

import threading

from tests.helpers.hosts import refusal
from tests.helpers.streams import chat, think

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


def test_the_table_then_the_answers(cli, host):
    host.answers(model)
    cli.settings("hosts.deepseek.price = { input = 1, output = 100 }")
    done = cli("compare", "Hi", *host.flags, "--effort", "off,high")
    off, high = (line.split() for line in done.out.splitlines() if line.startswith("deepseek:"))
    assert (done.code, off[-3:], high[-4:]) == (0, ["0", "5", "$0.0015"], ["90", "█████", "5", "$0.011"])
    assert done.out.index("$0.011") < done.out.index("Answer 0") < done.out.index("Answer 90")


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


def test_the_tags_setting_applies(cli, host):
    host.answers(chat("<think>a</think>b"))
    done = cli("compare", "Hi", *host.flags, "--json", env={"THINKCLI_TAGS": "off"})
    assert done.json["runs"][0]["answer"] == "<think>a</think>b"
