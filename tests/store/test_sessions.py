import json
import re
import sqlite3
import stat
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from tests.helpers.cli import ROOT
from tests.helpers.hosts import CUT, HANG, refusal
from tests.helpers.streams import anthropic, call, chat, chunk, text_block, think, thinking_block
from tests.helpers.systems import WINDOWS


def contents(body):
    return [message["content"] for message in body["messages"]]


def test_continue_needs_no_flags(ask, cli, host):
    host.answers(chat(think("Hm"), "One"), chat("Two"))
    ask("first", "--effort", "max", "--system", "Be brief.")
    assert cli("chat", "--continue", "second").out == "Two\n"
    assert contents(host.bodies[1]) == ["Be brief.", "first", "One", "second"]
    assert (host.bodies[1]["reasoning_effort"], host.bodies[1]["messages"][2]["reasoning_content"]) == ("max", "Hm")
    if not WINDOWS:
        assert stat.S_IMODE((cli.home / "sessions.db").stat().st_mode) == 0o600


def test_another_provider_does_not_inherit_the_address(ask, cli, host):
    host.answers(chat("One"))
    ask("first")
    assert (
        cli("chat", "-c", "-p", "glm", "hi", "--dry-run", "--json").json["url"].startswith("https://open.bigmodel.cn")
    )


def test_no_save_and_dry_run_write_nothing(ask, cli, host):
    host.answers(chat("One"))
    assert ask("hi", "--no-save").code == ask("hi", "--dry-run").code == cli("sessions").code == 0
    assert not cli.home.exists()


def test_list_export_and_delete(ask, cli, host):
    host.answers(chat(think("a ``` fence"), "One"))
    for name in ("it's; DROP TABLE", "other", "it's; DROP TABLE"):
        ask("secret words", "--session", name)
    listed = cli("sessions", "list", "--json").json["sessions"]
    assert [(it["name"], it["turns"]) for it in listed] == [("it's; DROP TABLE", 2), ("other", 1)]
    assert "````text\na ``` fence\n````" in cli("sessions", "export", "other").out
    assert cli("sessions", "export", "2", "--format", "json").json["messages"][1]["parts"][1]["text"] == "One"
    assert "Did you mean 'other'" in cli("sessions", "delete", "othr").err
    assert cli("sessions", "delete", "other", "1").code == 0
    assert b"secret words" not in (cli.home / "sessions.db").read_bytes()


def test_a_markdown_export_keeps_tags_as_text_and_each_message_apart(ask, cli, host):
    host.answers([chunk("A <script>, a ` tick <b>, ``<i>``\n\n    <u>\n\n```html\n<p>"), CUT], chat("Done"))
    ask("<img src=x> a\\<b>", "--session", "s")
    ask("Go on", "--session", "s")
    html = MarkdownIt().render(cli("sessions", "export").out)
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "p", "pre", "code", "em"}
    assert re.findall(r"(\\?)&lt;(\w+)", html) == [("", name) for name in ("img", "b", "script", "b", "i", "u", "p")]
    assert html.count("<h2>") == 4


def test_broken_and_failed_turns_leave_a_sound_history(ask, host):
    host.answers([chunk(think("Hm")), chunk("Half"), CUT], refusal("too long"), [chunk(think("Hm")), CUT], chat("Fine"))
    for prompt in ("one", "two", "three", "four"):
        ask(prompt, "--session", "s")
    assert contents(host.bodies[-1]) == ["one", "Half", "three\n\nfour"]


def test_leaving_out_a_refused_message_is_said_once(ask, host):
    host.answers(refusal("too long"), chat("Fine"))
    said = [ask(prompt, "--session", "s", "--json").codes for prompt in ("one", "two", "three")]
    assert said == [[], ["history-changed"], []]


def test_signatures_go_back_only_to_their_own_model_and_prompt(cli, host):
    host.answers(anthropic(thinking_block("Hm", "SIGNED"), text_block("One")))
    cli("chat", "-p", "anthropic", "--base-url", host.url, "first")
    assert cli.body("-c")["messages"][1]["content"][0] == {"type": "thinking", "thinking": "Hm", "signature": "SIGNED"}
    for change in (["-m", "claude-opus-5"], ["--system", "New rules."], ["-p", "minimax", "--wire", "anthropic"]):
        assert "SIGNED" not in json.dumps(cli.body("-c", *change))
    assert cli.body("-c", "-p", "deepseek")["messages"][1]["reasoning_content"] == "Hm"


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini", "openrouter", "mistral", "doubao"])
def test_a_stored_tool_turn_goes_back_as_a_fresh_one_does(cli, host, provider):
    host.answers([(ROOT / "fixtures" / provider / "tool.sse").read_bytes()])
    reply = cli("chat", "-p", provider, "--base-url", host.url, "--key-env", "OPENAI_API_KEY", "hi", "--json").json
    result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "Snow"}
    resumed = cli.body("-c", request={"messages": [result]})
    scripted = cli.body(
        "-p", provider, request={"messages": [{"role": "user", "content": "hi"}, reply["message"], result]}
    )
    assert resumed == scripted
    assert "thinkcli" not in json.dumps(resumed)
    assert any(word in json.dumps(resumed) for word in ("ignature", "encrypted_content", '"thinking": ['))


def test_processes_at_once_lose_nothing(cli, host):
    host.answers(chat("One"))
    processes = [cli.start("chat", *host.flags, "--session", "shared", f"prompt {number}") for number in range(6)]
    assert {cli.finish(process).code for process in processes} == {0}
    exports = [cli("sessions", "export", it["id"], "--json").json for it in cli("sessions", "--json").json["sessions"]]
    prompts = {message["parts"][0]["text"] for export in exports for message in export["messages"][::2]}
    assert prompts == {f"prompt {number}" for number in range(6)}


def test_kill_9_loses_no_finished_turn(ask, cli, host):
    host.answers(chat("One"), [chunk("Tw"), HANG], chat("Three"))
    ask("first")
    process = cli.start("chat", "-c", "second")
    assert host.hanging.wait(60)
    process.kill()
    cli.finish(process)
    cli("chat", "-c", "third")
    assert contents(host.bodies[-1]) == ["first", "One", "third"]


def store(cli, script):
    cli.home.mkdir()
    with closing(sqlite3.connect(cli.home / "sessions.db")) as db:
        db.executescript(script)


def test_a_version_1_store_opens_whole(cli):
    store(cli, (ROOT / "tests/data/sessions-v1.sql").read_text("utf-8"))
    body = cli.body("--session", "weather")
    assert [block["type"] for message in body["messages"] for block in message["content"]] == [
        *("image", "text", "thinking", "tool_use", "tool_result", "text", "text")
    ]
    assert (body["system"], body["output_config"], body["max_tokens"]) == ("Be brief.", {"effort": "low"}, 99)


def test_a_newer_store_is_left_alone(cli):
    store(cli, "PRAGMA user_version = 99")
    done = cli("sessions")
    assert done.code == 2
    assert "Upgrade thinkcli" in done.err


def test_conversations_are_listed_searched_and_exported_with_their_tool_calls(ask, cli, host):
    host.answers(chat(call("lookup", '{"port": "Oslo"}')), chat("High tide"))
    tools = cli.write("tools.json", {"name": "lookup"})
    ask("When?", "--session", "tides", "--tools", tools, "-f", cli.write("chart.png", b"PNG"))
    result = {"role": "tool", "tool_call_id": "call_a", "content": "At noon"}
    cli("chat", "-c", "--request", "-", input=json.dumps({"messages": [result]}))

    _, row = cli("sessions").out.splitlines()
    assert all(cell in row for cell in ("tides", "deepseek-flash", "When?"))
    assert "High tide" in cli("sessions", "search", "HIGH").out
    exported = cli("sessions", "export").out
    assert all(text in exported for text in ("*(an image)*", 'lookup {"port": "Oslo"}', "At noon"))
