import re
import signal
import threading

import pytest

from tests.helpers.children import ACP_AGENT, MCP_SERVER
from tests.helpers.hosts import HANG, refusal
from tests.helpers.streams import call, chat, chunk, think

THOUGHTS = "".join(f"thought {number}.\n" for number in range(12))


def said(host):
    return [body["messages"][-1]["content"] for body in host.bodies]


def test_the_panel_folds_and_unfolds_during_stalls(talk, host):
    first, second = threading.Event(), threading.Event()
    usage = {"prompt_tokens": 9, "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 40}}
    host.answers([chunk(think(THOUGHTS)), first, chunk("Four"), second, *chat(usage=usage)])
    terminal = talk("hi")
    terminal.see("Ctrl+T to unfold")
    assert re.findall(r"thought (\d+)", terminal.visible) == ["8", "9", "10", "11"]
    for gate in (first, second):
        terminal.send("\x14")
        terminal.see("thought 0.")
        terminal.send("\x14")
        terminal.until(lambda: "thought 0." not in terminal.text)
        gate.set()
        terminal.see("Four")
    assert terminal.finish() == 0
    settled, answer, footer = filter(None, terminal.text.splitlines())
    assert re.fullmatch(r"▸ Thought for \d+\.\d s · ~\d+ tokens", settled)
    assert answer == "Four"
    assert re.match(r"m · 9 in · 50 out \(40 reasoning\) · ~\$0.000063 · first token [\d.]+ s · [\d,]+ tok/s", footer)


@pytest.mark.parametrize(("display", "count"), [("expanded", 1), ("hidden", 0)])
def test_reasoning_taller_than_the_screen(talk, host, display, count):
    host.answers([chunk(think(THOUGHTS)), gate := threading.Event(), *chat("Four")])
    terminal = talk("hi", "--reasoning", display, lines=8)
    terminal.see("Thinking")
    gate.set()
    terminal.finish()
    assert [terminal.text.count(line) for line in THOUGHTS.splitlines()] == [count] * 12


def long_reply():
    marks = (f"m{number}x" for number in range(1000))
    blocks = [
        "# Title " + next(marks),
        "\n".join(f"- item **{next(marks)}** 推理模型😀" for _ in range(30)),
        " ".join(f"word {next(marks)}" for _ in range(300)),
        "".join(f"没有空格的文字{next(marks)}，" for _ in range(40)),
        "| a | b |\n|---|--:|\n" + "\n".join(f"| {next(marks)} | 表格 |" for _ in range(40)),
        "```python\n" + "\n\n".join(f"    x = '{next(marks)}'" for _ in range(40)) + "\n```",
    ]
    return "\n\n".join(blocks)


@pytest.mark.parametrize(
    ("columns", "resized", "opening"),
    [(80, 80, think("Hm")), (40, 40, ""), (50, 70, think("Hm")), (70, 30, think("Hm"))],
)
def test_every_line_lands_once_and_the_newest_is_always_visible(talk, host, columns, resized, opening):
    text = long_reply()
    stops = [text.index(f"m{number}x") + len(f"m{number}x") for number in (20, 150, 300, 350, 400, 440)]
    gates = [threading.Event() for _ in stops]
    pieces = [chunk(text[start:end]) for start, end in zip([0, *stops], stops, strict=False)]
    host.answers(
        [chunk(opening), *(it for pair in zip(pieces, gates, strict=True) for it in pair), *chat(text[stops[-1] :])]
    )
    terminal = talk("hi", columns=columns)
    for stop, gate in zip(stops, gates, strict=True):
        terminal.see(re.findall(r"m\d+x", text[:stop])[-1])
        if gate is gates[0]:
            terminal.resize(resized)
        gate.set()
    assert terminal.finish() == 0
    assert re.findall(r"m\d+x", terminal.text) == re.findall(r"m\d+x", text)


def test_a_resize_while_the_panel_shows(talk, host):
    host.answers([chunk(think(THOUGHTS)), gate := threading.Event(), *chat("Four")])
    terminal = talk("hi")
    terminal.see("Ctrl+T to unfold")
    terminal.resize(40)
    terminal.see("unfold ─╯")
    gate.set()
    terminal.finish()
    assert not set("╭│╰") & set(terminal.text)


def test_code_can_be_copied_and_tags_stay_visible(talk, host):
    answer = "Use <think> and <result>4</result>, [red]x[/red] and [docs](http://a.invalid).\n\n"
    host.answers(chat(think("Hm"), answer, "```python\nif x:\n    y()\n```"))
    terminal = talk("hi", columns=100)
    terminal.finish()
    assert "Use <think> and <result>4</result>, [red]x[/red] and docs (http://a.invalid)." in terminal.text
    assert b"\r\nif x:\r\n    y()\r\n" in re.sub(rb"\x1b\[[\d;]*m", b"", terminal.raw)
    assert re.search(rb"\x1b\[38;5;134mif", terminal.raw)


def test_mathematics_and_names_are_not_taken_for_markup(talk, host):
    kept = r"""17*23*2 and x**2 + y**2, a[i](x), __init__.py, \{1,2\}, \\server\.config
\(\odd{x}_{i} + *y*\) and $|x|_{a} = \odd\|y\|_{b}$
\[
+ \odd b^2 \\
- *c*
\]"""
    host.answers(chat(think("Hm"), kept, "\n- **A**nswer, 这是*重点*, $5 or **$6**, \\*, **$x$**"))
    terminal = talk("hi")
    terminal.finish()
    assert f"{kept}\n• Answer, 这是重点, $5 or $6, *, x" in terminal.text


@pytest.mark.parametrize("env", [{}, {"TERM": "dumb"}])
def test_no_control_sequence_gets_through(talk, host, env):
    evil = "\x1b]0;owned\x07\x1b[2J\x9b2J&#27;[2J\x08"
    host.answers(chat(*map(think, evil), *evil, call(evil, evil), error={"message": evil}))
    terminal = talk("hi", "--reasoning", "expanded", env=env)
    assert terminal.finish() == 1
    assert terminal.text.count("owned") >= 4
    assert not re.search(rb"\x1b\]|\x1b\[2J|[\x07\x08]|\xc2\x9b", terminal.raw)


@pytest.mark.parametrize(
    ("env", "banned"), [({"NO_COLOR": "1"}, rb"\x1b\[(\d+;)*[39]\d(;\d+)*m"), ({"TERM": "dumb"}, rb"\x1b")]
)
def test_no_color_and_dumb_terminals(start, env, banned):
    terminal = start("replay", "demo", "--reasoning", "expanded", env=env)
    assert terminal.finish() == 0
    assert "safe_length" in terminal.text
    assert not re.search(banned, terminal.raw)


def test_text_that_proves_to_be_reasoning_never_lands(talk, host):
    host.answers([chunk(THOUGHTS * 4), gate := threading.Event(), *chat("</think>Four")])
    terminal = talk("hi")
    terminal.see("thought 11.")
    gate.set()
    terminal.finish()
    assert "thought 11." not in terminal.text
    assert "Four" in terminal.text


def test_a_promoted_answer_shows_once_with_its_notice(start):
    terminal = start("replay", "deepseek/answer-in-reasoning", "--pace", "0.02", "--reasoning", "expanded")
    terminal.finish()
    assert terminal.text.count("91 = 7 x 13") == terminal.text.count("answer-promoted") == 1


def test_ctrl_c_stops_the_reply_and_keeps_the_chat(talk, host):
    host.answers([chunk("So far"), HANG], chat("Fine"))
    terminal = talk()
    terminal.enter("one", then="So far")
    terminal.send("\x03")
    assert host.client_left.wait(60)
    terminal.enter("two", then="Fine")
    terminal.prompt()
    terminal.send("\x04")
    assert terminal.finish() == 0
    assert [message["content"] for message in host.bodies[1]["messages"]] == ["one", "So far", "two"]


@pytest.mark.parametrize("prompt", [["hi"], []])
def test_sigterm_restores_the_terminal(talk, host, prompt):
    host.answers([chunk("So far"), HANG])
    terminal = talk(*prompt)
    if not prompt:
        terminal.enter("hi", then="hi")
    terminal.see("So far")
    terminal.child.kill(signal.SIGTERM)
    assert terminal.finish() == 130


def test_paste_new_lines_type_ahead_history_and_completion(talk, host):
    host.answers([chunk(think(THOUGHTS)), gate := threading.Event(), *chat("R1")], chat("R2"), chat("R3"), chat("R4"))
    terminal = talk()
    terminal.enter("\x1b[200~a\rb\r/new\x1b[201~", then="Thinking")
    terminal.send("ahead 推理\r\x14")
    terminal.see("thought 0.")
    gate.set()
    terminal.see("R2")
    terminal.enter("c\\\rd\x1b\re", then="R3")
    terminal.enter("\x1b[A!", then="R4")
    assert said(host) == ["a\nb\n/new", "ahead 推理", "c\nd\ne", "c\nd\ne!"]
    terminal.prompt()
    terminal.send("/effort xh")
    terminal.see("xhigh")


def test_a_standing_notice_is_given_once(talk, host):
    host.answers(chat("R1"), chat("R2"), chat("R3"))
    terminal = talk("--effort", "medium", lines=60)
    terminal.enter("one", then="R1")
    terminal.enter("two", then="R2")
    terminal.enter("/effort xhigh", then="effort xhigh")
    terminal.enter("three", then="R3")
    assert re.findall(r"(\w+) became", terminal.text) == ["medium", "xhigh"]


def test_an_agents_standing_notice_is_given_once(start):
    terminal = start("chat", "--acp", ACP_AGENT, "--temperature", "1", lines=60)
    terminal.enter("state", then="s1 1")
    terminal.prompt()
    terminal.send("state\r")
    terminal.until(lambda: terminal.text.count("s1 1") == 2)
    assert terminal.text.count("field-removed") == 1


def test_a_conversation_on_a_dumb_terminal(talk, host):
    host.answers(chat(think("Hm"), "Four"))
    terminal = talk(env={"TERM": "dumb"})
    terminal.enter("2+2?", then="Four")
    terminal.enter("/reasoning", then="/reasoning\nHm")
    assert b"\x1b" not in terminal.raw


def test_commands(talk, cli, host):
    host.answers(refusal("try later"), chat(think("First thought"), "R1"), chat("R2"), chat("R3"))
    terminal = talk(lines=60)
    terminal.enter("one", then="/retry sends")
    terminal.enter("/effort MAX", then="effort max")
    terminal.enter("/retry", then="R1")
    assert (said(host), host.bodies[1]["reasoning_effort"]) == (["one", "one"], "max")
    terminal.prompt()
    terminal.send("\x14")
    terminal.see("First thought")
    terminal.enter("/thinking of", then="Did you mean 'off'")
    terminal.enter("/thinking off", then="· thinking off")
    terminal.enter("/modle", then="Did you mean '/model'")
    terminal.enter("/model deepseek-v4-pro", then="deepseek:deepseek-v4-pro")
    terminal.enter("/system Be brief.", then="System prompt")
    terminal.enter(f"/file {cli.write('notes.txt', 'attached').name}", then="next message")
    terminal.enter("two", then="R2")
    assert [message["role"] for message in host.bodies[2]["messages"]] == ["system", "user", "assistant", "user"]
    assert "attached" in said(host)[2]
    terminal.enter("/request", then='"type": "disabled"')
    terminal.enter("/reasoning 2", then="numbered 1 to 1")
    terminal.enter("/new", then="New conversation")
    terminal.enter("three", then="R3")
    terminal.enter("/help", then="Alt+Enter")
    terminal.enter("/exit", then="/exit")
    assert terminal.finish() == 0
    assert [session["turns"] for session in cli("sessions", "--json").json["sessions"]] == [1, 2]


def test_a_call_waits_for_approval_and_each_thought_has_its_own_line(talk, cli, host):
    step = chat(think("Hm"), call("add", '{"a": 2, "b": 3}'))
    host.answers(step, step, step, chat(think("Hm"), "Five"))
    terminal = talk("Sum", "--mcp", MCP_SERVER, lines=60)
    terminal.see("[3] no:")
    terminal.send("n\r")
    terminal.until(lambda: terminal.text.count("[3] no:") == 2)
    assert not (cli.folder / "ran").exists()
    terminal.send("always\r")
    assert terminal.finish() == 0
    assert re.findall("▸|→|← add: Error|← add: 5|Five", terminal.text) == [
        "▸",
        "→",
        "← add: Error",
        *["▸", "→", "← add: 5"] * 2,
        "▸",
        "Five",
    ]


def test_the_user_types_a_declared_tools_result(talk, cli, host):
    host.answers(chat(call("now")), chat("It is noon"))
    terminal = talk("--tools", cli.write("tools.json", [{"name": "now"}]))
    terminal.enter("Time?", then="Result of now:")
    terminal.send("noon\r")
    terminal.see("It is noon")
    assert said(host) == ["Time?", "noon"]


def test_an_agent_asks_the_user_and_keeps_its_session(start):
    terminal = start("chat", "--acp", ACP_AGENT, lines=60)
    terminal.enter("tool", then="Allow read")
    terminal.send("1\r")
    terminal.see("You said yes.")
    terminal.enter("tool", then="scripted")
    terminal.until(lambda: terminal.text.count("Allow read") == 2)
    terminal.send("\x03")
    terminal.see("Stopped.")
    terminal.enter("state", then="low s1 1")


def test_a_stored_conversation_is_shown_as_it_looked(ask, start, host):
    host.answers(chat(think("Hm"), "- **Four**"))
    ask("2+2?")
    terminal = start("sessions", "show")
    terminal.finish()
    assert re.search(r"› 2\+2\?\s+▸ Thought.*\s+• Four", terminal.text)


def test_the_stop_key_shows_only_while_a_reply_streams(talk, host):
    host.answers([chunk("So far"), gate := threading.Event(), *chat(" so good")])
    terminal = talk("hi")
    terminal.see("Esc to stop")
    gate.set()
    terminal.finish()
    assert "Esc to stop" not in terminal.text


def test_colours_suit_the_terminal(start):
    terminal = start("replay", "demo", env={"TERM": "xterm", "COLORTERM": ""})
    assert terminal.finish() == 0
    assert b"38;5;" not in terminal.raw


def test_the_footer_is_one_line(talk, host):
    usage = {
        "prompt_tokens": 123456,
        "prompt_tokens_details": {"cached_tokens": 120000},
        "completion_tokens": 54321,
        "completion_tokens_details": {"reasoning_tokens": 50000},
    }
    host.answers(chat(think("Hm"), "Four", usage=usage))
    terminal = talk("hi", columns=80)
    terminal.finish()
    assert re.fullmatch(r"m · 123,456 in .* 54,321 out .*\$[\d.]+", terminal.text.strip().splitlines()[-1])


def test_a_tool_step_has_readable_arguments_a_spinner_and_no_footer(talk, host):
    host.answers(chat(call("add", '{"a": 2, "b": 3}')), chat(call("forever")))
    terminal = talk("Sum", "--mcp", MCP_SERVER, "--allow", "add", "--allow", "forever")
    terminal.see("Running forever")
    lines = [line for line in terminal.text.splitlines() if line]
    assert lines[-5:-2] == ["→ add (a: 2, b: 3)", "← add: 5", "→ forever"]
    terminal.send("\x1b")
    assert terminal.finish() == 130


def test_an_error_has_one_cure_and_no_code(talk, host):
    host.answers(refusal("Incorrect API key provided", status=401))
    terminal = talk("hi")
    terminal.finish()
    assert terminal.text.lower().count("check the key") == 1
    assert "[key-refused]" not in terminal.text


def test_an_error_wraps_at_words(cli, start):
    arguments = ("replay", "a-capture-that-is-not-there")
    terminal = start(*arguments, columns=40)
    terminal.finish()
    assert terminal.text.split() == cli(*arguments).err.split()
