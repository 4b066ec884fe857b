"""The library as a guest in someone's program."""

import asyncio
import subprocess
import sys

import anthropic
import httpx
import openai
import pytest

import thinkcli
from tests.helpers import streams
from tests.helpers.hosts import HANG, Response, refusal, whole
from tests.helpers.streams import chat, chunk, think

MODEL = "deepseek:deepseek-flash"
REPLY = chat(think("Hm"), "Four")


async def collected(events):
    return [event async for event in events]


def without_times(events):
    dicts = [event.to_dict() for event in events]
    return [it for it in dicts if it.get("code") != "retrying"], events[-1].reply.to_dict()["answer"]


@pytest.mark.parametrize(
    "script", [[REPLY], [refusal("busy", 503, retry_after="0"), REPLY], [refusal("no")], [REPLY[:1]]]
)
def test_sync_and_async_give_the_same_events(host, script):
    host.answers(*script)
    expected = without_times(list(thinkcli.chat("hi", MODEL, base_url=host.url, key="k")))
    host.answers(*script)
    assert without_times(asyncio.run(collected(thinkcli.achat("hi", MODEL, base_url=host.url, key="k")))) == expected
    assert len(host.requests) == len(script)


def test_the_callers_client_is_used_and_left_open():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=b"".join(REPLY)))
    with httpx.Client(transport=transport) as client:
        assert list(thinkcli.chat("hi", MODEL, key="k", client=client))[-1].reply.answer == "Four"
        assert not client.is_closed
    events = thinkcli.achat("hi", MODEL, key="k", client=httpx.AsyncClient(transport=transport))
    assert asyncio.run(collected(events))[-1].reply.answer == "Four"


def test_connections_are_used_again(host):
    host.keeps_alive = True
    host.answers(REPLY)
    sent = thinkcli.translate("hi", MODEL, base_url=host.url)

    async def twice():
        for _ in range(2):
            await collected(thinkcli.asend(sent, key="k"))

    for _ in range(2):
        list(thinkcli.send(sent, key="k"))
    asyncio.run(twice())
    first, second, third, fourth = (request.client_address for request in host.requests)
    assert (first, third) == (second, fourth)


def test_leaving_an_async_stream_closes_its_connection(host):
    host.answers([chunk(think("Hm")), HANG])

    async def leave_early():
        events = thinkcli.achat("hi", MODEL, base_url=host.url, key="k")
        async for event in events:
            if isinstance(event, thinkcli.ReasoningDelta):
                break
        await events.aclose()
        return await asyncio.to_thread(host.client_left.wait, 60)

    assert asyncio.run(leave_early())


def test_waits_between_retries_grow(host, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    host.answers(refusal("busy", 503))
    list(thinkcli.send(thinkcli.translate("hi", MODEL, base_url=host.url), key="k", retries=4))
    waits = [wait for wait in waits if wait]
    assert len(waits) == 4
    assert waits[0] > 0.1
    assert waits[3] > 3 * waits[0]


def test_the_sdks_objects_can_be_split_and_sent_back(host):
    message = {"role": "assistant", "content": "<think>Hm</think>Four"}
    host.answers(whole({"choices": [{"message": message, "finish_reason": "stop"}]}), REPLY)
    create = openai.OpenAI(base_url=host.url, api_key="k").chat.completions.create
    response = create(model="m", messages=[])
    replies = [thinkcli.split(response), thinkcli.split(list(create(model="m", messages=[], stream=True)))]

    host.answers(streams.anthropic(streams.thinking_block("Hm", "sig"), streams.text_block("Four")))
    client = anthropic.Anthropic(base_url=host.origin, api_key="k")
    replies.append(thinkcli.split(list(client.messages.create(model="m", max_tokens=9, messages=[], stream=True))))
    assert [(reply.reasoning, reply.answer, reply.finish) for reply in replies] == [("Hm", "Four", "stop")] * 3

    history = [{"role": "user", "content": "2+2?"}, response.choices[0].message, {"role": "user", "content": "Sure?"}]
    assert thinkcli.translate({"messages": history}, MODEL).body["messages"][1]["content"] == "Four"


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: thinkcli.split(7),
        lambda: thinkcli.Splitter().feed(None),
        lambda: thinkcli.translate(7, MODEL),
        lambda: thinkcli.send("hi"),
        lambda: thinkcli.chat("hi", MODEL, key="k", client=httpx.AsyncClient()),
    ],
)
def test_a_wrong_type_raises(wrong):
    with pytest.raises(TypeError):
        wrong()


def test_reading_the_reply_early_does_not_lose_the_rest_in_silence():
    splitter = thinkcli.Splitter()
    splitter.feed(REPLY[0])
    assert splitter.reply.finish == "truncated"
    with pytest.raises(thinkcli.UsageError, match="closed"):
        splitter.feed(REPLY[1])


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: thinkcli.translate("hi"),
        lambda: thinkcli.translate("hi", "vllm:"),
        lambda: thinkcli.translate("hi", "azure:gpt-5"),
        lambda: thinkcli.translate("hi", MODEL, thinking="off", effort="high"),
        lambda: thinkcli.translate("hi", "gemini:gemini-flash-latest", wire="anthropic"),
        lambda: thinkcli.chat("hi", "baidu:ernie", client=httpx.Client(transport=httpx.MockTransport(None))),
    ],
)
def test_errors_name_no_option(wrong):
    with pytest.raises(thinkcli.UsageError) as raised:
        wrong()
    assert " --" not in str(raised.value)


def test_a_bug_of_ours_is_not_blamed_on_the_provider(monkeypatch):
    monkeypatch.setattr("thinkcli.core.reply.channels.Channels.answer", lambda *_: {}["bug"])
    with pytest.raises(KeyError):
        thinkcli.split(REPLY)


GUEST = """
import sys, thinkcli
thinkcli.split(b"{}"), thinkcli.translate("hi", "deepseek:deepseek-flash")
assert "httpx" not in sys.modules
import httpx
assert callable(httpx.main) and "httpx._main" in sys.modules
"""


def test_the_core_loads_no_httpx_and_changes_nothing_in_it():
    subprocess.run([sys.executable, "-c", GUEST], check=True)


HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
FIRST, REST = REPLY[0] + REPLY[1], b"".join(REPLY[2:])
FRAMINGS = {
    "upper case and leading zeros": b"00%X\r\n%s\r\n%X\r\n%s\r\n0\r\n\r\n",
    "a space after the size": b"%x \r\n%s\r\n%x\t\r\n%s\r\n0 \r\n\r\n",
    "extensions": b'%x;a=b\r\n%s\r\n%x;c="d e"\r\n%s\r\n0;z\r\n\r\n',
    "trailers": b"%x\r\n%s\r\n%x\r\n%s\r\n0\r\nx-sum: 1\r\n\r\n",
    "no last chunk": b"%x\r\n%s\r\n%x\r\n%s\r\n",
    "a size that is no number": b"%x\r\n%s\r\nz%x\r\n%s\r\n0\r\n\r\n",
    "a negative size": b"%x\r\n%s\r\n-%x\r\n%s\r\n0\r\n\r\n",
}


@pytest.mark.parametrize("framing", FRAMINGS.values(), ids=FRAMINGS)
def test_the_command_lines_reader_agrees_with_plain_httpx(ask, host, framing):
    wire = HEAD + framing % (len(FIRST), FIRST, len(REST), REST)
    for pieces in ([wire], [wire[at : at + 1] for at in range(len(wire))]):
        host.answers(Response(pieces, raw=True))
        with httpx.Client() as plain:
            expected = list(thinkcli.chat("hi", MODEL, base_url=host.url, key="k", client=plain))[-1].reply
        fast = ask("hi", "--json").json
        assert (fast["reasoning"], fast["answer"], fast["finish"]) == ("Hm", expected.answer, expected.finish)


BREAKS_OFF = """
import asyncio, sys, thinkcli

async def main():
    async for event in thinkcli.achat("Hi", "deepseek:deepseek-flash", base_url=sys.argv[1], key="k"):
        if isinstance(event, thinkcli.ReasoningDelta):
            break

asyncio.run(main())
"""


def test_breaking_out_of_achat_is_quiet(host):
    host.answers([chunk(think("Hm")), HANG])
    done = subprocess.run([sys.executable, "-c", BREAKS_OFF, host.url], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("text", ["<think>Hm</think>Four", "Hm\n</think>\n\nFour", "<THINKING>Hm</THINKING>Four"])
def test_bare_text_is_split(text):
    reply = thinkcli.split_text(text)
    assert (reply.reasoning, reply.answer, reply.finish, reply.wire) == ("Hm", "Four", "stop", None)


def test_bare_text_is_never_taken_for_a_response_and_a_cut_thought_is_no_answer():
    assert thinkcli.split_text('{"error": "none"}').answer == '{"error": "none"}'
    cut = thinkcli.split_text("<think>Hm", finish="length")
    assert (cut.reasoning, cut.answer, cut.ok) == ("Hm", "", False)


def test_lint_lists_findings():
    question = {"role": "user", "content": "Hi"}
    assert thinkcli.lint({"model": "deepseek-flash", "messages": [question]}, MODEL) == []
    (finding,) = thinkcli.lint({"messages": [question], "thinking": {"type": "disabled"}}, "glm:glm-5.3")
    assert (finding.code, finding.path.split(".")[0]) == ("off-unsupported", "thinking")
    (finding,) = thinkcli.lint({"contents": [{"parts": [{"text": "Hi"}]}]}, MODEL)
    assert "does not serve" in finding.message


def last_reply(host, asynchronous=False, **arguments):
    arguments |= {"base_url": host.url, "key": "sk-0123456789abcdef"}
    if asynchronous:
        return asyncio.run(collected(thinkcli.achat("hi", MODEL, **arguments)))[-1].reply
    return list(thinkcli.chat("hi", MODEL, **arguments))[-1].reply


def test_a_refusal_is_raised_on_request_with_its_words_and_status(host):
    host.answers(refusal("Bad key sk-0123456789abcdef", 401, x_request_id="req-1"))
    with pytest.raises(thinkcli.ReplyError, match=r"Bad key .*HTTP 401, request req-1") as raised:
        last_reply(host).raise_for_error()
    assert (raised.value.status, raised.value.request_id) == (401, "req-1")
    assert "0123456789" not in str(raised.value)


def test_a_cut_reply_is_raised_and_a_whole_one_returned(host):
    host.answers(REPLY[:2], Response(REPLY, headers={"Request-Id": "req-2"}))
    with pytest.raises(thinkcli.ReplyError, match="no finish reason"):
        last_reply(host).raise_for_error()
    reply = last_reply(host).raise_for_error()
    assert (reply.answer, reply.status, reply.request_id) == ("Four", 200, "req-2")
    assert not {"status", "request_id"} & reply.to_dict().keys()


@pytest.mark.parametrize("kind", [httpx.Client, httpx.AsyncClient])
def test_whose_timeout_applies(host, kind):
    host.answers([HANG])
    asynchronous = kind is httpx.AsyncClient

    def ending(**arguments):
        with pytest.raises(thinkcli.ReplyError) as raised:
            last_reply(host, asynchronous, **arguments).raise_for_error()
        return str(raised.value)

    assert "nothing came for 0.1 s" in ending(timeout=0.1)
    assert "nothing came for 0.2 s" in ending(client=kind(timeout=httpx.Timeout(20, read=0.2)))
    assert "nothing came for 0.1 s" in ending(client=kind(timeout=None), timeout=0.1)
    host.answers(REPLY)
    assert last_reply(host, asynchronous, client=kind(timeout=None)).answer == "Four"


STREAMS = {
    "chat": [b": waiting\n\n" * 150, *chat(think("Hm"), "data: {}"), b": bye\n\n"],
    "anthropic": streams.anthropic(streams.thinking_block("Hm", "sig"), streams.text_block("data: {}")),
    "json lines": [
        b'{"message": {"thinking": "Hm"}, "done": false}\n',
        b'{"message": {"content": "data: {}"}, "done": true, "done_reason": "stop"}\n',
    ],
}


@pytest.mark.parametrize("as_bytes", [False, True])
@pytest.mark.parametrize("blank_lines", [False, True])
@pytest.mark.parametrize("pieces", STREAMS.values(), ids=STREAMS)
def test_lines_give_events_as_they_come(pieces, blank_lines, as_bytes):
    body = b"".join(pieces)
    lines = [line for line in httpx.Response(200, content=body).iter_lines() if line or blank_lines]
    by_line, with_ends = thinkcli.Splitter(), thinkcli.Splitter()
    for line in lines:
        assert by_line.feed(line.encode() if as_bytes else line) == with_ends.feed(line + "\n")
    assert by_line.reply.to_dict() == thinkcli.split(iter(lines)).to_dict() == thinkcli.split(body).to_dict()
    assert (by_line.reply.reasoning, by_line.reply.answer, by_line.reply.finish) == ("Hm", "data: {}", "stop")


@pytest.mark.parametrize("after", ["\n\n", "\r\n\r\n", " \n\n", " junk\n\n"])
def test_chunks_that_look_like_lines_are_still_chunks(after):
    body = 'data: {"choices": [{"delta": {"content": "data: {}"}}]}' + after + b"".join(REPLY[2:]).decode()
    expected = thinkcli.split(body)
    for first in range(66):
        for second in range(first, 66):
            assert thinkcli.split([body[:first], body[first:second], body[second:]]) == expected


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic"])
def test_an_official_sdk_sends_a_translation_unchanged(host, wire, stream):
    request = {
        "messages": [{"role": "user", "content": "Hi"}],
        "tools": [{"type": "function", "function": {"name": "now"}}],
        "max_tokens": 4000,
        "stream": stream,
    }
    model = "anthropic:claude-opus-5" if wire == "anthropic" else "openai:gpt-5"
    translation = thinkcli.translate(
        request, model, effort="low", wire=wire, base_url=host.url, headers={"x-team": "a"}, extra={"novel": [None]}
    )
    client = openai.OpenAI(base_url=host.url, api_key="k")
    create = {
        "openai-chat": client.chat.completions.create,
        "openai-responses": client.responses.create,
        "anthropic": anthropic.Anthropic(base_url=host.origin, api_key="k").messages.create,
    }[wire]
    host.answers([] if stream else whole({}))
    response = create(**translation.sdk_arguments)
    assert not stream or list(response) == []
    (sent,) = host.requests
    assert (host.origin + sent.path, sent.body, sent.headers["x-team"]) == (translation.url, translation.body, "a")


def test_a_wire_with_no_such_sdk_says_so():
    with pytest.raises(thinkcli.UsageError, match="send"):
        _ = thinkcli.translate("hi", "gemini:gemini-flash-latest").sdk_arguments
