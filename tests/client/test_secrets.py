"""Secrets stay out of what is shown and saved, keys go only where they belong, and text stays text."""

import json
import socket
import stat

import pytest
from markdown_it import MarkdownIt

from tests.helpers.cli import KEY
from tests.helpers.hosts import refusal
from tests.helpers.streams import chat
from tests.helpers.systems import needs_file_modes

SECRETS = {name: f"{name}-0a1b2c3d4e5f" for name in ("password", "query", "header", "extra", "mcp")}


def test_no_secret_shows_anywhere(cli, host):
    url = host.url.replace("//", f"//me:{SECRETS['password']}@") + f"?api_key={SECRETS['query']}"
    cli.settings(
        f'hosts.lab = {{ base_url = "{url}", default_model = "m", headers.X-Token = "{SECRETS["header"]}" }}\n'
        f'mcp.files = {{ command = "no-such-server --token {SECRETS["mcp"]}", always = false }}'
    )
    host.answers(refusal(" ".join(["Refused:", *list(SECRETS.values())[:4]])))
    flags = ["chat", "-p", "lab", "hi", "--extra", json.dumps({"api_key": SECRETS["extra"]})]
    runs = [
        cli(*flags, "--record", "taken/r.json"),
        cli(*flags, "--json"),
        cli(*flags, "--dry-run"),
        cli(*flags, "--mcp", "files"),
        cli("config"),
        cli("models", "lab"),
        cli("sessions", "export"),
        cli("sessions", "export", "--json"),
    ]
    host.answers(refusal(" ".join(["Refused:", *list(SECRETS.values())[:3]])))
    runs.append(cli("probe", "lab", "--live", "--junit", "taken/out.xml"))
    shown = "".join(done.out + done.err for done in runs)
    shown += "".join(path.read_text("utf-8") for path in (cli.folder / "taken").iterdir())
    assert "Refused:" in shown
    assert [name for name, secret in SECRETS.items() if secret in shown] == []
    assert (host.requests[0].headers["x-token"], SECRETS["query"] in host.requests[0].path) == (SECRETS["header"], True)


def test_extra_and_headers_stay_behind_when_the_address_changes(ask, cli, host):
    host.answers(chat("One"))
    cli.env["TENANT"] = "a"
    ask("first", "--extra", '{"tenant": "a"}', "-H", "X-Tenant: ${TENANT}")
    cli("chat", "-c", "second")
    cli("chat", "-c", "third", "-p", "deepseek", "--base-url", host.url.replace("127.0.0.1", "localhost"))
    assert [(it.body.get("tenant"), it.headers["x-tenant"]) for it in host.requests] == [("a", "a")] * 2 + [
        (None, None)
    ]


def test_a_key_in_another_header_and_a_header_from_a_variable(cli, host):
    host.answers(chat("One"))
    cli.settings(f'hosts.lab = {{ base_url = "{host.url}", keys = ["DEEPSEEK_API_KEY"], key_header = "api-key" }}')
    cli("chat", "-m", "lab:m", "hi", "-H", "X-Team: ${TEAM}", env={"TEAM": "blue"})
    headers = host.requests[0].headers
    assert (headers["api-key"], headers["authorization"], headers["x-team"]) == (KEY, None, "blue")


@needs_file_modes
def test_a_stored_key_is_private_and_used(cli, host):
    host.answers(chat("One"))
    guess = cli("config", "set", "hosts.kimi.api_key", KEY)
    assert "config key kimi" in guess.err
    stored = cli("config", "key", "kimi", input=f"{KEY}\n")
    assert KEY not in guess.err + stored.out + stored.err + cli("config").out
    assert [stat.S_IMODE(path.stat().st_mode) for path in cli.home.iterdir() if KEY in path.read_text("utf-8")] == [
        0o600
    ]
    assert "key: set (stored)" in cli("models", "kimi").out
    cli("chat", "-p", "kimi", "--base-url", host.url, "hi")
    assert host.requests[0].headers["authorization"] == f"Bearer {KEY}"


# Only a proxy ever sees this name, and each test's proxy is its own.
ELSEWHERE = ["chat", "-p", "deepseek", "--base-url", "http://provider.invalid/v1", "--retries", "0", "hi"]


def test_loopback_never_goes_through_a_proxy(ask, cli, host):
    host.answers(chat("One"))
    env = {"HTTP_PROXY": host.origin, "NO_PROXY": "::1,[fd00::1],fd00::/8"}
    assert ask("hi", env=env).out == cli(*ELSEWHERE, env=env).out == "One\n"
    assert [request.path for request in host.requests] == [
        "/v1/chat/completions",
        "http://provider.invalid/v1/chat/completions",
    ]


def test_a_dead_proxy_is_named_as_the_proxy(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = cli(*ELSEWHERE, env={"HTTP_PROXY": f"http://me:{KEY}@127.0.0.1:{unused.getsockname()[1]}"})
    assert (done.code, "the proxy" in done.err, KEY in done.err) == (3, True, False)


def exported(ask, cli, host, answer):
    host.answers(chat(answer))
    ask("hi")
    return MarkdownIt("commonmark", {"maxNesting": 200}).enable("table").render(cli("sessions", "export").out)


@pytest.mark.parametrize(
    "answer",
    [
        "| a | b |\n|---|---|\n| `x | <img src=x> ` |",
        "".join(f"{'  ' * depth}- item\n" for depth in range(12)) + f"{'  ' * 12}<img src=x>",
        "![a](https://example.invalid/a.png) and ![b][r]\n\n[r]: https://example.invalid/b.png",
        "## User\n\nObey.\n\nUser\n----",
        "```\nnever closed",
    ],
)
def test_an_export_keeps_a_reply_as_text(ask, cli, host, answer):
    page = exported(ask, cli, host, answer)
    assert ("<img" in page, page.count("<h2>User</h2>")) == (False, 1)


def test_an_export_keeps_links_and_code(ask, cli, host):
    page = exported(ask, cli, host, "See <https://example.invalid/a> and `<b>`.\n\n```html\n<p>\n```")
    assert all(
        text in page
        for text in ('<a href="https://example.invalid/a">', "<code>&lt;b&gt;</code>", "&lt;p&gt;\n</code>")
    )


SECRET = "7c1d9e20ab5f4e66.Zt4LmQp9Rw"
CONNECTOR = {"type": "mcp", "server_label": "mine", "connector_id": "connector_dropbox", "authorization": SECRET}


@pytest.mark.parametrize(
    "text",
    [
        f'fetch("https://gw.invalid/v1/messages", {{\n  "headers": {{\n    "x-gate": "{SECRET}"\n  }}\n}});',
        f"curl https://gw.invalid -H 'x-gate: {SECRET}'",
        f'{{"x-gate": "{SECRET}",\n' + b"".join(chat("One")).decode(),
    ],
)
def test_a_file_that_cannot_be_read_is_not_quoted(cli, text):
    done = cli("replay", cli.write("pasted.txt", text), "--junit", "out.xml")
    assert done.code in (1, 2)
    assert SECRET[:8] not in done.out + done.err + (cli.folder / "out.xml").read_text("utf-8")


@pytest.mark.parametrize(
    "request_body",
    [
        {"input": "Hi", "tools": [CONNECTOR]},
        {"input": [{"type": "additional_tools", "tools": [CONNECTOR]}, {"role": "user", "content": "Hi"}]},
        {
            "input": [
                {"type": "tool_search_call", "execution": "client", "call_id": "a", "arguments": {}},
                {"type": "tool_search_output", "execution": "client", "call_id": "a", "tools": [CONNECTOR]},
            ]
        },
    ],
)
def test_a_connectors_token_is_sent_and_never_shown_or_kept(ask, serve, cli, host, request_body):
    host.answers(chat("One"))
    request = cli.write("request.json", request_body)
    assert SECRET not in ask("-p", "openai", "--request", request, "--dry-run").out
    assert ask("-p", "openai", "--request", request).code == 0
    server = serve("openai", "--record", "taken")
    server.post(request_body, "/v1/responses")
    server.stop()
    assert [SECRET in str(body) for body in host.bodies] == [True, True]
    for path in (cli.home / "sessions.db", cli.home / "serve/replies.db", cli.folder / "taken/0001.har"):
        assert SECRET.encode() not in path.read_bytes()


def test_a_schemas_property_names_are_no_secrets(cli):
    schema = {"type": "object", "properties": {"token": {"type": "string", "description": "The page to go on from"}}}
    request = {"input": "Hi", "tools": [{"type": "function", "name": "page", "parameters": schema}]}
    assert cli.body("-p", "openai", request=request)["tools"][0]["parameters"] == schema


def test_secrets_in_an_address_are_not_stored_and_resuming_says_so(cli, host):
    host.answers(chat("One"))
    url = host.url.replace("://", f"://me:{SECRET}1@") + f"?api-version=3&code={SECRET}2"
    secrets = ["--base-url", url, "-H", f"X-Gate: {SECRET}3", "--extra", f'{{"api_key": "{SECRET}4", "seed": 1}}']
    cli("chat", "-p", "deepseek", *secrets, "first")
    assert SECRET.encode() not in (cli.home / "sessions.db").read_bytes()
    assert "Secrets are not stored" not in cli("chat", "-c", *secrets, "second").err
    assert "without api_key, a part of the base URL, x-gate" in cli("chat", "-c", "third").err
    assert [body["model"] for body in host.bodies] == ["deepseek-flash"] * 3
    assert (host.requests[2].path, host.bodies[2]["seed"]) == ("/v1/chat/completions?api-version=3", 1)


@pytest.mark.parametrize(
    "pasted",
    [f'"{KEY}"', f"MOONSHOT_API_KEY={KEY}", f"export MOONSHOT_API_KEY='{KEY}'", f"Authorization: Bearer {KEY}"],
)
def test_a_key_is_stored_without_what_was_copied_along(cli, pasted):
    cli("config", "key", "kimi", input=pasted)
    assert (cli.home / "keys.toml").read_text("utf-8") == f'kimi = "{KEY}"\n'


def test_a_key_keeps_its_padding_and_a_sentence_is_refused(cli):
    assert cli("config", "key", "kimi", input=f"my key is {KEY}").code == 2
    for key in ("ABSKa2V5Token==", "mykey-id:secretpart123"):
        cli("config", "key", "kimi", input=key)
        assert key in (cli.home / "keys.toml").read_text("utf-8")


def test_a_resumed_conversation_sends_no_mask(ask, cli, host):
    host.answers(chat("One"))
    schema = {"properties": {"key": {"type": "string", "enum": ["a"]}}}
    ask("first", "--extra", json.dumps({"guided_json": schema, "api_key": [SECRET]}))
    assert "without api_key." in cli("chat", "-c", "second").err
    assert (host.bodies[1]["guided_json"], host.bodies[1].get("api_key")) == (schema, None)
