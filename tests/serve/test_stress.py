"""serve goes on under load, bad HTTP, an unread log and a key that expires, and stops without a silent cut."""

import gzip
import json
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.helpers.hosts import HANG, refusal
from tests.helpers.serving import HELLO, TOKEN
from tests.helpers.streams import chat, chunk, think
from tests.helpers.systems import limit_memory, needs_memory_limits, needs_posix, needs_signals

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COUNTER = "import pathlib; p = pathlib.Path('runs'); p.open('a').write('x'); print(f'key-{p.stat().st_size}')"


@pytest.fixture
def rotating_key(cli):
    del cli.env["DEEPSEEK_API_KEY"]
    cli.write("key.py", COUNTER)
    cli.settings(f"hosts.deepseek.key_command = '{sys.executable} key.py'")


def keys_seen(host):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in host.requests]


@pytest.mark.usefixtures("rotating_key")
def test_the_key_command_runs_again_after_a_refusal(serve, host):
    host.answers(chat("One"), refusal("Expired", 401), chat("Two"), chat("Three"), refusal("Revoked", 401))
    server = serve()
    assert [server.post().status_code for _ in range(4)] == [200, 200, 200, 401]
    assert keys_seen(host) == ["key-1", "key-1", "key-2", "key-2", "key-2", "key-3"]


@pytest.mark.usefixtures("rotating_key")
def test_chat_renews_its_key_too(ask, host):
    host.answers(refusal("Expired", 401), chat("Two"))
    assert ask("Hi").out == "Two\n"


@needs_posix("echo program")
def test_a_key_that_has_not_changed_is_not_sent_again(ask, cli, host):
    del cli.env["DEEPSEEK_API_KEY"]
    cli.settings("hosts.deepseek.key_command = 'echo same-key'")
    host.answers(refusal("Revoked", 401))
    assert (ask("Hi").code, len(host.requests)) == (3, 1)


@needs_signals
def test_a_log_that_nobody_reads_stalls_nothing(cli, host):
    process = cli.start("serve", "deepseek", "--base-url", host.url, "--port", "0")
    try:
        url = re.search(r"http://[\d.:]+", process.stdout.readline().decode())[0]
        with httpx.Client(timeout=20) as client:
            assert {client.get(f"{url}/{'x' * 80}").status_code for _ in range(600)} == {401}
        process.terminate()
        assert process.wait(30) == 0
    finally:
        process.kill()
        process.communicate()


def test_compressed_bodies_are_read_and_damaged_ones_refused(serve, host):
    host.answers(chat("Four"))
    server = serve()

    def post(content, coding):
        return server.http.post("/v1/chat/completions", content=content, headers={"content-encoding": coding})

    body = json.dumps(HELLO).encode()
    assert [post(gzip.compress(body), "gzip").status_code, post(zstd.compress(body), "zstd").status_code] == [200, 200]
    assert [post(b"not compressed", coding).status_code for coding in ("gzip", "zstd", "br")] == [400] * 3
    assert post(gzip.compress(b" " * 40_000_000), "gzip").status_code == 413


def test_a_header_that_is_too_long_is_one_line_of_the_log(serve):
    server = serve()
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nx-api-key: %s\r\n\r\n" % (TOKEN.encode() * 9000))
        assert b" 400 " in connection.recv(100)
    assert TOKEN not in server.logged("malformed")


def test_a_request_of_too_many_parts_is_refused(serve):
    body = {"messages": [{"role": "user", "content": ["a"] * 90_000}] * 3}
    assert "200,000" in serve().post(body).json()["error"]["message"]


@needs_memory_limits
def test_large_requests_take_turns_within_a_gibibyte(serve, host):
    host.answers(lambda body: body.clear() or chat("A picture"))
    server = serve()
    limit_memory(1 << 30, server.process.pid)
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 27_000_000}}
    body = json.dumps({"messages": [{"role": "user", "content": [image]}]}).encode()
    with ThreadPoolExecutor(12) as pool:
        responses = pool.map(lambda _: server.http.post("/v1/messages", content=body), range(12))
        assert [response.status_code for response in responses] == [200] * 12


@needs_signals
def test_a_stream_that_outlasts_the_server_ends_in_an_error(serve, host):
    host.answers([chunk(think("Hm")), HANG])
    server = serve()
    with server.http.stream("POST", "/v1/messages", json=HELLO | {"stream": True}) as response:
        server.process.send_signal(signal.SIGTERM)
        server.process.send_signal(signal.SIGINT)  # a second signal ends the wait
        assert "event: error" in response.read().decode()
    server.process.wait(30)
    assert "Traceback" not in server.log
