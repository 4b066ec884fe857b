import signal

import pytest

from tests.helpers.children import ACP_AGENT, assert_gone
from tests.helpers.systems import needs_posix, needs_signals


@pytest.fixture
def ask(cli):
    return lambda *arguments: cli("chat", "--acp", ACP_AGENT, "--json", *arguments)


def test_message_chunks_are_split_and_thought_chunks_are_not(ask, cli):
    reply = ask("tags").json
    assert (reply["reasoning"], reply["answer"]) == ("<think>kept</think>\n\nAdd.", "4")
    assert_gone(cli)


def test_permission_is_denied_with_no_terminal_and_the_last_thought_is_promoted(ask, cli):
    done = ask("tool", "--record", "turn.jsonl")
    assert (done.code, done.json["reasoning"], done.json["answer"]) == (0, "Look.", "You said no.")
    assert (done.codes, done.json["tool_calls"][0]["arguments"]) == (
        ["tool-refused", "answer-promoted"],
        {"path": "notes"},
    )
    cli.write("site/sitecustomize.py", "import sys; sys.modules['acp'] = None")
    replayed = cli("replay", "turn.jsonl", "--json", env={"PYTHONPATH": "site"})
    assert (replayed.code, replayed.json["answer"]) == (0, "You said no.")


def test_a_tool_can_be_allowed_by_its_title(ask):
    assert ask("tool", "--allow", "read").json["answer"] == "You said yes."


@pytest.mark.parametrize(
    ("flags", "effort", "codes"),
    [(["--thinking", "off"], "none", []), (["--effort", "medium"], "high", ["effort-changed"])],
)
def test_thinking_maps_to_the_agents_own_option(ask, flags, effort, codes):
    done = ask("state", *flags)
    assert (done.json["answer"].split()[0], done.codes) == (effort, codes)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["die"], "exited. It wrote: segfault"),
        pytest.param(["junk"], "not JSON-RPC: 'Loading...'", marks=needs_posix("/dev/stdout")),
    ],
)
def test_a_failing_agent_keeps_what_had_arrived(ask, cli, flags, words):
    done = ask(*flags)
    assert (done.code, done.json["answer"]) == (1, "So far")
    assert words in done.json["error"]
    assert_gone(cli)


@needs_signals
def test_ctrl_c_cancels(cli):
    process = cli.start("chat", "--acp", ACP_AGENT, "wait")
    assert process.stdout.read(6) == b"So far"
    process.send_signal(signal.SIGINT)
    assert cli.finish(process).code == 130
    assert (cli.folder / "cancelled").exists()
    assert_gone(cli)


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("no-such-agent", 2, "Cannot start"),
        pytest.param("true", 3, "exited", marks=needs_posix("true program")),
    ],
)
def test_an_agent_that_does_not_start(cli, command, code, words):
    done = cli("chat", "--acp", command, "hi")
    assert done.code == code
    assert words in done.err
