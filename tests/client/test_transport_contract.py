"""Every transport gives the same reply, with the same number of requests, whatever the network does."""

import base64
import gzip
import ssl
import subprocess
import sys

import pytest
import trustme

from tests.helpers.hosts import CUT, Host, Response, whole
from tests.helpers.proxies import proxy_to
from tests.helpers.streams import chat, chunk, think

BODY = chat(think("Hm"), "Four")
FAILED = None
LIBRARY = """
import asyncio, sys, thinkcli

translation = thinkcli.translate("Hi", "deepseek:deepseek-flash", base_url=sys.argv[2])

async def events():
    return [event async for event in thinkcli.asend(translation, retries=0)]

*_, finish = asyncio.run(events()) if sys.argv[1] == "async" else thinkcli.send(translation, retries=0)
print(finish.reply.answer, end="")
sys.exit(not finish.reply.ok)
"""


@pytest.fixture(params=["chat", "sync", "async", "serve"])
def answer_from(request, cli, start_server):
    """Asks the provider at a URL once, with retries off. Gives its answer, or FAILED."""

    def through_chat(url):
        done = cli("chat", "-p", "deepseek", "--base-url", url, "--retries", "0", "Hi")
        return done.out.strip() if done.code == 0 else FAILED

    def through_library(url):
        command = [sys.executable, "-c", LIBRARY, request.param, url]
        done = subprocess.run(command, env=cli.env, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout if done.returncode == 0 else FAILED

    def through_serve(url):
        response = start_server("deepseek", "--base-url", url).post()
        return response.json()["choices"][0]["message"]["content"] if response.is_success else FAILED

    return {"chat": through_chat, "serve": through_serve}.get(request.param, through_library)


def redirect(status, location):
    return whole({}, status, location=location)


SCRIPTS = {
    "a redirect": ([redirect(307, "/moved"), redirect(308, "again"), BODY], "Four", 3),
    "a redirect that would drop the body": ([redirect(302, "/moved"), BODY], FAILED, 1),
    "endless redirects": ([redirect(307, "/moved")], FAILED, 4),
    "a hang-up before the headers": ([Response([CUT], raw=True), BODY], FAILED, 1),
    "a hang-up in the body": ([[chunk("Fo"), CUT], BODY], FAILED, 1),
    "a long header": ([Response(BODY, headers={"x-trace": "a" * 40_000})], "Four", 1),
    "many headers": ([Response(BODY, headers={f"x-{number}": "a" for number in range(150)})], "Four", 1),
    "gzip": ([Response([gzip.compress(b"".join(BODY))], headers={"content-encoding": "gzip"})], "Four", 1),
}


@pytest.mark.parametrize(("script", "answer", "requests"), SCRIPTS.values(), ids=SCRIPTS)
def test_the_host_does_something_unusual(answer_from, host, script, answer, requests):
    host.answers(*script)
    assert (answer_from(host.url), len(host.requests)) == (answer, requests)


def test_a_key_never_follows_a_redirect_to_another_origin(answer_from, host):
    with Host() as other:
        other.answers(BODY)
        host.answers(redirect(307, f"{other.url}/chat/completions"))
        assert (answer_from(host.url), len(host.requests), other.requests) == (FAILED, 1, [])


def test_credentials_in_the_url(answer_from, host):
    host.answers(redirect(307, "/moved"), BODY)
    assert answer_from(host.url.replace("://", "://me:p%40ss@")) == "Four"
    basic = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert [request.headers["authorization"] for request in host.requests] == [basic, basic]


@pytest.fixture
def secure_host(cli):
    """A host with TLS, whose authority the command trusts. Only a test's own proxy ever sees the second name."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "provider.invalid").configure_cert(context)
    cli.env["SSL_CERT_FILE"] = str(cli.write("ca.pem", authority.cert_pem.bytes()))
    with Host(tls=context) as host:
        host.answers(BODY)
        yield host


def test_tls(answer_from, secure_host):
    assert (answer_from(secure_host.url), len(secure_host.requests)) == ("Four", 1)


def test_tls_from_an_unknown_authority(answer_from, secure_host, cli):
    cli.write("ca.pem", trustme.CA().cert_pem.bytes())
    assert (answer_from(secure_host.url), secure_host.requests) == (FAILED, [])


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy(answer_from, secure_host, cli, scheme):
    with proxy_to(secure_host, scheme) as (url, handshakes):
        cli.env["HTTPS_PROXY"] = url
        assert (answer_from("https://provider.invalid/v1"), len(secure_host.requests)) == ("Four", 1)
    assert [b"provider.invalid" in handshake for handshake in handshakes] == [True]
