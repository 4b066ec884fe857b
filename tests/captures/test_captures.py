"""The captures that people have are read rightly, or refused by name."""

import base64
import gzip
import json

import pytest
import yaml

from tests.helpers.cli import KEY
from tests.helpers.streams import chat

URL = "https://api.deepseek.com/chat/completions"
REQUEST = json.dumps(
    {"model": "deepseek-flash", "messages": [{"role": "user", "content": "Hi"}], "enable_thinking": True}
)
BODIES = [b"".join(chat("<think>想</think>", answer)).decode() for answer in ("One", "Two")]
AUTHORIZATION = f"Bearer {KEY}"


def har(encode=lambda body: {"text": body}):
    def entry(url, body):
        request = {"method": "POST", "url": url, "headers": [{"name": "Authorization", "value": AUTHORIZATION}]}
        return {
            "request": request | {"postData": {"text": REQUEST}},
            "response": {"status": 200, "content": encode(body)},
        }

    other = {
        "request": {"method": "GET", "url": "https://a.invalid/app.js"},
        "response": {"status": 200, "content": {"text": "x"}},
    }
    return json.dumps({"log": {"entries": [entry(URL, BODIES[0]), other, entry(URL, BODIES[1])]}})


def python_cassette(encode=lambda body: body):
    request = {"method": "POST", "uri": URL, "body": REQUEST, "headers": {"authorization": [AUTHORIZATION]}}
    responses = [{"status": {"code": 200}, "body": {"string": encode(body)}} for body in BODIES]
    return yaml.dump({"interactions": [{"request": request, "response": it} for it in responses], "version": 1})


def ruby_cassette():
    request = {"method": "post", "uri": URL, "body": {"encoding": "UTF-8", "string": REQUEST}}
    responses = [
        {"status": {"code": 200}, "body": {"base64_string": base64.b64encode(it.encode()).decode()}} for it in BODIES
    ]
    return "---\n" + yaml.dump({"http_interactions": [{"request": request, "response": it} for it in responses]})


def go_cassette():
    request = {"method": "POST", "url": URL, "body": REQUEST}
    return "---\nversion: 2\n" + yaml.dump(
        {"interactions": [{"request": request, "response": {"code": 200, "body": it}} for it in BODIES]}
    )


def curl_log():
    head = (
        "*   Trying 192.0.2.1:443...\n> POST /chat/completions HTTP/2\r\n> Host: api.deepseek.com\r\n"
        f"> Authorization: {AUTHORIZATION}\r\n> \r\n}} [99 bytes data]\n"
        "< HTTP/2 200 \r\n< x: y\r\n< \r\n{ [5 bytes data]\n"
    )
    return "".join(f"{head}{body}* Connection #0 to host api.deepseek.com left intact\n" for body in BODIES)


WITH_REQUESTS = {
    "HAR": har(),
    "HAR in base64": har(lambda body: {"text": base64.b64encode(body.encode()).decode(), "encoding": "base64"}),
    "HAR in gzip": gzip.compress(har().encode()),
    "HAR in UTF-16": har().encode("utf-16"),
    "Python's VCR": python_cassette(),
    "Python's VCR with gzip bodies": python_cassette(lambda body: gzip.compress(body.encode())),
    "Ruby's VCR": ruby_cassette(),
    "Go's VCR": go_cassette(),
}
CAPTURES = WITH_REQUESTS | {"curl -v": curl_log(), "two streams": "".join(BODIES)}


@pytest.mark.parametrize("content", CAPTURES.values(), ids=CAPTURES)
def test_each_reply_is_read_apart(cli, content):
    done = cli("replay", cli.write("capture", content), "--json", "--explain")
    assert [(it["reasoning"], it["answer"], it["notices"]) for it in done.json["replies"]] == [
        ("想", "One", []),
        ("想", "Two", []),
    ]
    assert KEY not in done.out + done.err


@pytest.mark.parametrize("content", WITH_REQUESTS.values(), ids=WITH_REQUESTS)
def test_both_sides_are_explained_for_the_provider_in_the_url(cli, content):
    path = cli.write("capture", content)
    explained = cli("replay", path, "--explain").out
    assert all(words in explained for words in ("deepseek", "switch-respelled", "tags-inline"))
    assert [it["code"] for it in cli("lint", path, "--json").json["findings"]] == ["switch-respelled"] * 2


def test_a_key_that_an_error_repeats_is_not_shown(cli):
    capture = json.loads(har(lambda body: {"text": json.dumps({"error": {"message": f"Bad key {KEY}"}})}))
    done = cli("replay", cli.write("capture.har", capture), "--explain")
    assert "Bad key" in done.out
    assert KEY not in done.out + done.err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("2411:4:type;4:http;7:version;2:21#", "mitmproxy"),
        ("name: build\non:\n  push:\n", "YAML, but no VCR"),
        (har()[:-40], "HAR"),
        ('{"log": {"entries": []}}', "no model"),
    ],
    ids=["a flow file", "other YAML", "a cut HAR", "an empty HAR"],
)
def test_what_cannot_be_read_is_named(cli, content, words):
    done = cli("replay", cli.write("capture", content))
    assert (done.code, done.out) == (2, "")
    assert words in done.err


def test_ci_can_fail_on_a_hazard(cli):
    path = cli.write("reply.sse", BODIES[0])
    codes = [
        cli("replay", path, "--fail-on", word).code for word in ("opener-missing", "tags-inline", "hazard", "tags")
    ]
    assert codes == [0, 1, 1, 2]


def test_framing_that_a_standard_client_reads_differently(cli):
    all_notices = [
        cli("replay", "-", "--explain", input=body).out for body in (BODIES[0], BODIES[0].replace("\n\n", "\n"))
    ]
    assert ["framing-nonstandard" in text for text in all_notices] == [False, True]


def test_the_cure_fits_the_provider(cli):
    cures = [cli("replay", "-", "--explain", "-p", provider, input=BODIES[0]).out for provider in ("vllm", "llamacpp")]
    assert [("--reasoning-parser" in text, "--reasoning-format" in text) for text in cures] == [
        (True, False),
        (False, True),
    ]
