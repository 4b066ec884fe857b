"""lint says what a provider would refuse or ignore, and is quiet about a request that is fine."""

import json
import re
from xml.etree import ElementTree

import pytest

from tests.helpers.cli import KEY
from tests.helpers.hosts import refusal

TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
CALLED = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "a", "type": "function", "function": {"name": "add", "arguments": "{}"}}],
}
HI = {"role": "user", "content": "Hi"}


def loop(**reply):
    messages = [HI, CALLED | reply, {"role": "tool", "tool_call_id": "a", "content": "5"}]
    return {"model": "deepseek-flash", "messages": messages, "tools": TOOLS}


def lint(cli, body, *arguments):
    return cli("lint", "-", *arguments, input=json.dumps(body))


FAULTS = {
    "no reasoning": ("deepseek", loop(), "reasoning-missing", "messages[1].reasoning_content"),
    "the wrong field": ("deepseek", loop(reasoning="Hm"), "reasoning-respelled", "messages[1].reasoning"),
    "left inline": ("deepseek", loop(content="<think>Hm</think>"), "reasoning-respelled", "messages[1].content"),
    "another provider's switch": (
        "deepseek",
        {"model": "deepseek-flash", "messages": [HI], "enable_thinking": False},
        "switch-respelled",
        "enable_thinking",
    ),
    "a budget where there is none": (
        "anthropic",
        {
            "model": "claude-opus-4-8",
            "max_tokens": 9000,
            "messages": [HI],
            "thinking": {"type": "enabled", "budget_tokens": 2000},
        },
        "budget-changed",
        "thinking.budget_tokens",
    ),
    "a literal extra_body": (
        "glm",
        {"model": "glm-5.2", "messages": [HI], "extra_body": {"thinking": {"type": "disabled"}}},
        "extra-body-literal",
        "extra_body",
    ),
    "camel case": ("qwen", {"messages": [HI], "enableThinking": False}, "field-misspelt", "enableThinking"),
    "a slip": (
        "vllm",
        {"model": "Qwen/Qwen3-8B", "messages": [HI], "chat_template_kwargs": {"enable_thinkng": False}},
        "field-misspelt",
        "chat_template_kwargs.enable_thinkng",
    ),
    "tags in the answer": ("minimax", {"model": "MiniMax-M3", "messages": [HI]}, "field-missing", "reasoning_split"),
    "no budget": (
        "anthropic",
        {"model": "claude-haiku-4-5", "max_tokens": 4000, "messages": [HI], "thinking": {"type": "enabled"}},
        "field-missing",
        "thinking.budget_tokens",
    ),
    "a field": ("openai", {"model": "gpt-6-sol", "input": "Hi", "temperature": 0.2}, "field-removed", "temperature"),
}


@pytest.mark.parametrize(("provider", "body", "code", "path"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_place_and_the_fix_is_clean(cli, provider, body, code, path):
    done = lint(cli, body, "-p", provider, "--json")
    assert (done.code, [(it["code"], it["path"]) for it in done.json["findings"]]) == (1, [(code, path)])
    fixed = lint(cli, body, "-p", provider, "--fix")
    assert "Cure:" in fixed.err and "Fix:" in fixed.err and "`--" not in fixed.err
    assert lint(cli, fixed.json, "-p", provider, "--json").json["findings"] == []


def test_a_request_that_is_fine(cli):
    body = loop(reasoning_content="Hm") | {"thinking": {"type": "enabled"}}
    done = lint(cli, body, "-p", "deepseek", "--fix", "--junit", "out.xml")
    assert (done.code, done.json) == (0, body)
    assert ElementTree.parse(cli.folder / "out.xml").find("testsuite").get("failures") == "0"


@pytest.mark.parametrize(
    ("body", "arguments", "words"),
    [(loop(), [], "--provider"), ({"choices": []}, ["-p", "glm"], "a response"), ([1], ["-p", "glm"], "no request")],
)
def test_what_cannot_be_linted(cli, body, arguments, words):
    done = lint(cli, body, *arguments)
    assert done.code == 2
    assert words in done.err


def test_as_is_reproduces_a_refusal(ask, cli, host):
    host.answers(refusal("The reasoning_content in the thinking mode must be passed back to the API."))
    body = loop() | {"enable_thinking": False}
    done = ask("--request", cli.write("r.json", body), "--as-is", "--json")
    assert (done.code, done.codes, host.bodies) == (1, ["reasoning-demanded"], [body])


FINE = {"choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}]}


def har(url, body, status=200, response=None):
    request = {"method": "POST", "url": url, "postData": {"text": json.dumps(body)}}
    content = {"text": json.dumps(response or {})}
    return {"log": {"entries": [{"request": request, "response": {"status": status, "content": content}}]}}


def test_fix_changes_only_what_is_at_fault_and_names_it(cli):
    parts = {"role": "user", "content": [{"type": "text", "text": "Hi"}], "name": None}
    body = {"model": "glm-5.2", "messages": [parts], "enableThinking": False, "top_p": 1, "stream": True}
    done = lint(cli, body, "-p", "glm", "--fix", "--json")
    meant = {name: value for name, value in body.items() if name != "enableThinking"}
    assert done.json["body"] == meant | {"thinking": {"type": "disabled"}}
    assert done.json["requests"][0]["changes"] == ["removed enableThinking", 'added thinking: {"type": "disabled"}']
    assert lint(cli, meant, "-p", "glm", "--fix").json == meant


def test_fix_inserts_a_message_and_leaves_the_others(cli):
    body = loop(reasoning_content="Hm")
    body["messages"][2:] = [HI]
    fixed = lint(cli, body, "-p", "deepseek", "--fix").json["messages"]
    assert [fixed[0], fixed[1], fixed[3]] == body["messages"] and fixed[2]["tool_call_id"] == "a"


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("gemini", {"extra_body": {"google": {"cached_content": "c"}}}),
        ("minimax", {"model": "MiniMax-M3", "thinking": {"type": "disabled"}}),
        ("groq", {"model": "qwen/qwen3-32b", "reasoning_format": "parsed"}),
        ("openai-compatible", {"enable_thinking": False, "extra_body": {"top_k": 1}, "reasoningEffort": "low"}),
    ],
)
def test_nothing_is_claimed_that_is_not_known(cli, provider, fields):
    done = lint(cli, {"messages": [HI], **fields}, "-p", provider, "--wire", "openai-chat")
    assert done.code == 0, done.out


@pytest.mark.parametrize(("status", "code"), [(400, 1), (429, 0), (500, 0)])
def test_a_refusal_in_the_capture_is_a_finding(cli, status, code):
    capture = har("https://example.com/v1/chat/completions", {"messages": [HI]}, status, {"error": {"message": "No."}})
    done = cli("lint", cli.write("c.har", capture))
    assert (done.code, "refusal: No." in done.out) == (code, bool(code))


@pytest.mark.parametrize(
    "command",
    [
        r"""curl 'URL' \
  -H 'authorization: Bearer KEY' \
  --data-raw $'{"model":"glm-5.2","think":false,"messages":[{"role":"user","content":"It\047s \u00e9\\n\\"a\\""}]}'""",
        r"""curl URL -H "authorization: Bearer KEY" -d '{"model": "glm-5.2", "think": false,
          "messages": [{"role": "user", "content": "It'\''s é\n\"a\""}]}'""",
        r"""curl ^"URL^" ^
  -H ^"authorization: Bearer KEY^" ^
  --data-raw ^"^{^\^"model^\^":^\^"glm-5.2^\^",^\^"think^\^":false,^\^"messages^\^":^[^{^\^"role^\^":^\^"user^\^","""
        r"""^\^"content^\^":^\^"It's é^\^\n^\^\^\^"a^\^\^\^"^\^"^}^]^}^" """,
        """# Here's the call\nexport A=1\ncurl URL -d @- <<'END'\n{"model": "glm-5.2", "think": false,
          "messages": [{"role": "user", "content": "It's é\\n\\"a\\""}]}\nEND\n""",
    ],
    ids=["a browser", "by hand", "cmd", "a script"],
)
def test_a_curl_command_is_read(cli, command):
    text = command.replace("URL", "https://open.bigmodel.cn/api/paas/v4/chat/completions").replace("KEY", KEY)
    done = cli("lint", "-", "--fix", input=text)
    assert (done.json["messages"][0]["content"], done.json["thinking"]) == ('It\'s é\n"a"', {"type": "disabled"})
    assert KEY not in done.out + done.err


@pytest.fixture
def folder(cli):
    reply = {"choices": [{"message": {"content": "<think>Hm</think>Yes"}, "finish_reason": "stop"}]}
    for number in range(5):
        cli.write(f"clean{number}.har", har("https://api.deepseek.com/chat/completions", {"messages": [HI]}, 200, FINE))
    cli.write("tags.log", har("https://api.minimaxi.com/v1/chat/completions", {"messages": [HI]}, 200, reply))
    cli.write("embeddings.har", har("https://api.openai.com/v1/embeddings", {"input": "Hi"}))
    others = {"package.json": "{ // none", "notes.txt": "Notes", "empty.log": "", "run.py": "", "tool.toml": "[tool]"}
    for name, text in others.items():
        cli.write(name, text)
    return "."


@pytest.mark.parametrize(
    ("command", "code", "options"), [("lint", "field-missing", []), ("replay", "tags-inline", ["--fail-on", "hazard"])]
)
def test_a_folder_gives_its_problems_then_counts_and_what_was_skipped(cli, folder, command, code, options):
    done = cli(command, folder, *options)
    said = done.out + done.err
    assert done.code == 1 and "clean" not in said
    assert re.search(rf"(?m)^{code} +1 +minimax 1$", said)
    assert all(name in done.err for name in ("embeddings.har", "package.json", "notes.txt", "run.py"))
    assert len(cli(command, folder, "--json").json["skipped"]) == 6


@pytest.mark.parametrize("command", ["lint", "replay"])
def test_a_damaged_file_in_a_folder_fails_and_the_rest_are_read(cli, folder, command):
    cli.write("a.json", '{"choices": [{"mess')
    done = cli(command, folder)
    assert done.code == 2 and "tags" in done.out + done.err


def test_fail_on_and_ignore_choose_the_findings(cli, folder):
    codes = [cli("lint", folder, *options.split()).code for options in ("--fail-on unmet", "--fail-on respelled")]
    ignoring = cli("lint", folder, "--ignore", "field-missing")
    assert (codes, ignoring.code, "No problem" in ignoring.out) == ([0, 1], 0, True)
