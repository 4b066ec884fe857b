"""Living in the chat, in a pseudo-terminal: getting started, writing, getting things out and finding them again."""

import base64
import re
import sys
import threading

import pytest

from tests.helpers.children import MCP_SERVER
from tests.helpers.cli import KEY
from tests.helpers.hosts import HANG, refusal
from tests.helpers.streams import call, chat, chunk, think

CODE = "Two ways:\n\n```python\nprint(1)\n```\n\n- or\n  ```sh\n  echo 推理\n  ```"
LONG_THOUGHT = "".join(f"thought {number}.\n" for number in range(200))


def contents(host):
    return [message["content"] for message in host.bodies[-1]["messages"]]


# Getting started


def test_with_nothing_set_up_a_provider_and_a_key_are_asked_for(start, cli, host):
    host.answers(chat("Hello"))
    cli.settings(f'hosts.kimi.base_url = "{host.url}"')
    terminal = start("chat")
    terminal.see("Pick a number")
    terminal.send("kimi\r")
    terminal.see("not shown")
    terminal.send(f"{KEY}\r")
    terminal.enter("hi", then="Hello")
    assert KEY.encode() not in terminal.raw
    assert cli("two words").out == "Hello\n"


def test_a_server_with_one_model_needs_no_name(cli, host):
    host.answers(chat("Hello"))
    host.models = ["only"]
    cli("chat", "--base-url", host.url, "hi")
    host.models = ["one", "two"]
    assert "one, two" in cli("chat", "--base-url", host.url, "hi").err
    assert [body["model"] for body in host.bodies] == ["only"]


@pytest.mark.parametrize("columns", [80, 40])
def test_bare_commands_list_the_choices(talk, cli, columns):
    cli.settings('[presets.brief]\nmodel = "deepseek-v4-pro"\neffort = "low"\nsystem = "Be brief."\nmax_tokens = 9')
    terminal = talk(columns=columns)
    terminal.enter("/model", then="• deepseek-flash")
    terminal.enter("/effort", then="has off, low, high, max")
    terminal.enter("/budget 4k", then="whole number")
    terminal.enter("/preset brief", then="low · preset brief")
    terminal.enter("/quit", then="/quit")
    assert terminal.finish() == 0
    body = cli.body("-p", "deepseek", "--preset", "brief", "--effort", "max")
    assert (body["messages"][0]["content"], body["max_tokens"], body["reasoning_effort"]) == ("Be brief.", 9, "max")


# Writing and stopping


def test_ctrl_j_and_the_editor(talk, host):
    host.answers(chat("R1"), chat("R2"))
    editor = f"{sys.executable} -c \"import sys; open(sys.argv[1], 'a').write(' edited')\""
    terminal = talk(env={"VISUAL": editor})
    terminal.enter("a\nb", then="R1")
    terminal.prompt()
    terminal.send("draft\x18\x05")
    terminal.see("draft edited")
    terminal.send("\r")
    terminal.see("R2")
    assert contents(host) == ["a\nb", "R1", "draft edited"]


def test_esc_stops_a_reply_and_eats_no_key(talk, host):
    host.answers([chunk("So far"), HANG], chat("R2"))
    terminal = talk()
    terminal.enter("one", then="So far")
    terminal.send("\x1b[A\x1b[Bx\x7f")  # an arrow key begins like Esc
    terminal.send("\x1btwo\r")
    terminal.see("R2")
    assert contents(host) == ["one", "So far", "two"]


@pytest.mark.parametrize("key", ["\x03", "\x1b"])
def test_what_is_typed_during_a_reply_shows_and_a_stop_does_not_send_it(talk, host, key):
    host.answers([chunk("So far"), HANG])
    terminal = talk()
    terminal.enter("one", then="So far")
    terminal.send("next 推理\r")
    terminal.see("› next 推理")
    terminal.send(key)
    terminal.until(lambda: re.search(r"Stopped\..*› next 推理$", terminal.up_to_cursor, re.DOTALL))
    terminal.send("\x15\x04")
    terminal.finish()
    assert len(host.requests) == 1


def test_a_stopped_prompt_is_left_out_unless_it_is_retried(talk, host):
    host.answers([HANG], chat("R1"), [HANG], chat("R2"))
    terminal = talk(lines=60)
    for stopped, then, answer in (("dropped", "one", "R1"), ("two", "/retry", "R2")):
        host.hanging.clear()
        terminal.enter(stopped, then=stopped)
        terminal.until(host.hanging.is_set)
        terminal.send("\x03")
        terminal.until(lambda: terminal.up_to_cursor.endswith("again.\n\n›"))
        terminal.enter(then, then=answer)
    assert contents(host) == ["one", "R1", "two"]


def test_stopping_a_retry_keeps_the_good_answer(talk, cli, host):
    host.answers(chat("Good"), [chunk("Wor"), HANG])
    terminal = talk()
    terminal.enter("one", then="Good")
    terminal.enter("/retry", then="Wor")
    terminal.send("\x03")
    terminal.see("Stopped.")
    terminal.prompt()
    assert [it["content"] for it in cli.body("-c")["messages"]] == ["one", "Good", "hi"]


def test_files_can_be_added_and_dropped(talk, cli, host):
    host.answers(chat("R1"))
    for name in ("a.py", "b.py", "my notes.md"):
        cli.write(name, f"in {name}")
    terminal = talk()
    terminal.enter("/file *.py", then="a.py, b.py go")
    terminal.enter("/file my notes.md", then="b.py, my notes.md go")
    terminal.enter("/drop b.py", then="a.py, my notes.md go")
    terminal.enter("read", then="R1")
    assert re.findall("in (.*)", contents(host)[0]) == ["a.py", "my notes.md"]


# Reading


def test_a_thought_that_is_unfolded_stands_above_the_answer(talk, host):
    first, second = threading.Event(), threading.Event()
    host.answers(
        [chunk(think(LONG_THOUGHT)), first, *chat("Four")], [chunk(think(LONG_THOUGHT)), chunk("Five"), second, *chat()]
    )
    terminal = talk()
    terminal.enter("one", then="to unfold")
    terminal.send("\x14")
    terminal.see("to fold")
    first.set()
    terminal.enter("two", then="Five")
    terminal.send("\x14")
    terminal.see("to fold")
    second.set()
    terminal.prompt()
    assert re.findall(r"thought 199|Four|Five", terminal.text) == ["thought 199", "Four", "Five"]


def test_a_long_thought_opens_on_the_alternate_screen(talk, host):
    host.answers(chat(think(LONG_THOUGHT), "Four"))
    terminal = talk()
    terminal.enter("one", then="Four")
    terminal.prompt()
    terminal.send("draft\x14")
    terminal.see("q closes")
    assert ("thought 0." in terminal.visible, "thought 199." in terminal.visible) == (True, False)
    terminal.send("G")
    terminal.see("100%")
    terminal.send("q")
    terminal.until(lambda: b"draft" in terminal.raw.partition(b"\x1b[?1049l")[2])
    before, _, rest = terminal.raw.partition(b"\x1b[?1049h")
    assert b"thought 0." not in before + rest.partition(b"\x1b[?1049l")[2]


def test_chinese_bold_and_breaks_in_cells(talk, host):
    answer = "**容量：**决定，注意**“突发”**流量，用Go**很快**。\n\n| a | b |\n|-|-|\n| one<br>two | `<br>` |"
    host.answers(chat(think("Hm"), answer))
    terminal = talk("hi")
    terminal.finish()
    assert "容量：决定，注意“突发”流量，用Go很快。" in terminal.text
    assert "one │ <br>\ntwo │" in terminal.text
    assert "\x1b[1m“突发”".encode() in terminal.raw


def test_an_approval_shows_a_long_argument_once_and_a_refusal_has_a_reason(talk, host):
    text = "".join(f"line {number} of it\\n" for number in range(12))
    host.answers(chat(call("add", f'{{"a": "{text}"}}')), chat("Fine"))
    terminal = talk("--mcp", MCP_SERVER, lines=60)
    terminal.enter("/tools", then="asks")
    assert re.search(r"\n  add +asks", terminal.text)
    terminal.enter("go", then="[3] no:")
    assert (terminal.text.count("line 0 of it"), "  │ line 11 of it" in terminal.text) == (1, True)
    terminal.send("no, use the other file\r")
    terminal.see("Fine")
    assert contents(host)[-1].endswith("Their reason: use the other file")


# Getting things out


def test_code_alone(ask, host):
    host.answers(chat(think("Hm"), CODE), chat("No code."))
    assert [(done.code, done.out) for done in (ask("hi", "--code"), ask("hi", "--code"))] == [
        (0, "print(1)\n"),
        (1, ""),
    ]


def test_copy_and_save(talk, cli, host):
    host.answers(chat(CODE))
    notes = cli.write("notes.md", "Mine")
    terminal = talk(lines=60)
    terminal.enter("hi", then="echo")
    terminal.enter("/copy", then="Copied the answer")
    terminal.enter("/copy 2", then="Copied code block 2")
    terminal.enter("/copy 3", then="numbered 1 to 2")
    copied = [base64.b64decode(it).decode() for it in re.findall(rb"\x1b\]52;c;(.*?)\x07", terminal.raw)]
    assert copied == [CODE, "echo 推理"]
    terminal.enter("/save 1 one.py", then="Saved code block 1")
    terminal.enter("/save notes.md", then="Replace it?")
    terminal.send("\r")
    terminal.see("Nothing was saved")
    assert ((cli.folder / "one.py").read_text("utf-8"), notes.read_text("utf-8")) == ("print(1)\n", "Mine")


# Finding it again, and going on for long


def test_search_rename_and_limit(ask, cli, host):
    host.answers(chat("令牌桶算法 100%"), chat("École"))
    ask("first")
    ask("second")
    cli("sessions", "rename", "1", "buckets")

    def found(*arguments):
        return [it["id"] for it in cli("sessions", *arguments, "--json").json["sessions"]]

    assert [found("search", text) for text in ("牌桶", "éCOLE", "BUCKET", "%", "_", "role")] == [
        [1],
        [2],
        [1],
        [1],
        [],
        [],
    ]
    assert found("-n", "1") == [2]


@pytest.mark.parametrize("columns", [80, 40])
def test_resume_with_the_picker_and_leave_with_totals(ask, talk, cli, host, columns):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 500}}
    host.answers(*(chat(answer, usage=usage) for answer in ("Older answer", "Newer answer", "R3")))
    cli.settings("hosts.deepseek.price = { input = 10, cached = 2, output = 400 }")
    ask("older")
    ask("newer")
    terminal = talk(columns=columns)
    terminal.enter("/resume", then="older")
    terminal.send("\x1b[B\r")
    terminal.see("Older answer")
    terminal.enter("more", then="R3")
    terminal.prompt()
    terminal.send("\x04")
    terminal.finish()
    assert contents(host) == ["older", "Older answer", "more"]
    assert "2 turns · 2,000 in (1,000 cached) · 20 out · $0.020" in " ".join(terminal.text.split())
    assert "thinkcli chat --session 1" in terminal.text


def test_a_full_context_offers_what_helps(talk, cli, host):
    full = refusal("This model's maximum context length is 99 tokens.")
    host.answers(chat("R1"), chat("R2"), full, refusal("No."), chat("The gist."), chat("R3"), chat("R4"))
    terminal = talk(lines=60)
    terminal.enter("one", then="R1")
    terminal.enter("two", then="R2")
    terminal.enter("three", then="/compact summarises")
    terminal.enter("/compact", then="nothing has changed")
    terminal.enter("/compact", then="in place of 1 turn")
    terminal.enter("/retry", then="R3")
    summary, *rest = contents(host)
    assert (summary.endswith("The gist."), rest) == (True, ["two", "R2", "three"])
    terminal.enter("/undo", then="Took back")
    terminal.send("\x03")
    terminal.enter("four", then="R4")
    assert contents(host)[1:] == ["two", "R2", "four"]
    assert re.findall(r"R\d", cli("sessions", "export").out) == ["R1", "R2", "R4"]
