"""Tool loops, against hosts that enforce their own send-back rules."""

import json
import os
import signal

import pytest

from tests.helpers.children import MCP_SERVER, assert_gone, canned_mcp_server, wait_for
from tests.helpers.cli import ROOT
from tests.helpers.streams import call, chat, think
from tests.helpers.strict_hosts import ARGUMENTS, HOSTS
from tests.helpers.systems import needs_posix, needs_signals

MCP = ["--mcp", MCP_SERVER]


def server_with_a_tool(name, result):
    tool = {"name": name, "inputSchema": {"type": "object"}}
    return canned_mcp_server({"tools/list": {"tools": [tool]}, "tools/call": result})


QUICK_MCP = ["--mcp", server_with_a_tool("add", {"content": [{"type": "text", "text": "5"}]})]
"""For tests that do not depend on the official SDK's server, which is slow to start."""


@pytest.mark.parametrize("provider", HOSTS)
def test_a_two_step_loop_and_its_resumption(ask, cli, host, provider):
    host.answers(HOSTS[provider])
    done = ask("Sum", "-p", provider, *QUICK_MCP, "--allow", "add")
    assert (done.code, done.out) == (0, "Ten\n"), done.err
    shown = [line for line in done.err.splitlines() if line != "Adding."]
    assert shown == ["Step 0", f"→ add {ARGUMENTS}", "← 5", "Step 1", f"→ add {ARGUMENTS}", "← 5", "Step 2"]
    assert_gone(cli)
    assert cli("chat", "--continue", "Again", *QUICK_MCP).out == "Ten\n"


@pytest.mark.parametrize("provider", HOSTS)
def test_declared_tools_are_answered_by_a_script(ask, cli, host, provider):
    host.answers(HOSTS[provider])
    cli.write("tools.json", {"name": "add", "parameters": {"type": "object"}})
    reply = ask("Sum", "-p", provider, "--tools", "tools.json", "--json").json
    for _ in range(2):
        assert reply["tool_calls"][0]["arguments"] == {"a": 2, "b": 3}
        result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "5"}
        reply = cli("chat", "-c", "--request", "-", "--json", input=json.dumps({"messages": [result]})).json
    assert reply["answer"] == "Ten"


def test_no_terminal_and_no_allowance_is_a_refusal(ask, cli, host):
    host.answers(HOSTS["deepseek"])
    done = ask("Sum", *MCP, input="yes\n")
    assert "add was refused" in done.err
    assert not (cli.folder / "ran").exists()
    assert host.bodies[1]["messages"][-1]["content"] == "Error: The user did not allow this call."


def test_failures_go_back_to_the_model_and_keys_stay_here(ask, cli, host):
    names = ["broken", "add", "add", "absent", "secrets"]
    arguments = ["{}", '{"a": ', '{"a": "x"}', "{}", "{}"]
    host.answers(chat(*(call(names[at], arguments[at], f"c{at}", at) for at in range(5))), chat("Sorry"))
    cli.settings(f"[mcp.sums]\ncommand = {json.dumps(MCP_SERVER)}\nallow = {json.dumps(names)}\nenv.OWN_TOKEN = 'a'")
    results = ask("Go", "--json").json["tool_results"]
    assert [result["failed"] for result in results] == [True, True, True, True, False]
    assert results[-1]["text"] == "OWN_TOKEN"
    assert [message["content"] for message in host.bodies[1]["messages"][2:]] == [result["text"] for result in results]


def test_steps_are_bounded(ask, host):
    host.answers(chat(call("add", ARGUMENTS)))
    done = ask("Sum", *QUICK_MCP, "--allow", "add", "--max-steps", "3", "--json")
    assert (done.code, len(host.requests)) == (1, 3)
    assert "--max-steps" in done.json["error"]


@needs_signals
def test_ctrl_c_in_a_tool_leaves_a_sound_history_and_no_child(cli, host):
    host.answers(chat(think("Step 0"), call("forever", id="c0")), HOSTS["deepseek"])
    process = cli.start("chat", *host.flags, "Wait", *MCP, "--allow", "forever")
    wait_for((cli.folder / "ran").exists)
    process.send_signal(signal.SIGINT)
    assert cli.finish(process).code == 130
    assert_gone(cli)
    assert cli("chat", "-c", "Go on").code == 0


@pytest.mark.parametrize("command", ["no-such-server", pytest.param("sh -c 'echo oops >&2'", marks=needs_posix("sh"))])
def test_a_server_that_does_not_start(ask, host, command):
    done = ask("hi", "--mcp", command)
    assert (done.code, host.requests) == (2, [])
    assert "did not start" in done.err


@pytest.mark.parametrize("extra", ["mcp", "acp"])
def test_a_missing_extra_says_how_to_install_it(cli, host, extra):
    cli.write("site/sitecustomize.py", f"import sys; sys.modules[{extra!r}] = None")
    path = os.pathsep.join(["site", str(ROOT)])
    done = cli("chat", "hi", f"--{extra}", "x", *host.flags * (extra == "mcp"), env={"PYTHONPATH": path})
    assert done.code == 2
    assert f"thinkcli[{extra}]" in done.err


def test_an_image_in_a_result_reaches_the_model_as_an_image(ask, host):
    host.answers(chat(call("picture")), chat("A dot"))
    ask("Look", "-p", "anthropic", *MCP, "--allow", "picture")
    (result,) = host.bodies[1]["messages"][-1]["content"]
    assert [block["source"]["data"] for block in result["content"] if block["type"] == "image"] == ["AAAA"]


def test_a_server_that_repeats_its_cursor(ask):
    done = ask("hi", "--mcp", canned_mcp_server({"tools/list": {"tools": [], "nextCursor": "again"}}))
    assert done.code == 2
    assert "repeats a cursor" in done.err


def test_two_servers_tools_of_one_name_stay_apart(ask, host):
    host.answers(chat(call("who"), call("who_2", id="call_b", index=1)), chat("Done"))
    first, second = (server_with_a_tool("who", {"content": [{"type": "text", "text": text}]}) for text in ("A", "B"))
    done = ask("Go", "--mcp", first, "--mcp", second, "--allow", "who", "--allow", "who_2", "--json")
    assert [result["text"] for result in done.json["tool_results"]] == ["A", "B"]


def test_each_kind_of_content_in_a_result_reaches_the_model(ask, host):
    host.answers(chat(call("look")), chat("Done"))
    content = [
        {"type": "resource_link", "name": "Notes", "uri": "file:///notes.md"},
        {"type": "resource", "resource": {"uri": "file:///todo.md", "text": "Buy milk"}},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
    ]
    server = server_with_a_tool("look", {"content": content, "structuredContent": {"count": 3}})
    ask("Go", "--mcp", server, "--allow", "look")
    sent = host.bodies[1]["messages"][-1]["content"]
    assert all(text in sent for text in ("Notes: file:///notes.md", "Buy milk", "cannot be passed on", '{"count": 3}'))
