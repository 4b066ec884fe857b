"""Attaching folders, the default command, completion, keys and `config edit`."""

import json
import os
import re
import shlex
import sys

import pytest

from tests.helpers.cli import COMMAND
from tests.helpers.streams import call, chat
from tests.helpers.systems import needs_posix
from thinkcli.cli import default_command
from thinkcli.conversation import processes


@pytest.mark.parametrize("name", ["app", "app/**/*"])
def test_a_folder_or_a_glob_skips_files_and_says_so(cli, name):
    cli.write(".gitignore", "*.log\nbuild/\n")
    cli.write("app/sub/.gitignore", "!kept.log\n")
    for path in ("a.py", "sub/kept.log", "b.log", "build/c.py", ".env", "server.pem"):
        cli.write(f"app/{path}", "text")
    cli.write("app/data.bin", b"\0\1")
    cli.write("app/old.txt", "café".encode("latin-1"))
    done = cli("chat", "hi", "-p", "deepseek", "--dry-run", "--json", "-f", name)
    assert re.findall(r'<file name=\\"(.*?)\\"', json.dumps(done.json["body"])) == ["a.py", "kept.log"]
    for words in ("b.log, build (ignored", "data.bin (binary)", "server.pem (possibly secret)", "old.txt (to be"):
        assert words in done.err


def test_an_ignored_folder_or_a_hidden_file_can_be_named(cli):
    cli.write(".gitignore", "build/\n")
    cli.write("build/a.py", "built")
    cli.write(".hidden", "unseen")
    body = str(cli.body("-p", "deepseek", "-f", "build", "-f", ".hidden"))
    assert "built" in body
    assert "unseen" in body


def test_another_encoding_is_refused_with_the_cure(cli):
    done = cli("chat", "hi", "-p", "deepseek", "--dry-run", "-f", cli.write("old.txt", "café".encode("latin-1")))
    assert done.code == 2
    assert "Save it as UTF-8" in done.err


@pytest.mark.parametrize(
    ("line", "piped", "is_chat"),
    [
        ("-c", False, True),
        ("what is this", False, True),
        ("prove it", False, True),
        ("", True, True),
        ("review", True, True),
        ("", False, False),
        ("review", False, False),
        ("chta -p glm", True, False),
        ("confg set model x", False, False),
        ("--show-completion", False, False),
    ],
)
def test_what_means_chat(monkeypatch, line, piped, is_chat):
    monkeypatch.setattr(default_command, "_has_piped_input", lambda: piped)
    assert default_command.means_chat(line.split(), ["chat", "config", "probe"]) == is_chat


@needs_posix("a shell")
def test_piped_input_stays_in_the_conversation(start, host, monkeypatch):
    host.answers(chat("First"), chat("Second"))
    monkeypatch.setattr(
        "tests.helpers.terminal.COMMAND", ["sh", "-c", f'echo a-diff | {shlex.join(COMMAND)} "$@"', "-"]
    )
    terminal = start("-i", "Review", *host.flags)
    terminal.see("First")
    terminal.enter("More", then="Second")
    assert re.search("a-diff.*Review.*First.*More", str(host.bodies[1]))


def test_continue_in_a_terminal_passes_over_a_script(talk, ask, host):
    host.answers(chat("Fine"))
    talk("mine").finish()
    ask("script")
    talk("-c", "more").finish()
    assert host.bodies[-1]["messages"][0]["content"] == "mine"


def test_a_missing_key_is_asked_for(start, cli, host):
    host.answers(chat("Fine"))
    cli.settings(f'hosts.kimi.base_url = "{host.url}"')
    terminal = start("chat", "-p", "kimi", "hi")
    terminal.see("Key for kimi")
    terminal.send("typed-key\r")
    assert terminal.finish() == 0
    assert host.requests[0].headers["authorization"] == "Bearer typed-key"


def test_providers_with_keys_come_first(cli):
    def offered(*words):
        env = {"COMP_WORDS": "\n".join(["thinkcli", *words]), "COMP_CWORD": str(len(words))}
        return cli(env=env | {"_THINKCLI_COMPLETE": "complete_bash"}).out.split()

    assert offered("chat", "-p", "d")[0] == "deepseek"
    assert "kimi" not in offered("chat", "-p", "")
    assert "glm-5.3" in offered("chat", "-m", "glm", ":")
    assert "glm-5.3" in offered("serve", "glm", ":", "glm-5")
    is_set = [" set " in row for row in cli("models").out.splitlines()[1:]]
    assert is_set == sorted(is_set, reverse=True)


@pytest.mark.parametrize(("added", "code"), [("retries = 1", 0), ("modle = 1", 2)])
def test_config_edit_checks_the_result_and_keeps_it(cli, added, code):
    path = cli.settings("# why\n")
    editor = shlex.join([sys.executable, "-c", f"import sys; open(sys.argv[1], 'a').write({added!r})"])
    done = cli("config", "edit", env={"VISUAL": editor})
    assert (done.code, "modle" in done.err) == (code, bool(code))
    assert path.read_text("utf-8") == f"# why\n{added}"


def test_each_question_follows_its_own_call(talk, cli, host):
    host.answers(chat(call("now"), call("today", id="call_b", index=1)), chat("Done"))
    terminal = talk("--tools", cli.write("tools.json", [{"name": "now"}, {"name": "today"}]))
    terminal.enter("Time?", then="Result of now")
    terminal.send("noon\r")
    terminal.see("Result of today")
    assert re.search("→ now.*\nResult of now.*\n←.*\n→ today.*\nResult of today", terminal.text), terminal.text
    terminal.send("\x1b")
    terminal.enter("Go on", then="Done")
    assert "The user stopped this call" in host.bodies[1]["messages"][-2]["content"]


@pytest.mark.parametrize(("mark", "command"), [("pipx_metadata.json", "pipx inject"), ("uv-receipt.toml", "uv pip")])
def test_the_hint_for_an_extra_fits_the_installer(tmp_path, monkeypatch, mark, command):
    (tmp_path / mark).touch()
    monkeypatch.setattr(sys, "prefix", os.fspath(tmp_path))
    with pytest.raises(processes.UsageError, match=command):
        processes.start_loop(None, "absent", "absent>=1")


@pytest.mark.parametrize("command", ["chat", "compare", "sessions"])
def test_help_has_no_numeric_ranges(cli, command):
    assert not re.search("x[<>]=", cli(command, "--help").out)
