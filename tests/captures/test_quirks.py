"""What curl, mitmproxy, browsers and VCR do to a response is undone, or named."""

import json
import re

import pytest

from tests.helpers.streams import chat, think
from tests.helpers.systems import limit_memory, needs_memory_limits

ANSWER = "Tips:\n* Closing connection 0\n* Leftovers keep for 3 days, 好."
BODY = b"".join(chat(think("想"), ANSWER[:20], ANSWER[20:])).decode()
HEADING = (
    "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current\n"
    "                                 Dload  Upload   Total   Spent    Left  Speed\n"
)
METER = "\r100  2002    0  2002  100     2   2000      1  0:00:02  0:00:01  0:00:01  2100"
VERBOSE = "*   Trying 127.0.0.1:8000...\n> POST /v1/chat/completions HTTP/1.1\n>\n< HTTP/1.1 200 OK\n<\n"
TIME = "17:19:59.689686 "
CURL = {
    "the meter": (HEADING + METER, METER, METER + "\n"),
    "the meter and headers": (HEADING + METER + "HTTP/1.1 200 OK\r\n\r\n", METER, METER + "\n"),
    "-v": (VERBOSE, "{ [5 bytes data]\n", "* Connection #0 to host 127.0.0.1 left intact\n"),
    "--trace-time": (
        re.sub("(?m)^(?=.)", TIME, VERBOSE),
        TIME + "{ [5 bytes data]\n",
        TIME + "* Closing connection 0\n",
    ),
    "-v and the meter": (HEADING + METER + VERBOSE, METER, METER + "\n* Closing connection\n"),
}


@pytest.mark.parametrize("mode", CURL)
def test_curls_own_output_may_land_anywhere_in_the_body(cli, mode):
    start, middle, end = CURL[mode]
    for at in range(0, len(BODY) - 9, 7):
        cli.write(f"logs/{at}.sse", start + BODY[:at] + middle + BODY[at : at + 9] + end + BODY[at + 9 :])
    replies = cli("replay", "logs", "--json").json["replies"]
    assert {(reply["answer"], reply["finish"], len(reply["notices"])) for reply in replies} == {(ANSWER, "stop", 0)}


def entry(text, **content):
    request = {"method": "POST", "url": "https://gw.invalid/v1/chat/completions", "headers": None}
    return {"request": request, "response": {"status": 200, "content": {"text": text, **content}}}


def replay_har(cli, *entries):
    return cli("replay", cli.write("taken.har", {"log": {"entries": entries}}))


@pytest.mark.parametrize("misread_as", ["latin-1", "cp1252", "utf-8"])
def test_a_stream_with_no_charset_is_utf_8(cli, misread_as):
    text = BODY.encode().decode(misread_as)
    assert replay_har(cli, {"request": None}, entry(text, mimeType="text/event-stream")).out == f"{ANSWER}\n"


def test_text_that_only_looks_misread_stays_if_the_charset_is_named(cli):
    body = b"".join(chat("Ã©")).decode()
    assert replay_har(cli, entry(body, mimeType="text/event-stream; charset=utf-8")).out == "Ã©\n"


@pytest.mark.parametrize("kept", [BODY[:300], '{"choices": [{"message": {"content": "It i'])
def test_a_body_that_the_browser_cut_is_not_blamed_on_the_provider(cli, kept):
    done = replay_har(cli, entry(kept, size=2_000_000))
    assert done.code == 2
    assert "responseBodyLimit" in done.err
    assert "no-finish" not in done.err


def test_a_stream_that_the_provider_cut_is(cli):
    kept = BODY[: BODY.index("\n\n") + 2]
    assert "no-finish" in replay_har(cli, entry(kept, size=len(kept.encode()))).err


INTERACTION = {
    "request": {"method": "post", "uri": "https://gw.invalid/v1/chat/completions"},
    "response": {"status": {"code": 200}, "body": {"string": BODY}},
}


def test_a_json_cassette_may_begin_with_other_keys(cli):
    cassette = {"recorded_with": "VCR 6.3.1", "http_interactions": [INTERACTION]}
    assert cli("replay", cli.write("cassette.json", cassette)).out == f"{ANSWER}\n"


@needs_memory_limits
def test_a_large_cassette_is_read_piece_by_piece(cli):
    download = json.dumps({"request": {"method": "get"}, "response": {"body": "x" * 1_000_000}})
    with (cli.folder / "large.yaml").open("w") as file:
        file.writelines(["interactions:\n", *[f"- {download}\n"] * 100, f"- {json.dumps(INTERACTION)}\n"])
    done = cli("replay", "large.yaml", preexec_fn=lambda: limit_memory(200 << 20, kind="RLIMIT_DATA"))
    assert done.out == f"{ANSWER}\n"


@pytest.mark.parametrize(
    "items",
    [
        ["- &a0 [x, x]", *(f"- &a{level + 1} [*a{level}, *a{level}]" for level in range(30))],
        ["- &loop [*loop]"],
        ["- " + "[" * 300 + "]" * 300],
    ],
)
def test_yaml_that_would_multiply_or_recurse_is_refused(cli, items):
    done = cli("replay", cli.write("bomb.yaml", "\n".join(["interactions:", *items])))
    assert (done.code, "2,000,000 objects" in done.err) == (2, True)
