"""`serve --raw` changes nothing and reports, and `serve --strict` refuses a request that lint faults."""

import gzip
import json
import sys
import threading

import httpx
import pytest

from tests.helpers import streams
from tests.helpers.cli import KEY, ROOT
from tests.helpers.hosts import CUT, HANG, PATIENCE, Response, refusal
from tests.helpers.sdk_clients import ERRORS
from tests.helpers.serving import HELLO, TOKEN
from tests.helpers.streams import chat

CHAT = "/v1/chat/completions"
ASKED = HELLO | {"model": "deepseek-flash"}
STREAMED = ASKED | {"stream": True}
LOOP = ("--replay", "deepseek/flash-tool", "--replay", "deepseek/flash-tool-followup")
CALL = {"id": "a", "type": "function", "function": {"name": "add", "arguments": "{}"}}
DROPPED = STREAMED | {
    "tools": [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}],
    "messages": [
        *HELLO["messages"],
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "a", "content": "5"},
    ],
}
CHILD = f"""
import os, sys
sys.path.insert(0, {str(ROOT)!r})
from tests.helpers.sdk_clients import CLIENTS, ERRORS
wire, habit, status = sys.argv[1:]
url, token = os.environ["ANTHROPIC_BASE_URL"], os.environ["ANTHROPIC_API_KEY"]
try:
    print(CLIENTS[wire](url, token, stream=False, drops_reasoning=habit == "drops").loop("Hi")[-1].finish)
except ERRORS as error:
    print(error.status_code, error.body)
sys.exit(int(status))
"""


@pytest.fixture
def raw(start_server, host):
    return lambda *arguments: start_server("deepseek", "--base-url", host.url, "--raw", *arguments)


@pytest.mark.parametrize(
    ("wire", "habit", "own_status", "status", "words"),
    [
        ("openai-chat", "keeps", 0, 0, "stop"),
        ("openai-chat", "drops", 0, 1, "messages[1].reasoning_content (reasoning-missing)"),
        ("anthropic", "drops", 7, 7, "invalid_request_error"),
    ],
)
def test_strict_fails_a_child_that_drops_its_reasoning(cli, wire, habit, own_status, status, words):
    fixtures = LOOP if wire == "openai-chat" else ("--replay", "deepseek/messages-tool")
    done = cli("serve", *fixtures, "--raw", "--strict", "--", sys.executable, "-c", CHILD, wire, habit, own_status)
    assert words in done.out
    assert done.code == status
    assert ("1 at fault" in done.err) == ("(reasoning-missing)" in done.err) == (habit == "drops")


@pytest.mark.parametrize("mode", [["--raw"], []])
def test_a_refusal_uses_up_no_fixture_and_fails_a_server_with_no_child(start_server, mode):
    server = start_server(*LOOP, "--strict", *mode)
    assert server.post(DROPPED).status_code == 400
    assert "get_weather" in server.post(STREAMED).text
    assert server.stop() == 1


@pytest.mark.parametrize("wire", ["openai-chat", "anthropic", "openai-responses"])
def test_strict_without_raw_passes_a_client_that_keeps_its_reasoning(start_server, wire):
    server = start_server(*LOOP, "--strict")
    assert server.client(wire).loop("Hi")[-1].answer
    assert server.stop() == 0


def test_without_strict_the_findings_are_only_logged(start_server):
    server = start_server(*LOOP, "--raw")
    assert server.post(path="/v1/messages").status_code == 400
    assert "get_weather" in server.post(DROPPED).text
    assert server.stop() == 0
    assert "request: messages[1].reasoning_content (reasoning-missing)" in server.log


@pytest.mark.parametrize(
    ("wire", "fixture"),
    [
        ("openai-chat", "deepseek/flash-tool"),
        ("anthropic", "deepseek/messages-tool"),
        ("openai-responses", "deepseek/responses-tool"),
    ],
)
def test_a_fixture_comes_in_the_shape_that_was_asked_for(cli, start_server, wire, fixture):
    def ask(server, stream):
        seen = server.client(wire, stream=stream).ask("Hi")
        return seen.reasoning, seen.answer, seen.calls, seen.finish, seen.output_tokens

    server = start_server("--replay", fixture, "--raw", "--record", "taken")
    whole = ask(server, stream=False)
    assert whole == ask(server, stream=True)
    assert whole[0]
    server.stop()
    assert whole == ask(start_server("--replay", cli.folder / "taken/0001.har", "--raw"), stream=True)


def test_a_whole_body_keeps_the_faults_of_its_stream(start_server):
    server = start_server("--replay", "minimax/inline-tags", "--replay", "minimax/base-resp-in-stream", "--raw")
    assert server.post().json()["choices"][0]["message"]["content"].startswith("<think>")
    failed = server.post()
    assert failed.status_code == 200
    assert failed.json()["base_resp"]["status_code"]


def test_both_directions_pass_unchanged_and_are_reported_and_recorded(cli, host, raw):
    go_on = threading.Event()
    first, *rest = chat("<think>Hm", "</think>Four")
    host.answers(Response([first, go_on, *rest], headers={"x-trace": "7", "set-cookie": "a=b"}))
    server = raw("--record", "taken")
    sent = json.dumps(DROPPED, indent=3).encode()
    with server.http.stream("POST", CHAT, content=sent, headers={"x-api-key": TOKEN}) as response:
        chunks = response.iter_raw()
        assert next(chunks) == first
        go_on.set()
        assert b"".join(chunks) == b"".join(rest)
    assert (response.headers["x-trace"], response.headers.get("set-cookie")) == ("7", None)
    (request,) = host.requests
    assert (request.body, int(request.headers["content-length"])) == (DROPPED, len(sent))
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert TOKEN not in str(request.headers)
    assert server.stop() == 0
    assert "reasoning-missing ×1 · tags-inline ×1" in server.log
    assert "messages[1].reasoning_content" in cli("lint", "taken").out
    assert "tags-inline" in cli("replay", "taken", "--explain").out


def test_the_clients_wire_is_used_or_named_in_an_error(host, raw, start_server):
    host.answers(streams.anthropic(streams.text_block("Four")))
    response = raw().post(STREAMED, "/v1/messages", headers={"anthropic-beta": "new"})
    assert response.content == b"".join(host.script[0])
    (request,) = host.requests
    assert (request.path, request.headers["anthropic-beta"]) == ("/v1/messages", "new")
    with pytest.raises(ERRORS, match="does not serve the openai-responses wire"):
        start_server("anthropic", "--base-url", host.url, "--raw").client("openai-responses").ask("Hi")


def test_a_refusal_goes_on_once_with_its_headers_and_without_the_key(cli, host, raw):
    text = json.dumps({"error": {"message": f"Slow down, {KEY}."}}).encode()
    middle = text.index(KEY.encode()) + 5
    host.answers(Response([text[:middle], text[middle:]], 429, {"retry-after": "3", "x-key": KEY}))
    server = raw("--record", "taken")
    response = server.post(STREAMED)
    assert (response.status_code, response.headers["retry-after"], len(host.requests)) == (429, "3", 1)
    assert response.content == text.replace(KEY.encode(), b"***")
    host.answers(Response([gzip.compress(b"".join(chat(KEY)))], headers={"content-encoding": "gzip"}))
    assert server.post(STREAMED).content == b"".join(chat("***"))
    server.stop()
    recordings = [path.read_text("utf-8") for path in (cli.folder / "taken").iterdir()]
    assert KEY not in str([response.headers.raw, server.log, recordings])


def test_a_malformed_request_reaches_the_provider_and_a_stranger_does_not(host, raw):
    host.answers(refusal("No."))
    server = raw()
    assert server.post(headers={"authorization": "Bearer wrong"}).status_code == 401
    assert server.post(headers={"origin": "http://page.example"}).status_code == 403
    assert server.post({"messages": 3, "n": 2}).json()["error"]["message"] == "No."
    assert host.bodies == [{"messages": 3, "n": 2}]


def test_a_dropped_stream_is_dropped_for_the_client(host, raw):
    host.answers([*chat("Fo", finish=None), b"data: cu", CUT], Response([], raw=True))
    server = raw()
    with server.http.stream("POST", CHAT, json=STREAMED) as response:
        received = bytearray()
        with pytest.raises(httpx.RemoteProtocolError):
            list(map(received.extend, response.iter_raw()))
    assert received.endswith(b"data: cu")
    assert server.post(STREAMED).status_code == 502
    server.stop()
    assert "2 requests · 2 failed" in server.log


def test_a_client_that_leaves_ends_the_providers_stream(host, raw):
    host.answers([*chat("Fo", finish=None), HANG])
    server = raw()
    with server.http.stream("POST", CHAT, json=STREAMED) as response:
        next(response.iter_raw())
    assert host.client_left.wait(PATIENCE)
    assert "200 cancelled" in server.logged("→")


@pytest.mark.parametrize("option", [("--thinking", "off"), ("--fallback", "glm"), ("--retries", "2")])
def test_an_option_that_changes_traffic_contradicts_raw(cli, host, option):
    done = cli("serve", "deepseek", "--base-url", host.url, "--raw", *option, "--", sys.executable, "-c", "")
    assert done.code == 2
    assert f"takes no {option[0]}" in done.err
