"""A misbehaving host or machine: the right exit status, the cause named, and what had arrived kept."""

import gzip
import itertools
import signal
import socket
import ssl
import threading
import time
import zlib

import pytest
import trustme

import thinkcli
from tests.helpers.hosts import CUT, HANG, Host, Response, refusal, whole
from tests.helpers.streams import chat, chunk, event, think
from tests.helpers.systems import limit_memory, needs_linux, needs_memory_limits, needs_posix, needs_signals

BEGUN = [chunk(think("Hm")), chunk("So far")]
BODY = b"".join(chat(think("Hm"), "So far"))


def keep_alives():
    yield from BEGUN
    for _ in range(3000):
        time.sleep(0.01)
        yield b": keep-alive\n\n" + chunk({})


def slowly(pieces):
    for piece in itertools.islice(pieces, 3000):
        time.sleep(0.02)
        yield piece


def raw(head, body=BODY):
    return Response([head + body], raw=True)


KEPT = {
    "cut": ([*BEGUN, b'data: {"cho', CUT], 1, "cut"),
    "stall": ([*BEGUN, HANG], 1, "--timeout"),
    "keep-alives without end": (lambda body: keep_alives(), 1, "--timeout"),
    "held open after DONE": ([BODY, HANG], 0, ""),
    "cut after the finish reason": ([*BEGUN, chunk({}, "stop"), CUT], 0, ""),
    "JSON for a stream": (whole({"choices": [{"message": {"content": "So far"}, "finish_reason": "stop"}]}), 0, ""),
    "a stream called JSON": (Response([BODY], headers={"content-type": "application/json"}), 0, ""),
    "gzip": (Response([gzip.compress(BODY)], headers={"content-encoding": "gzip"}), 0, ""),
    "invalid UTF-8": ([chunk(think("@")).replace(b"@", b"\xff"), BODY], 0, "not UTF-8"),
    "wrong types": ([event({"choices": [7]}), chunk({"tool_calls": 1}, usage="x"), BODY], 1, "bad-event"),
    "no framing": (raw(b"HTTP/1.0 200 OK\r\n\r\n"), 0, ""),
    "a length": (raw(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % len(BODY)), 0, ""),
    "early hints": (
        raw(b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n%x;a=b\r\n" % len(BODY)),
        0,
        "",
    ),
    "a space after a chunk's size": (
        raw(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n%x \r\n" % len(BODY), BODY + b"\r\n0\r\n\r\n"),
        0,
        "",
    ),
    "broken chunks": (
        raw(
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n", b"%x\r\n%s\r\nzz\r\n" % (len(BEGUN[1]), BEGUN[1])
        ),
        1,
        "cut",
    ),
}


@pytest.mark.parametrize(("response", "code", "words"), KEPT.values(), ids=KEPT)
def test_what_arrived_is_kept(ask, cli, host, response, code, words):
    host.answers(response)
    done = ask("hi", "--timeout", "1")
    assert (done.code, done.out, len(host.requests)) == (code, "So far\n", 1)
    assert words in done.err
    assert "So far" in cli("sessions", "show").out


NOTHING = {
    "a stall before the headers": (Response([HANG], raw=True), 3, "--timeout"),
    "a stall after the headers": ([HANG], 1, "--timeout"),
    "a proxy's page": (
        Response([b"<html><title>Bad Gateway</title>"], 502),
        1,
        "HTTP 502 with an HTML page (Bad Gateway)",
    ),
    "a portal's page": ([b"<!DOCTYPE html>\n<h1>Sign in</h1>"], 1, "an HTML page (Sign in)"),
    "an empty body": ([], 1, "empty"),
    "false gzip": (Response([BODY], headers={"content-encoding": "gzip"}), 1, "compression"),
    "gzip twice": (
        Response([gzip.compress(gzip.compress(BODY))], headers={"content-encoding": "gzip, gzip"}),
        1,
        "limit",
    ),
    "not HTTP": (Response([b"SSH-2.0\r\n\r\n"], raw=True), 3, "Cannot reach"),
    "endless 102": (Response(slowly(itertools.repeat(b"HTTP/1.1 102 Processing\r\n\r\n")), raw=True), 3, "--timeout"),
    "dripped headers": (
        Response(slowly(itertools.chain([b"HTTP/1.1 200 OK\r\nx: "], itertools.repeat(b"y"))), raw=True),
        3,
        "--timeout",
    ),
    "deep JSON": ([b"data: " + b"[" * 100_000 + b"\n\n"], 1, "nested"),
}


@pytest.mark.parametrize(("response", "code", "words"), NOTHING.values(), ids=NOTHING)
def test_no_reply_at_all(ask, host, response, code, words):
    host.answers(response)
    done = ask("hi", "--timeout", "1", "--retries", "0")
    assert (done.code, done.out) == (code, "")
    assert words in done.err


def test_a_connection_cut_at_any_byte(host):
    framed = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [chunk("想a"), chunk("b", "stop")])
    response = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + framed
    for size in range(len(response)):
        host.answers(Response([response[:size]], raw=True))
        reply = list(thinkcli.send(thinkcli.translate("hi", "m", base_url=host.url), retries=0))[-1].reply
        whole_events = response[:size].count(b"}]}")
        assert (reply.answer, reply.ok) == (["", "想a", "想ab"][whole_events], whole_events == 2), size


def test_an_absurd_retry_after_is_not_waited_for(ask, host):
    host.answers(refusal("busy", 429, retry_after="999999"))
    done = ask("hi")
    assert (done.code, len(host.requests)) == (1, 1)
    assert "999,999 s" in done.err


def test_nothing_listening(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        done = cli("chat", "hi", "-p", "llamacpp", "--base-url", url, "--retries", "1", "--json")
    assert (done.code, done.json["finish"], done.codes) == (3, "error", ["retrying"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@needs_signals
def test_a_signal_keeps_and_marks_the_reply(cli, host, number):
    host.answers([*BEGUN, HANG])
    process = cli.start("chat", *host.flags, "hi")
    assert process.stdout.read(6) == b"So far"
    process.send_signal(number)
    assert cli.finish(process).code == 130
    assert cli("sessions", "show").out.endswith("So far\n\n*(incomplete: cancelled)*\n")


@needs_posix("EPIPE for a closed pipe")
def test_a_closed_pipe_ends_the_turn(cli, host):
    host.answers([*BEGUN, gate := threading.Event(), chunk(" more"), HANG])
    process = cli.start("chat", *host.flags, "hi")
    process.stdout.read(6)
    process.stdout.close()
    gate.set()
    assert process.stderr.read().decode().endswith("error: Cannot write the output: Broken pipe.\n")
    assert process.wait() == 1
    assert "So far" in cli("sessions", "show").out


@needs_linux("/dev/full")
def test_a_full_disk(ask, cli, host):
    host.answers([BODY])
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = ask("hi", stdout=full)
    assert done.code == 1
    assert "No space left" in done.err
    assert "So far" in cli("sessions", "show").out
    (cli.folder / "full.sse").symlink_to("/dev/full")
    done = ask("hi", "--record", "full.sse")
    assert (done.code, done.out) == (0, "So far\n")
    assert "was not recorded" in done.err


@pytest.mark.parametrize("damaged", ["home", "home/sessions.db"])
def test_a_store_that_cannot_be_written_costs_no_answer(ask, cli, host, damaged):
    host.answers([BODY])
    path = cli.write(damaged, "not a folder, and not a database" * 40)
    done = ask("hi")
    assert (done.code, done.out) == (0, "So far\n")
    assert "not stored" in done.err
    assert path.read_text("utf-8").startswith("not a folder")
    assert ask("hi", "--continue").code == 2


def test_a_private_ca(cli):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    trusted = {"SSL_CERT_FILE": str(cli.write("ca.pem", authority.cert_pem.bytes()))}
    with Host(tls=context) as secure:
        secure.answers([BODY])
        refused = cli("chat", *secure.flags, "hi")
        assert (refused.code, secure.requests) == (3, [])
        assert "CERTIFICATE_VERIFY_FAILED" in refused.err
        assert cli("chat", *secure.flags, "hi", env=trusted).out == "So far\n"


def capped():
    limit_memory(1 << 30)


MIB = 1 << 20


def endless(piece, first=b""):
    return itertools.chain(BEGUN, [first], itertools.repeat(piece, 2000 * MIB // len(piece)))


def encrypted_items():
    yield event({"type": "response.output_text.delta", "output_index": 0, "delta": "So far"})
    for index in range(1, 20_000):
        item = {"type": "reasoning", "id": f"rs_{index}", "summary": [], "encrypted_content": "A" * 100_000}
        yield event({"type": "response.output_item.done", "output_index": index, "item": item})


def compressed(filler):
    packer = zlib.compressobj(1, wbits=31)
    body = b"".join(map(packer.compress, [*BEGUN, *[filler * MIB] * 200])) + packer.flush()
    return Response([body], headers={"content-encoding": "gzip"})


FLOODS = {
    "one event": (lambda: endless(b"x" * MIB), "one event is larger"),
    "text": (lambda: endless(chunk("x" * MIB)), "reply is larger"),
    "encrypted items": (encrypted_items, "reply is larger"),
    "a brace and short lines": (lambda: endless(b"a\n" * MIB, b"{\n"), "lines"),
    "empty objects": (lambda: [*BEGUN, b"data: [" + b"{}," * (7 * MIB) + b"{}]\n\n"], "objects"),
    "one emoji": (lambda: [*BEGUN, chunk("😀" + "x" * (63 * MIB))], "one event is larger"),
    "a gzip bomb": (lambda: compressed(b"x"), "one event is larger"),
    "deflated newlines": (lambda: compressed(b"\n"), "lines"),
}


@needs_memory_limits
@pytest.mark.parametrize(("response", "words"), FLOODS.values(), ids=FLOODS)
def test_a_flood_is_refused_under_a_memory_cap(ask, host, response, words):
    host.answers(lambda body: response())
    done = ask("hi", "--no-save", preexec_fn=capped)
    assert (done.code, done.out[:6]) == (1, "So far")
    assert "Stopped reading" in done.err
    assert words in done.err


@needs_memory_limits
def test_the_largest_reply_with_an_emoji_fits_under_a_memory_cap(ask, host):
    host.answers(chat("😀" + "x" * (23 * MIB)))
    done = ask("hi", "--json", preexec_fn=capped)
    assert (done.code, len(done.json["answer"]), done.err) == (0, 23 * MIB + 1, "")


@needs_memory_limits
def test_an_endless_file_is_refused_under_a_memory_cap(ask, cli):
    assert "larger than 64 MiB" in ask("hi", "--file", "/dev/zero", preexec_fn=capped).err
    assert "larger than 24 MiB" in cli("replay", "/dev/zero", preexec_fn=capped).err


def test_a_20_mb_event_and_a_million_deltas_work(ask, host):
    host.answers(chat("x" * 20_000_000), lambda body: [chunk("a") * 1000] * 1000 + chat())
    assert [len(ask("hi", "--no-save").out) for _ in range(2)] == [20_000_001, 1_000_001]
