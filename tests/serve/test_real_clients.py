"""serve, with real traffic and real coding agents from the folder THINKCLI_TEST_SHARED."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.cli import KEY, ROOT, SHARED, needs_shared
from tests.helpers.hosts import Response
from tests.helpers.sdk_clients import CLIENTS, ERRORS
from tests.helpers.serving import TOKEN
from tests.helpers.streams import chat, think
from tests.helpers.strict_hosts import chat_host

SHELL_TOOLS = {
    "Bash": {"command": "echo five"},
    "exec_command": {"cmd": "echo five"},
    "bash": {"command": "echo five", "description": "Say five"},
}
MODULES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "thinkcli-clients/node_modules")
AGENTS = {
    "claude": ["@anthropic-ai/claude-code-linux-x64/claude", "-p", "Sum", "--allowedTools", "Bash(echo *)"],
    "codex": [".bin/codex", "exec", "--skip-git-repo-check", "Sum"],
    "opencode": ["opencode-linux-x64/bin/opencode", "run", "Sum"],
}
OFFLINE = dict.fromkeys(
    ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS"],
    "1",
) | {"npm_config_offline": "true"}
pytestmark = needs_shared


def squashed(text):
    return "".join(text.split())


@pytest.mark.parametrize("wire", CLIENTS)
def test_real_streams_reach_each_sdk_with_the_expected_split(serve, host, wire):
    rows = map(json.loads, (SHARED / "corpus/exchanges.jsonl").read_text("utf-8").split("\n")[:-1])
    streams = [row for row in rows if row["expected"] and row["status"] == 200 and row["body"][:1] not in "{["]
    assert len(streams) > 100
    client = serve("vllm:any", "--no-save").client(wire)
    for row in streams:
        host.answers(Response([row["body"].encode(errors="replace")]))
        wanted = row["expected"]
        client.history = []
        if wanted["finish"] == "length" and wanted["tool_calls"]:
            continue  # a call that the token limit has cut is never passed on whole
        if wanted["finish"] in ("error", "truncated"):
            with pytest.raises(ERRORS):
                client.ask("Hi")
            continue
        seen = client.ask("Hi")
        assert (squashed(seen.reasoning), squashed(seen.answer)) == (
            squashed(wanted["reasoning"]),
            squashed(wanted["answer"]),
        ), row["source"]
        assert [list(call[1:]) for call in seen.calls] == wanted["tool_calls"], row["source"]


@pytest.mark.skipif(not os.environ.get("THINKCLI_TEST_AGENTS"), reason="THINKCLI_TEST_AGENTS is not set")
@pytest.mark.parametrize("as_child", [False, True], ids=["apart", "child"])
@pytest.mark.parametrize("agent", AGENTS)
def test_a_coding_agent_finishes_a_loop_against_a_strict_host(request, cli, agent, as_child):
    if not os.environ.get("THINKCLI_TEST_ISOLATED"):  # run this test again, where only loopback can be reached
        again = [SHARED / "clients/isolated", sys.executable, "-m", "pytest", "-n0", request.node.nodeid]
        done = subprocess.run(again, cwd=ROOT, env=os.environ | {"THINKCLI_TEST_ISOLATED": "1"}, capture_output=True)
        assert done.returncode == 0, done.stdout.decode()
        return

    def shell_tool(body):
        name = next(tool["function"]["name"] for tool in body["tools"] if tool["function"]["name"] in SHELL_TOOLS)
        return name, json.dumps(SHELL_TOOLS[name])

    host = request.getfixturevalue("host")
    strict = chat_host(think, shell_tool)
    host.answers(lambda body: strict(body) if body.get("tools") else chat("A title"))
    if as_child:
        program, *words = AGENTS[agent]
        cli.env = {"HOME": str(cli.folder), "PATH": os.environ["PATH"], "DEEPSEEK_API_KEY": KEY} | OFFLINE
        done = cli("serve", "deepseek:deepseek-flash", "--base-url", host.url, "--", MODULES / program, *words)
        assert "Ten" in done.out, done.err
    else:
        server = request.getfixturevalue("serve")("deepseek:deepseek-flash")
        done = subprocess.run([SHARED / "clients/run", agent, server.url, TOKEN, "Sum"], capture_output=True, text=True)
        assert "Ten" in done.stdout, done.stderr + server.log
    assert len([body for body in host.bodies if body.get("tools")]) == 3
    messages = [body for body in host.bodies if body.get("tools")][-1]["messages"]
    assert [it["reasoning_content"] for it in messages if it["role"] == "assistant"] == ["Step 0", "Step 1"]
    assert ["five" in it["content"] for it in messages if it["role"] == "tool"] == [True, True]
