"""The interactive chat loses no work and carries no hidden state, in a pseudo-terminal."""

import pytest

from tests.helpers.hosts import HANG
from tests.helpers.streams import chat, chunk, think

ESC, CTRL_C, UP = "\x1b", "\x03", "\x1b[A"
PRESETS = """
presets.review = { system = "Review it.", model = "deepseek-v4-pro", max_tokens = 9 }
presets.quick = { thinking = "off" }
"""


def contents(host):
    return [message["content"] for message in host.bodies[-1]["messages"]]


def priced(answer):
    return chat(answer, usage={"prompt_tokens": 100, "completion_tokens": 10})


def wait_for_editor(terminal, text):
    terminal.until(lambda: terminal.up_to_cursor.endswith(f"\n› {text}"))


def test_esc_during_a_thought_puts_the_question_and_its_files_back(talk, cli, host):
    host.answers([chunk(think("Pondering")), HANG], chat("R1"))
    terminal = talk("-f", cli.write("notes.md", "Pier four"))
    terminal.enter("why", then="Pondering")
    terminal.send(ESC)
    terminal.see("notes.md goes with your next message")
    wait_for_editor(terminal, "why")
    terminal.send(" not\r")
    terminal.see("R1")
    assert contents(host) == ['<file name="notes.md">\nPier four\n</file>\n\nwhy not']
    assert "notice" not in terminal.text


def test_up_recalls_a_discarded_question_and_a_cleared_draft(talk, host):
    host.answers([chunk(think("Pondering")), HANG], chat("R1"))
    terminal = talk()
    terminal.enter("why", then="Pondering")
    terminal.send(CTRL_C)
    terminal.see("Stopped.")
    terminal.prompt()
    terminal.send(f"half a draft{CTRL_C}")
    terminal.see("half a draft")
    terminal.prompt()
    terminal.send(UP)
    wait_for_editor(terminal, "half a draft")
    terminal.send(UP)
    wait_for_editor(terminal, "why")


def test_undo_refills_the_editor_and_its_cost_still_counts(talk, cli, host):
    host.answers(priced("R1"), priced("R2"))
    terminal = talk("-f", cli.write("notes.md", "Pier four"))
    terminal.enter("why", then="R1")
    terminal.enter("/undo", then="Took back")
    wait_for_editor(terminal, "why")
    terminal.send(" not\r")
    terminal.see("R2")
    assert contents(host) == ['<file name="notes.md">\nPier four\n</file>\n\nwhy not']
    terminal.enter("/usage", then="1 turn · 200 in · 20 out")
    assert "R1" not in cli("sessions", "export", "--json").out


def test_a_retry_keeps_every_attempt(talk, cli, host):
    host.answers(priced("First"), priced("Second"), [chunk("Thi"), HANG])
    terminal = talk()
    terminal.enter("why", then="First")
    terminal.enter("/model deepseek-v4-pro", then="deepseek:deepseek-v4-pro")
    terminal.enter("/retry", then="Second")
    terminal.enter("/retry", then="Thi")
    terminal.send(CTRL_C)
    terminal.enter("/usage", then="1 turn · 200 in · 20 out")
    export = cli("sessions", "export", "--json").json
    replies = [export["messages"][1], *(attempt["messages"][0] for attempt in export["attempts"])]
    assert [(it["origin"]["model"], it["parts"][0]["text"]) for it in replies] == [
        ("deepseek-v4-pro", "Second"),
        ("deepseek-flash", "First"),
        ("deepseek-v4-pro", "Thi"),
    ]
    assert export["usage"]["input_tokens"] == 200
    cli("sessions", "delete", export["id"])
    assert b"First" not in (cli.home / "sessions.db").read_bytes()


def test_a_preset_replaces_the_last_and_new_returns_to_the_launch(talk, cli, host):
    host.answers(chat("R1"), chat("R2"), chat("R3"))
    cli.settings(PRESETS)
    terminal = talk("--effort", "low", lines=50)
    terminal.enter("/preset review", then="preset review")
    terminal.enter("/preset quick", then="preset quick")
    terminal.enter("one", then="R1")
    terminal.enter("/preset review", then="deepseek-v4-pro · effort low")
    terminal.enter("two", then="R2")
    terminal.enter("/new", then="New conversation")
    terminal.enter("three", then="R3")
    sent = [
        (it["model"], it["messages"][0]["content"], it.get("max_tokens"), it.get("reasoning_effort"))
        for it in host.bodies
    ]
    assert sent == [
        ("deepseek-flash", "one", None, None),
        ("deepseek-v4-pro", "Review it.", 9, "low"),
        ("deepseek-flash", "three", None, "low"),
    ]


def test_a_resumed_conversations_preset_does_not_outlive_it(ask, start, cli, host):
    host.answers(chat("R1"), chat("R2"))
    cli.settings(PRESETS)
    ask("one", "--preset", "review")
    assert cli.body("-c", "--preset", "quick")["messages"][0]["content"] == "one"
    terminal = start("chat", "-c")
    terminal.enter("/new", then="New conversation")
    terminal.enter("two", then="R2")
    assert contents(host) == ["two"]


@pytest.mark.parametrize("later", ["mine", "/undo"])
def test_the_later_of_two_terminals_gets_a_copy(ask, talk, cli, host, later):
    host.answers(chat("R1"), chat("R2"), chat("R3"))
    ask("one", "--session", "shared")
    first, second = (talk("--session", "shared") for _ in range(2))
    second.prompt()
    first.enter("theirs", then="R2")
    first.prompt()
    second.enter(later, then="conversation-copied")

    def texts(name):
        return [it["parts"][0]["text"] for it in cli("sessions", "export", name, "--json").json["messages"]]

    assert texts("shared") == ["one", "R1", "theirs", "R2"]
    assert texts(2) == (["one", "R1", "mine", "R3"] if later == "mine" else [])


@pytest.mark.parametrize(
    ("cell", "shown"),
    [("`a | b`", "a | b"), ("$|x|$", "|x|"), (r"\(P(A | B)\)", "P(A|B)"), ("P(A|B)", "P(A|B)"), (r"$\|v\|$", "‖v‖")],
)
def test_a_bar_in_code_or_mathematics_stays_in_its_cell(talk, host, cell, shown):
    host.answers(chat(f"| Form | Cost |\n|---|---|\n| {cell} | $5 |\n|5$|6$|\n"))
    terminal = talk("hi")
    terminal.finish()
    rows = [[it.strip() for it in line.split("│")] for line in terminal.text.splitlines() if "│" in line]
    assert rows == [["Form", "Cost"], [shown, "$5"], ["5$", "6$"]]


def test_a_message_and_its_files_are_discarded_and_recalled_together(talk, cli, host):
    host.answers([chunk(think("Pondering")), HANG], chat("R1"), chat("R2"))
    terminal = talk("-f", cli.write("notes.md", "Pier four"), lines=50)
    terminal.enter("why", then="Pondering")
    terminal.send(CTRL_C)
    terminal.see("Stopped.")
    terminal.prompt()
    terminal.send(UP)
    wait_for_editor(terminal, "why")
    terminal.send(" not\r")
    terminal.see("R1")
    assert "Pier four" in contents(host)[0]
    terminal.enter("/undo", then="Took back")
    wait_for_editor(terminal, "why not")
    terminal.send(CTRL_C)
    terminal.enter("other", then="R2")
    assert contents(host) == ["other"]
