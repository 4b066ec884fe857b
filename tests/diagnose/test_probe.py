"""probe, offline and against loopback hosts that each lie in one way."""

import json
import shutil

import pytest

from tests.helpers.cli import ROOT
from tests.helpers.hosts import refusal, whole
from tests.helpers.streams import call, chat, chunk, think
from thinkcli.catalog import Catalog

OFF = ["off", "off-tools", "off-whole"]


def results(done, *kinds):
    return sorted({check["name"] for check in done.json["checks"] if check["result"] in kinds})


def test_every_model_of_every_host_is_checked(cli):
    done, catalog = cli("probe", "--json"), Catalog()
    assert (done.code, results(done, "fail", "skip", "unsure")) == (0, [])
    covered = {f"{check['provider']}:{check['model']}" for check in done.json["checks"]}
    assert set(catalog.model_ids()) - covered == {"llamacpp:default"}
    assert {check["provider"] for check in done.json["checks"] if check["name"] == "off"} == set(catalog.names)


def test_the_table_says_what_a_model_cannot_do_and_where_fixtures_came_from(cli):
    title, _, row, *_ = cli("probe", "glm", "--model", "glm-5.4").out.splitlines()
    assert title == "glm (responses: 3 written)"
    assert row.split() == ["glm-5.4", *["pass"] * 4, "off", "budget"]
    assert "recorded" in cli("probe", "llamacpp").out


def test_a_wrong_catalog_rule_fails(cli):
    cli.settings('hosts.minimax.thinking.on.set.thinking.type = "enabled"')
    done = cli("probe", "minimax")
    assert done.code == 1
    assert 'thinking.type: expected "adaptive", got "enabled"' in done.out


def test_a_wrong_split_fails(cli):
    folder = shutil.copytree(ROOT / "fixtures/minimax", cli.folder / "mine")
    assert cli("probe", "--fixtures", folder).code == 0
    with (folder / "inline-tags.toml").open("r+") as file:
        text = file.read()
        file.seek(0)
        file.write('tags = "off"\n' + text)
    done = cli("probe", "minimax", "--fixtures", folder, "--json")
    assert (done.code, results(done, "fail")) == (1, ["split"])


def test_the_offline_probe_says_that_nobody_was_asked(cli):
    for said in (cli("probe", "glm").out, cli("probe", "glm", "--json").json["note"]):
        assert "No provider was asked" in said
        assert "thinkcli probe glm --live" in said


def test_the_baseline_sees_a_second_fixture_fail(cli):
    for name, answer in (("old", "Eight"), ("new", "Seven")):
        cli.write(f"mine/{name}.sse", b"".join(chat(answer)))
        cli.write(f"mine/{name}.toml", 'format = 1\norigin = "written"\nmodels = ["m"]\nsplit.answer = "Seven"\n')
    cli.write("before.json", cli("probe", "--fixtures", "mine", "--json").out)
    again = ("probe", "--fixtures", "mine", "--baseline", "before.json", "--json")
    assert cli(*again).code == 0
    cli.write("mine/new.sse", b"".join(chat("Eight")))
    done = cli(*again)
    assert (done.code, [worse["fixture"] for worse in done.json["regressions"]]) == (1, ["new"])


def test_nothing_to_check_is_no_pass(cli):
    assert cli("probe", "glm", "--model", "glm-9").code == cli("probe", "--fixtures", ".").code == 2


def model(*lies, is_off=lambda body: body.get("thinking") == {"type": "disabled"}):
    def respond(body):
        messages = body["messages"]
        called = [message for message in messages if message.get("tool_calls")]
        if body["model"] == "no-such-model":
            return refusal("unknown model", 200 if "errors under 200" in lies else 404)
        if "refuses an effort" in lies and body.get("reasoning_effort") == "max":
            return refusal("no such effort")
        if "demands reasoning" in lies and not all(message.get("reasoning_content") for message in called):
            return refusal("reasoning_content is missing")
        if "strips history" in lies:
            messages = [{k: v for k, v in message.items() if k != "reasoning_content"} for message in messages]
        thinks = "never thinks" not in lies and ("ignores off" in lies or not is_off(body))
        hides = "hides thinking" in lies and is_off(body)
        usage = {"prompt_tokens": len(json.dumps(messages)), "completion_tokens": 300 if hides else 9}
        depth = 20 if body.get("reasoning_effort") == "max" and "drops efforts" not in lies else 1
        usage["completion_tokens_details"] = {"reasoning_tokens": 50 * depth * ("counts thinking" in lies)}
        calls = "tools" in body and messages[-1]["role"] == "user" and "no tools" not in lies
        message = call("get_weather", '{"city": "Oslo"}', f"call_{len(called)}") if calls else {"content": "400"}
        finish = "tool_calls" if calls else "stop"
        if thinks and ("leaks tags" in lies or ("leaks when whole" in lies and not body["stream"])):
            message["content"] = f"<think>{'Let me see.' * depth}</think>" + message.get("content", "")
        elif thinks:
            message |= think("Let me see." * depth)
        if body["stream"]:
            return [chunk(message, model=body["model"]), *chat(finish=finish, usage=usage)]
        choice = {"message": message, "finish_reason": finish}
        return whole({"choices": [choice], "usage": usage, "model": body["model"]})

    return respond


@pytest.mark.parametrize(
    ("lie", "faults"),
    [
        ("none", []),
        ("ignores off", OFF),
        ("counts thinking", OFF),
        ("refuses an effort", ["effort-max", "efforts-effective"]),
        ("strips history", ["history"]),
        ("demands reasoning", ["send-back"]),
        ("leaks tags", ["markers"]),
        ("leaks when whole", ["markers", "whole"]),
        ("errors under 200", ["errors"]),
    ],
)
def test_a_live_probe_names_that_fault_and_no_other(cli, host, lie, faults):
    host.answers(model(lie))
    done = cli("probe", "glm", "--live", "--base-url", host.url, "--json")
    assert (done.code, results(done, "fail", "unsure", "skip")) == (int(bool(faults)), faults)
    assert len(host.requests) <= int(done.err.split()[3])  # the number announced first


def test_a_demand_that_the_catalog_knows_is_no_fault(cli, host):
    host.answers(model("demands reasoning"))
    done = cli("probe", "deepseek", "--live", "--base-url", host.url)
    assert done.code == 0
    assert "demands reasoning back" in done.out


def test_a_demand_for_a_form_that_the_catalog_does_not_send(cli, host):
    host.answers(model("demands reasoning"))
    cli.settings("hosts.glm.history.send = []")
    assert results(cli("probe", "glm", "--live", "--base-url", host.url, "--json"), "fail") == ["send-back"]


@pytest.mark.parametrize(
    ("lie", "unsure"),
    [
        ("never thinks", ["default", "efforts-effective", "history", "markers", *OFF, "on", "send-back", "whole"]),
        ("no tools", ["tool"]),
        ("drops efforts", ["efforts-effective"]),
        ("hides thinking", OFF),
    ],
)
def test_lack_of_evidence_is_never_a_pass(cli, host, lie, unsure):
    host.answers(model(lie))
    done = cli("probe", "glm", "--live", "--base-url", host.url, "--json")
    assert (results(done, "unsure"), results(done, "fail")) == (unsure, [])


def test_a_refused_key_ends_the_probe(cli, host):
    host.answers(refusal("bad key", 401))
    assert (cli("probe", "glm", "--live", "--base-url", host.url).code, len(host.requests)) == (3, 1)


def test_recorded_exchanges_are_fixtures(cli, host):
    host.answers(model())
    cli("probe", "deepseek", "--live", "--base-url", host.url, "--record", "taken")
    done = cli("probe", "deepseek", "--fixtures", "taken", "--json")
    assert (done.code, results(done, "pass")) == (0, ["auto", "effort", "off", "on", "re-cut", "split"])
    assert len({check["fixture"] for check in done.json["checks"]}) == len(host.requests)


@pytest.mark.parametrize(
    "is_off", [lambda body: body.get("enable_thinking") is False, lambda body: not body.get("enable_thinking")]
)
def test_learning_a_host(cli, host, is_off):
    host.answers(model(is_off=is_off))
    cli.settings("# mine\nretries = 1\n")
    assert cli("probe", "--live", "--base-url", host.url, "--model", "m", "--save", "lab").code == 0
    assert not any(request.headers["authorization"] for request in host.requests)
    replies = [cli("chat", "-p", "lab", "--thinking", mode, "hi", "--json").json for mode in ("on", "off")]
    assert [(reply["reasoning"], reply["notices"]) for reply in replies] == [("Let me see.", []), ("", [])]
    assert (cli.home / "config.toml").read_text("utf-8").startswith("# mine\nretries = 1\n")


def test_an_empty_reply_does_not_pass_for_a_switch(cli, host):
    truthful = model(is_off=lambda body: body.get("enable_thinking") is False)
    host.answers(lambda body: chat() if "thinking" in body else truthful(body))
    entry = cli("probe", "--live", "--base-url", host.url, "--model", "m", "--json").json["entry"]
    assert entry["thinking"]["off"] == {"set": {"enable_thinking": False}}


def test_learning_says_when_no_switch_works(cli, host):
    host.answers(model("ignores off"))
    done = cli("probe", "--live", "--base-url", host.url, "--model", "m", "--json")
    assert (done.code, results(done, "fail")) == (1, ["off"])
    assert done.json["entry"]["thinking"]["off"] == {"unsupported": "ignored"}
    assert len(host.requests) <= int(done.err.split()[3])
