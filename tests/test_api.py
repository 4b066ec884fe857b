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
