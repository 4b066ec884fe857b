"""serve as a server: who may use it, how it streams, what it reports, and how it runs a client."""

import json
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.helpers.children import wait_for
from tests.helpers.cli import KEY, ROOT
from tests.helpers.hosts import HANG, refusal
from tests.helpers.serving import HELLO, TOKEN
from tests.helpers.streams import chat, chunk, think
from tests.helpers.systems import needs_signals

STREAMED = HELLO | {"stream": True}


def stream(server, body=STREAMED):
    return server.http.stream("POST", "/v1/chat/completions", json=body)


def read_until(lines, text):
    return next(line for line in lines if text in line)


def test_only_a_local_client_with_the_token_gets_in(serve, host):
    host.answers(chat("Four"))
    server = serve()
    refused = [
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "192.0.2.1"}, 403),
        ({"origin": "https://evil.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "evil.example"}, 403),
    ]
    assert [server.post(headers=headers).status_code for headers, _ in refused] == [status for _, status in refused]
    assert host.requests == []
    assert server.post(headers={"authorization": "", "x-api-key": TOKEN}).status_code == 200
    admitted = [
        {"sec-fetch-site": "none"},
        {"sec-fetch-site": "same-origin", "origin": server.url},
        {"host": "[::1]:1"},
    ]
    assert [server.post(headers=headers).status_code for headers in admitted] == [200] * 3
    assert "access-control-allow-origin" not in server.http.options("/v1/messages", headers={"origin": "null"}).headers


def test_nothing_of_the_clients_goes_upstream_and_no_key_comes_back(serve, host):
    host.answers(refusal(f"Incorrect key {KEY}", 401))
    server = serve()
    response = server.post(HELLO | {"base_url": "http://127.0.0.1:1"}, headers={"x-private": "mine", "cookie": "a=b"})
    (request,) = host.requests
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert not any(word in str(request.headers) for word in (TOKEN, "mine", "a=b"))
    assert response.status_code == 401
    assert KEY not in response.text + server.logged("Incorrect key")


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/messages", "/v1/responses"])
def test_a_bad_body_gets_an_error_in_the_clients_format(serve, host, path):
    server = serve()
    for content in (b"{", b"[]", b"[" * 100_000, b"\xff", b'{"messages": 7, "input": 7}', b"{}"):
        response = server.http.post(path, content=content)
        assert (response.status_code, response.json().get("type")) == (400, "error" if "messages" in path else None)
        assert response.json()["error"]["message"]
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as raw:
        head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\nx-api-key: {TOKEN}\r\ncontent-length: {1 << 30}\r\n\r\n"
        raw.sendall(head.encode())
        assert raw.recv(99).startswith(b"HTTP/1.1 413")
    assert host.requests == []


def test_text_streams_as_it_comes_and_a_hang_up_closes_the_request(serve, host):
    host.answers([chunk(think("Hm")), chunk("So far"), HANG])
    with stream(serve()) as response:
        read_until(response.iter_lines(), "So far")
    assert host.client_left.wait(60)


def test_text_is_held_only_while_the_opener_may_be_in_the_prompt(serve, host):
    gate = threading.Event()
    host.answers([chunk("Hm"), gate, *chat("</think>Four")], chat(think("Hm"), "Four"), [chunk("So far"), HANG])
    server = serve("vllm:Qwen/Qwen3-8B")
    with stream(server) as response:
        lines = response.iter_lines()
        assert "Hm" not in read_until(lines, '"delta":{}')
        gate.set()
        assert "reasoning_content" in read_until(lines, "Hm")
    server.post()
    with stream(server) as response:
        read_until(response.iter_lines(), "So far")
    with stream(serve("vllm:Qwen/Qwen3-8B", "--thinking", "off")) as response:
        read_until(response.iter_lines(), "So far")


def test_a_slow_client_slows_the_host(serve, host):
    sent = []

    def flood():
        for number in range(300):
            sent.append(number)
            yield chunk(think("x" * 100_000)) + b": " + b"y" * 300_000 + b"\n\n"

    host.answers(lambda body: flood(), chat("Four"))
    server = serve()
    with stream(server) as response:
        for _ in range(200):  # plenty of chances for the first stream to run ahead
            server.post()
        assert 0 < len(sent) < 300
        assert sum(map(len, response.iter_bytes())) > 30_000_000


def test_many_streams_at_once(serve, host):
    everyone = threading.Barrier(40)

    def when_all_have_come(body):
        everyone.wait(60)
        return chat(body["messages"][0]["content"])

    host.answers(when_all_have_come)
    server = serve()
    with ThreadPoolExecutor(40) as pool:
        replies = pool.map(lambda n: server.post({"messages": [{"role": "user", "content": str(n)}]}).json(), range(40))
        assert [reply["choices"][0]["message"]["content"] for reply in replies] == list(map(str, range(40)))


@needs_signals
def test_sigterm_lets_a_stream_finish(serve, host):
    host.answers([chunk(think("Hm")), chunk("So far"), gate := threading.Event(), *chat(" and on")])
    server = serve()

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", httpx.URL(server.url).port))

    with stream(server) as response:
        lines = response.iter_lines()
        read_until(lines, "So far")
        server.process.send_signal(signal.SIGTERM)
        wait_for(refuses_connections)
        gate.set()
        assert [line for line in lines if line][-1] == "data: [DONE]"
    assert server.process.wait(60) == 0


@needs_signals
def test_one_line_a_request_and_recordings_that_can_be_explained(serve, cli, host):
    host.answers(chat("<think>Hm</think>Four", usage={"prompt_tokens": 9, "completion_tokens": 5}))
    server = serve("deepseek", "--record", "taken", "--thinking", "on")
    server.post(HELLO | {"model": "deepseek-flash"}, "/v1/messages")
    assert server.stop() == 0
    (line,) = [line for line in server.log.splitlines() if "→" in line]
    for words in ("anthropic → deepseek:deepseek-flash", "thinking on", "200 stop", "9 in, 5 out", "tags-inline"):
        assert words in line
    (recording,) = (cli.folder / "taken").iterdir()
    assert not any(secret in recording.read_text("utf-8") for secret in (KEY, TOKEN))
    assert "tags-inline" in cli("replay", recording, "--explain").out
    assert cli("lint", recording).code == 0


def test_fixtures_play_the_host_repaired_or_raw(start_server):
    seen = start_server("--replay", "minimax/inline-tags").client("anthropic").ask("Hi")
    assert seen.reasoning
    assert "think>" not in seen.reasoning + seen.answer
    raw = start_server("--replay", "minimax/inline-tags", "--raw").post(STREAMED)
    assert raw.content == (ROOT / "fixtures/minimax/inline-tags.sse").read_bytes()


CHILD = """
import json, os, sys, openai
reply = openai.OpenAI().chat.completions.create(model="any", messages=[{"role": "user", "content": "Hi"}])
print(json.dumps([reply.choices[0].message.content, dict(os.environ)]))
sys.exit(7)
"""


def test_a_child_gets_the_token_but_no_key_and_a_clean_screen(cli, host):
    host.answers(chat("Four"))
    done = cli("serve", "deepseek", "--base-url", host.url, "--", sys.executable, "-c", CHILD, env={"COPY": KEY})
    answer, env = done.json
    assert (done.code, answer) == (7, "Four")
    assert KEY not in json.dumps(env)
    assert env["ANTHROPIC_API_KEY"] == env["OPENAI_API_KEY"] not in done.err
    assert "→" not in done.err
    assert "1 request · 0 failed" in done.err
    assert "→" in next(cli.home.rglob("*.log")).read_text("utf-8")


def test_what_stops_it_from_starting(cli, host):
    for arguments, words in [
        (["deepseek", "--port", host.server_port], "Cannot listen"),
        (["kimi"], "MOONSHOT_API_KEY"),
        (["deepseek", "--", "no-such-client"], "no-such-client"),
        (["--replay", "no-such-fixture"], "no-such-fixture"),
    ]:
        done = cli("serve", *arguments)
        assert done.code == 2
        assert words in done.err
