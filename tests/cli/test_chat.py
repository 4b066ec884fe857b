"""One turn, piped."""

import json
import threading

import pytest

from tests.helpers.cli import KEY, ROOT
from tests.helpers.hosts import Host, Response, refusal, whole
from tests.helpers.streams import chat, chunk, think

NOW = {"retry_after": "0"}


def test_stdout_is_the_answer_and_nothing_else(ask, host):
    host.answers(chat(think("Hm."), "\n\nFour", " \x1b[1m"))
    done = ask("2+2?")
    assert (done.code, done.out, done.err) == (0, "Four \x1b[1m\n", "Hm.\n")
    assert ask("2+2?", "--reasoning", "hidden").err == ""
    assert (host.requests[0].path, host.requests[0].headers["authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )


def test_json_is_one_object(ask, host):
    host.answers(chat(think("Four"), usage={"prompt_tokens": 9, "completion_tokens": 2}))
    done = ask("2+2?", "--json", "--effort", "medium")
    assert (done.code, done.json["answer"], done.codes) == (0, "Four", ["effort-changed", "answer-promoted"])
    unknown = dict.fromkeys(("reasoning_tokens", "cached_tokens", "cache_write_tokens", "cost"))
    assert done.json["usage"] == {"input_tokens": 9, "output_tokens": 2, "estimated_cost": {"USD": 5.1e-6}} | unknown


def test_strict_fails_a_repair_and_sends_no_changed_request(ask, host):
    host.answers(chat(think("Hm."), "Four"))
    assert ask("hi", "--strict", "--effort", "medium").code == 2
    assert not host.requests
    assert ask("hi", "--strict").code == 0
    done = ask("hi", "--strict", "--thinking", "off", "--json")
    assert (done.code, done.codes) == (1, ["reasoning-after-off"])


def test_stop_sequences_forbid_promotion(ask, host):
    host.answers(chat(think("Half a thought")))
    assert ask("hi", "--extra", '{"stop": ["x"]}').out == ""


def test_a_pipe_streams_on_a_hosts_own_address(cli, host):
    host.answers([chunk("First"), gate := threading.Event(), *chat(" last")])
    cli.settings(f'hosts.deepseek.base_url = "{host.url}"')
    process = cli.start("chat", "-p", "deepseek", "hi")
    assert process.stdout.read(5) == b"First"
    gate.set()
    assert cli.finish(process).out == " last\n"


def test_a_pipe_waits_where_the_start_may_be_reasoning(ask, host):
    host.answers(chat("Let me see", "</think>", "Four"))
    assert ask("hi").out == "Four\n"


def test_a_missing_key_is_named_and_nothing_is_sent(ask, host):
    done = ask("hi", env={"DEEPSEEK_API_KEY": " "})
    assert (done.code, host.requests) == (2, [])
    assert "DEEPSEEK_API_KEY" in done.err


def test_a_key_with_a_stray_character_is_not_echoed(ask):
    done = ask("hi", env={"DEEPSEEK_API_KEY": "sk-secret\nvalue"})
    assert done.code == 2
    assert "sk-secret" not in done.err


def test_no_providers_key_goes_to_a_bare_url(cli, host):
    host.answers(chat("Hi"))
    cli.settings('provider = "deepseek"')
    cli.write("request.json", {"model": "deepseek:m", "messages": [{"role": "user", "content": "hi"}]})
    cli("chat", "--base-url", host.url, "--model", "m", "hi")
    cli("chat", "--base-url", host.url, "--request", "request.json")
    cli("chat", "--base-url", host.url, "--model", "m", "--key-env", "OPENAI_API_KEY", "hi")
    assert [request.headers["authorization"] for request in host.requests] == [None, None, f"Bearer {KEY}"]


def test_an_echoed_key_reaches_no_output_and_no_file(ask, cli, host):
    body = json.dumps({"error": {"message": f"Bad key {KEY}."}}).encode()
    host.answers(Response([body[:40], body[40:]], 401))
    done = ask("hi", "--json", "--record", "out/reply.json")
    assert (done.code, done.json["error"]) == (3, "Bad key ***.")
    written = [path.read_bytes() for path in cli.folder.rglob("*") if path.is_file()]
    assert len(written) == 3
    assert not any(KEY.encode() in data for data in [*written, done.err.encode()])


def test_a_key_that_json_escaped_is_masked_too(ask, host):
    host.answers(Response([b'{"error": "Bad key abcd\\/efgh1234"}'], 401))
    assert ask("hi", "--json", env={"DEEPSEEK_API_KEY": "abcd/efgh1234"}).json["error"] == "Bad key ***"


def test_a_redirect_is_followed_on_the_same_host_only(ask, host):
    with Host() as other:
        host.answers(whole({}, 307, location="/moved"), chat("Hi"), whole({}, 307, location=other.url))
        assert ask("hi").out == "Hi\n"
        done = ask("hi")
        assert (done.code, other.requests) == (3, [])
        assert "redirects" in done.err


@pytest.mark.parametrize(
    ("provider", "failure"),
    [
        ("deepseek", refusal("slow", 408, **NOW)),
        ("deepseek", refusal("busy", 429, retry_after="Thu, 01 Jan 2015 00:00:00 GMT")),
        ("deepseek", Response([b"<html>"], 503, {"retry-after-ms": "1"})),
        ("deepseek", Response([], raw=True)),
        ("glm", refusal("rate", 429, "1302", **NOW)),
        ("minimax", whole({"base_resp": {"status_code": 1002, "status_msg": "rate"}}, **NOW)),
    ],
)
def test_a_passing_failure_is_retried(ask, host, provider, failure):
    host.answers(failure, chat("Hi"))
    done = ask("hi", "--json", "-p", provider)
    assert (done.code, done.json["answer"], done.codes) == (0, "Hi", ["retrying"])


def test_retries_are_bounded_and_honour_retry_after(ask, host):
    host.answers(refusal("busy", 429, retry_after="0.1"))
    done = ask("hi")
    assert (done.code, len(host.requests)) == (1, 4)
    assert "Retry 3 in 0.1 s" in done.err


@pytest.mark.parametrize(
    ("provider", "failure", "code"),
    [
        ("deepseek", refusal("Insufficient Balance", 402), 1),
        ("deepseek", refusal("bad", 400), 1),
        ("openai", refusal("no", 429, "insufficient_quota"), 1),
        ("glm", refusal("no", 429, "1113"), 1),
        ("glm", refusal("no", 429, "1310"), 1),
        ("minimax", whole({"base_resp": {"status_code": 1008, "status_msg": "no"}}), 1),
        ("minimax", whole({"base_resp": {"status_code": 2049, "status_msg": "no"}}), 3),
        ("gemini", whole({"error": {"message": "no", "details": [{"reason": "API_KEY_INVALID"}]}}, 400), 3),
        ("deepseek", [chunk(think("Hm")), chunk({}, error={"message": "busy", "code": 503})], 1),
    ],
)
def test_what_is_never_retried(ask, host, provider, failure, code):
    host.answers(failure, chat("Hi"))
    done = ask("hi", "--json", "-p", provider)
    assert (done.code, done.json["finish"], len(host.requests)) == (code, "error", 1)


def test_a_recording_is_the_raw_body_and_replays(ask, cli, host):
    body = (ROOT / "fixtures/deepseek/flash-on.sse").read_bytes()
    host.answers(refusal("busy", 503, **NOW), [body])
    ask("hi", "--effort", "max", "--record", "mine/reply.sse")
    assert (cli.folder / "mine/reply.sse").read_bytes() == body
    checks = cli("replay", "mine/reply.sse", "--json").json["checks"]
    assert [(c["name"], c["result"], c["origin"]) for c in checks] == [
        ("effort", "pass", "recorded"),
        ("split", "pass", "recorded"),
    ]


def test_a_recording_never_replaces_someone_elses_toml(ask, cli, host):
    cli.write("pyproject.toml", "[project]")
    assert ask("hi", "--record", "pyproject.sse").code == 2
    assert ((cli.folder / "pyproject.toml").read_text("utf-8"), host.requests) == ("[project]", [])


@pytest.mark.parametrize(
    ("blocks", "wanted"),
    [
        ([("python", "print(1)"), ("bash", "python count.py < a-long-name.txt")], "print(1)"),
        (
            [("sh", "pip install rich"), ("py", "import rich"), ("python", "rich.print(1)")],
            "import rich\n\nrich.print(1)",
        ),
        ([("bash", "jq . a.json"), ("json", '{"a": [1, 2, 3, 4]}'), ("text", "a long output " * 9)], "jq . a.json"),
        ([("", "print(1)"), ("", "python a.py")], "print(1)"),
        ([("bash", "mkdir app && cd app"), ("yaml", "services: {}"), ("python", "import yaml")], "services: {}"),
        ([("bash", "pip install httpie\nhttp a"), ("json", "{}")], "pip install httpie\nhttp a"),
        ([("json", "{}"), ("python", "import json")], "import json"),
        ([("bash", "#!/bin/sh\nls"), ("bash", "chmod +x it.sh && ./it.sh")], "#!/bin/sh\nls"),
    ],
)
def test_code_prints_one_language(ask, host, blocks, wanted):
    host.answers(chat("\nAnd:\n".join(f"```{language}\n{code}\n```" for language, code in blocks)))
    done = ask("--code", "Write it")
    assert (done.out, "left out" in done.err) == (f"{wanted}\n", True)


def test_help_lists_the_options_in_groups(cli):
    done = cli("chat", "--help")
    assert done.code == 0
    assert done.out.index("--model") < done.out.index("Other options:") < done.out.index("--help")
