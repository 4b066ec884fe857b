"""Nothing goes to a model that the user did not mean to send, and what does go is shown."""

import glob
import shlex

import pytest

from tests.helpers.cli import COMMAND
from tests.helpers.streams import chat
from tests.helpers.systems import needs_posix
from thinkcli.cli import _COMMANDS, default_command
from thinkcli.core.errors import UsageError
from thinkcli.store import attachments
from thinkcli.ui.plain.status_lines import fits_on_a_line, laid_out
from thinkcli.ui.repl.mentions import mentioned_paths
from thinkcli.ui.repl.pastes import Pastes


@pytest.mark.parametrize("name", ["~", "./", "*.*", "~a\0b", "a\0/*"])
def test_a_mention_needs_a_real_name(name):
    assert mentioned_paths(f"what does @{name} mean") == []


def test_a_paste_does_not_search_the_disk(monkeypatch):
    monkeypatch.setattr(glob, "iglob", None)
    assert Pastes().add("see @**/x").startswith("[Paste")


def test_a_folder_waits_for_a_second_enter(talk, cli, host):
    host.answers(chat("R1"))
    cli.write("src/a.py", "in a")
    terminal = talk()
    terminal.prompt()
    terminal.send("Read @src\r")
    terminal.until(lambda: "Enter again" in terminal.text or host.bodies)
    assert not host.bodies
    assert "src/a.py goes" in terminal.text
    terminal.until(lambda: terminal.text.count("› Read @src") == 2)
    terminal.send("\r")
    terminal.see("R1")
    assert str(host.bodies[0]).count("in a") == 1


@pytest.mark.parametrize(
    "line", ["key deepseek", "-m m config key x", "conf key x", "Config key x", "--json sessions list", "list sessions"]
)
def test_a_misplaced_command_is_refused(line):
    with pytest.raises(UsageError) as refusal:
        default_command.means_chat(line.split(), _COMMANDS)
    assert "thinkcli chat" in refusal.value.with_hint


@pytest.mark.parametrize("line", ["-m m explain language models", "-m chat hi", "--session config"])
def test_a_command_name_elsewhere_is_chat(line):
    assert default_command.means_chat(line.split(), _COMMANDS)


def test_a_folder_leaves_out_secrets_and_excluded_files(cli):
    names = "client_secret.json service-account.json id_rsa_work prod.env.local secrets.py terraform.tfstate.backup"
    for name in [*names.split(), "mine.txt", "a.py"]:
        cli.write(f"app/{name}", "text")
    cli.write("app/deploy.txt", "text\n" * 3000 + "-----BEGIN RSA PRIVATE KEY-----\n")
    cli.write(".git/info/exclude", "/app/mine.txt\n")
    assert [file.path.name for file in attachments.attach([str(cli.folder / "app")])] == ["a.py"]


@needs_posix("a shell")
def test_the_opening_message_attaches_files_and_reports_piped_text(start, cli, host, monkeypatch):
    host.answers(chat("R1"))
    cli.write("a.py", "in a")
    monkeypatch.setattr("tests.helpers.terminal.COMMAND", ["sh", "-c", f'echo x | {shlex.join(COMMAND)} "$@"', "-"])
    terminal = start("-i", "summarise @a.py", *host.flags)
    terminal.see("R1")
    assert "in a" in str(host.bodies[0])
    assert "› summarise @a.py" in terminal.text
    assert "piped text" in terminal.text


def test_a_short_argument_of_several_lines_is_shown_as_lines():
    assert not fits_on_a_line({"code": 'def f():\n    return "é"\n'})
    assert laid_out({"edits": [{"new": "a\n  \x1bb"}]}) == "  edits[0].new:\n  │ a\n  │   ␛b"
