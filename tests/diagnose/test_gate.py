"""probe --live gives true verdicts, learns only from evidence, and can gate a provider."""

import time
import tomllib

import pytest

from tests.diagnose.test_probe import model, results
from tests.helpers.hosts import refusal, whole
from tests.helpers.streams import chat, chunk, think


@pytest.fixture
def learn(cli, host):
    return lambda *arguments: cli(
        "probe", "--live", "--base-url", host.url, "-m", "m", "--retries", "0", "--json", *arguments
    )


@pytest.fixture
def gate(cli, host):
    return lambda *arguments: cli("probe", "glm", "--live", "--base-url", host.url, *arguments)


def saved(cli):
    path = cli.home / "config.toml"
    return tomllib.loads(path.read_text("utf-8")).get("hosts", {}) if path.exists() else {}


def test_a_reply_cut_before_its_closer_is_no_evidence(learn, host):
    def opener_in_prompt(body):
        thinks = body.get("chat_template_kwargs", {}).get("enable_thinking") is not False
        cut = thinks and body["max_tokens"] < 500
        text = "Let me see" if cut else "Let me see.</think>400" if thinks else "400"
        finish = "length" if cut else "stop"
        return (
            chat(text, finish=finish)
            if body["stream"]
            else whole({"choices": [{"message": {"content": text}, "finish_reason": finish}]})
        )

    host.answers(opener_in_prompt)
    assert learn().json["entry"]["thinking"]["off"]["set"]["chat_template_kwargs"]["enable_thinking"] is False
    done = learn("--max-tokens", "100")
    assert done.json["entry"] is None
    assert "off" not in results(done, "pass")


def test_nothing_is_saved_from_a_failed_request(learn, cli, host):
    truthful = model()
    host.answers(
        lambda body: refusal("slow down", 429) if body.get("thinking") == {"type": "disabled"} else truthful(body)
    )
    done = learn("--save", "lab")
    assert (done.code, "off" in results(done, "unsure"), saved(cli)) == (1, True, {})


def test_a_learned_demand_for_reasoning_is_met(learn, cli, host):
    host.answers(model("demands reasoning"))
    learn("--save", "lab")
    called = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]}
    messages = [{"role": "user", "content": "Hi"}, called, {"role": "tool", "tool_call_id": "a", "content": "5"}]
    assert "reasoning_content" in cli.body("-p", "lab", request={"messages": messages})["messages"][1]


def test_learning_tries_reasoning_split_and_efforts_on_a_host_that_needs_a_header(learn, host):
    def respond(body):
        if host.requests[-1].headers["x-team"] != "blue":
            return refusal("no team", 403)
        if body.get("reasoning_effort") not in (None, "low", "max"):
            return refusal("no such effort")
        return model(*["leaks tags"] * (not body.get("reasoning_split")))(body)

    host.answers(respond)
    done = learn("-H", "X-Team: blue")
    entry = done.json["entry"]
    assert (entry["fields"]["set"], entry["effort"]["levels"]) == ({"reasoning_split": True}, ["low", "max"])
    assert (entry["headers"], results(done, "fail")) == ({"x-team": "***"}, [])


def test_saving_keeps_what_the_entry_had(learn, cli, host):
    host.answers(model())
    cli.settings(
        f'[hosts.lab]\nbase_url = "{host.url}"\nkey_command = "echo k" # mine\nheaders.X-Team = "blue"\n'
        '[[hosts.lab.models]]\nmatch = ["other"]\nthinking.default = "never"\n'
    )
    assert learn("--save", "lab").code == 0
    entry = saved(cli)["lab"]
    assert (entry["key_command"], list(entry["headers"].values())) == ("echo k", ["blue"])
    assert ["other"] in [it["match"] for it in entry["models"]]
    assert cli.body("-m", "lab:m", "--thinking", "off")["thinking"] == {"type": "disabled"}


def test_efforts_that_are_dropped_are_accepted_but_not_effective(gate, host):
    host.answers(model("drops efforts", "counts thinking"))
    checks = {check["name"]: check for check in gate("--json").json["checks"]}
    assert (checks["effort-max"]["result"], checks["efforts-effective"]["result"]) == ("pass", "unsure")
    assert "max 50" in checks["efforts-effective"]["detail"]
    assert (checks["on"]["usage"]["reasoning_tokens"], checks["on"]["timing"]["total"] > 0) == (50, True)


def test_one_long_thought_by_chance_is_no_effect(gate, host):
    lucky = iter([model()])
    flat = model("drops efforts")
    host.answers(lambda body: (next(lucky, flat) if body.get("reasoning_effort") == "max" else flat)(body))
    assert results(gate("--json"), "unsure") == ["efforts-effective"]


def test_a_failure_names_its_request_and_its_cure(gate, host):
    host.answers(model("ignores off"))
    done = gate("-m", "glm-5.2", "--json")
    (failed,) = (check["detail"] for check in done.json["checks"] if check["name"] == "off")
    assert all(words in failed for words in ('"thinking": {"type": "disabled"}', "Cure:"))
    assert "not in the catalog" in gate("-m", "glm-99").err


def test_strict_and_the_baseline_catch_a_host_that_stops_reasoning(gate, cli, host):
    host.answers(model())
    good = gate("--json", "--strict")
    cli.write("yesterday.json", good.out)
    assert (good.code, gate("--baseline", "yesterday.json").code) == (0, 0)
    host.answers(model("never thinks"))
    worse = gate("--baseline", "yesterday.json", "--json")
    assert (gate().code, gate("--strict").code, worse.code) == (0, 1, 1)
    assert "on" in [it["name"] for it in worse.json["regressions"]]


def test_every_listed_model_in_one_matrix(gate, cli, host):
    host.models = ["glm-5.2", "glm-4.7", "glm-99"]
    host.answers(lambda body: model(*["ignores off"] * (body["model"] == "glm-4.7"))(body))
    done = gate("--all")
    rows = {line.split()[0]: line.split()[1] for line in done.out.splitlines()[:6] if line.startswith("glm-")}
    assert (done.code, rows["glm-5.2"], rows["glm-4.7"], len(rows)) == (1, "pass", "fail", 3)
    listing = cli("models", "glm", "--live", "--base-url", host.url).out
    assert all(name in listing for name in ("glm-99", "glm-5.3"))


@pytest.mark.parametrize("buffers", [False, True])
def test_a_proxy_that_buffers_the_stream(gate, host, buffers):
    def slowly():
        events = [chunk(think(f"thought {number} ")) for number in range(60)] + chat("400")
        for event in events:
            time.sleep(0.02)
            if not buffers:
                yield event
        if buffers:
            yield b"".join(events)

    host.answers(lambda body: slowly(), model())
    assert ("buffering" in results(gate("--json"), "fail")) == buffers


def test_recording_into_a_used_folder_leaves_no_mixture(gate, cli, host):
    host.answers(model())
    gate("--record", "taken")
    mine = cli.write("taken/notes.md", "Mine")
    host.answers(model("no tools", "never thinks"))
    gate("--record", "taken")
    assert (len(list(mine.parent.glob("*.toml"))), mine.read_text("utf-8")) == (len(host.requests), "Mine")


@pytest.mark.parametrize(
    "sidecar",
    ['origin = "recorded"\nnote = "Mine"', 'origin = "recorded" # Mine', 'origin = "written"'],
    ids=["a note", "a comment", "written by hand"],
)
def test_a_recording_that_was_annotated_is_never_deleted(gate, cli, host, sidecar):
    host.answers(model())
    mine = [
        cli.write("taken/01-default.sse", b"".join(chat("Four"))),
        cli.write("taken/01-default.toml", f"format = 1\n{sidecar}\n"),
    ]
    before = [path.read_bytes() for path in mine]
    done = gate("--record", "taken")
    assert (done.code, host.requests, [path.read_bytes() for path in mine]) == (2, [], before)
    assert "by hand" in done.err
