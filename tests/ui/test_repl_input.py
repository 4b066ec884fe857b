"""The chat's status line, `@path`, pastes, choice of model and Ctrl+Z, in a pseudo-terminal."""

import shlex
import termios
import threading

import pytest

from tests.helpers.cli import COMMAND, KEY
from tests.helpers.streams import chat, chunk


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


def last_sent(host):
    return host.bodies[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("columns", "line"),
    [
        (100, "deepseek:deepseek-flash · effort low · system prompt · a.py · context 25% · $0.25"),
        (40, "deepseek-fl… · low · sys · 1 file · 25%"),
    ],
)
def test_the_status_line(talk, cli, host, columns, line):
    host.answers(chat("R1", usage={"prompt_tokens": 240, "completion_tokens": 10, "cost": 0.25}))
    cli.settings("hosts.deepseek.context_window = 1000")
    cli.write("a.py", "A")
    terminal = talk("--effort", "low", "--system", "Be brief.", columns=columns)
    terminal.enter("hi", then="R1")
    terminal.enter("/file a.py", then=f"›\n{line}")
    assert terminal.text.count(line) == 1


def test_help_fits_the_screen(talk):
    terminal = talk()
    terminal.enter("/help", then="suspend")
    terminal.prompt()
    assert "› /help" in terminal.visible


def test_only_a_typed_path_attaches_a_file(talk, cli, host):
    host.answers(chat("R1"), chat("R2"))
    for name in ("my notes.md", "a.py", "example.com", "pasted.txt"):
        cli.write(name, f"in {name}")
    terminal = talk()
    terminal.prompt()
    terminal.send("@my\t")
    terminal.see('@"my notes.md"')
    terminal.send(f" me@example.com @property {paste('@pasted.txt')} and @a.py?\r")
    terminal.see("R1")
    first = last_sent(host)
    assert (first.count("<file"), "in a.py" in first, "in my notes.md" in first) == (2, True, True)
    assert first.endswith("@property @pasted.txt and @a.py?")
    terminal.enter("/undo", then="Took back")
    terminal.send("\r")
    terminal.see("R2")
    assert last_sent(host) == first


def test_a_long_paste_is_folded_and_sent_whole(talk, host):
    host.answers(chat("R1"))
    terminal = talk()
    terminal.enter("Read " + paste("a line\r" * 50), then="R1")
    assert "› Read [Paste 1: 50 lines]" in terminal.text
    assert last_sent(host) == "Read " + "a line\n" * 50


def test_a_model_finds_its_provider_and_asks_for_its_key(talk, cli, host):
    host.answers(chat("R1"))
    cli.settings(f'hosts.kimi.base_url = "{host.url}"')
    terminal = talk(lines=40)
    terminal.enter("/model gml-5.3", then="Did you mean 'glm-5.3'?")
    terminal.enter("/model glm-5.3", then="glm:glm-5.3")
    terminal.enter("/model kimi-k3", then="not shown")
    terminal.send(f"{KEY}\r")
    terminal.enter("hi", then="R1")
    assert (host.bodies[0]["model"], KEY.encode() in terminal.raw) == ("kimi-k3", False)
    terminal.prompt()
    terminal.send("/model gpt")
    terminal.see(":gpt")
    assert terminal.visible.partition("/model gpt")[2].split()[0].startswith("openai:")


def test_rename_temperature_compact_and_clear(talk, cli, host):
    host.answers(chat("R1 " + "word " * 100), chat("The gist."), chat("R2"))
    terminal = talk()
    terminal.enter("/rename primes", then="now named")
    terminal.enter("/temperature hot", then="takes a number")
    terminal.enter("/thinking off", then="thinking off")
    terminal.enter("/temperature 0.5", then="temperature 0.5")
    terminal.enter("one", then="R1")
    terminal.enter("/compact", then="saves about")
    terminal.enter("/clear", then="New conversation")
    terminal.enter("two", then="R2")
    assert "R1" not in terminal.visible
    assert (len(host.bodies[-1]["messages"]), host.bodies[-1]["temperature"]) == (1, 0.5)
    assert "R1" in cli("sessions", "export", "primes").out


def test_ctrl_z_suspends_at_the_prompt_and_during_a_reply(start, host, monkeypatch):
    resumed = threading.Event()
    host.answers([chunk("So far\n\n"), resumed, *chat("The rest")])
    command = shlex.join([*COMMAND, "chat", *host.flags])
    monkeypatch.setattr("tests.helpers.terminal.COMMAND", ["sh", "-i"])
    terminal = start(env={"PS1": "shell>", "ENV": ""})

    def suspend_and_resume():
        terminal.send("\x1a")
        terminal.until(lambda: terminal.up_to_cursor.endswith("shell>"))
        assert not terminal.screen.cursor.hidden
        terminal.send("fg\r")

    def echoes():
        return termios.tcgetattr(terminal.child.child_fd)[3] & termios.ECHO

    terminal.send(f"{command}\r")
    terminal.prompt()
    suspend_and_resume()
    terminal.enter("one", then="So far")
    suspend_and_resume()
    terminal.until(lambda: terminal.text.count("shell>fg") == 2 and not echoes())
    resumed.set()
    terminal.see("The rest")
    terminal.enter("/quit", then="Resume:")
    terminal.until(echoes)
