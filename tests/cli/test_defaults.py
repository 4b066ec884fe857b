"""Under default settings: no wrong answer, and no lost work."""

import os
import stat
import subprocess

import pytest

from tests.helpers.cli import KEY
from tests.helpers.hosts import refusal
from tests.helpers.streams import chat, think
from tests.helpers.systems import needs_file_modes, needs_linux, needs_posix

BODY = b"".join(chat(think("Hm"), "Four"))


def said(host):
    return host.bodies[-1]["messages"][-1]["content"]


def test_a_models_text_is_never_masked(ask, host):
    host.answers(chat(think("anything"), "say anything"))
    reply = ask("hi", "--json", env={"DEEPSEEK_API_KEY": "anything"}).json
    assert (reply["reasoning"], reply["answer"]) == ("anything", "say anything")


def test_tags_that_the_prompt_asked_for_stay(ask, host):
    answer = "<reasoning>Because.</reasoning>\nFour"
    host.answers(chat(answer))
    assert ask("Put your steps in <reasoning> tags").out == f"{answer}\n"
    assert ask("2+2?").out == "Four\n"


def test_an_empty_reply_fails(ask, host):
    host.answers(chat(" \n"))
    done = ask("hi", "--json")
    assert (done.code, done.codes) == (1, ["empty-reply"])


@pytest.mark.parametrize("arguments", [["-f", "src/a.py", "src/b.py", "explain"], ["explain", "-f", "src/*.py"]])
def test_every_file_of_a_glob_is_attached(ask, cli, host, arguments):
    host.answers(chat("Done"))
    cli.write("src/a.py", "first")
    cli.write("src/b.py", "second")
    ask(*arguments)
    assert said(host) == '<file name="a.py">\nfirst\n</file>\n\n<file name="b.py">\nsecond\n</file>\n\nexplain'


def test_a_pdf_is_attached_as_a_document(cli):
    cli.write("paper.pdf", b"%PDF-1.7\n\xff")
    document, _ = cli.body("-p", "anthropic", "-f", "paper.pdf")["messages"][0]["content"]
    assert (document["type"], document["source"]["media_type"]) == ("document", "application/pdf")


def test_a_single_option_given_twice_is_a_wrong_call(ask, host):
    done = ask("hi", "-m", "a", "--model", "b")
    assert (done.code, host.requests) == (2, [])
    assert "--model" in done.err


@needs_linux("localedef")
def test_a_prompt_in_another_locales_encoding(ask, cli, host):
    host.answers(chat("Done"))
    cli.folder.joinpath("locales").mkdir()
    built = subprocess.run(
        "localedef -f GBK -i zh_CN locales/zh_CN.GBK", shell=True, cwd=cli.folder, capture_output=True
    )
    if built.returncode:
        pytest.skip("no GBK locale can be built here")
    ask(os.fsdecode("你好".encode("gbk")), env={"LOCPATH": str(cli.folder / "locales"), "LC_ALL": "zh_CN.GBK"})
    assert said(host) == "你好"


@needs_posix("arguments that are bytes")
def test_a_prompt_that_is_not_text_is_refused(ask, host):
    assert (ask(os.fsdecode(b"caf\xe9")).code, host.requests) == (2, [])


@needs_posix("non-blocking pipes before Python 3.12")
def test_slow_input_is_awaited_aloud_even_if_it_does_not_block(cli, host):
    host.answers(chat("Done"))
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    process = cli.start("chat", *host.flags, "hi", stdin=reading)
    assert b"--no-stdin" in process.stderr.readline()
    assert cli.finish(cli.start("chat", *host.flags, "alone", "--no-stdin", stdin=reading)).out == "Done\n"
    os.write(writing, b"late")
    os.close(writing)
    cli.finish(process)
    assert said(host) == "late\n\nhi"


@needs_posix("preexec_fn")
def test_closed_streams(ask, cli, host):
    host.answers([BODY])
    assert ask("hi", preexec_fn=lambda: os.close(2)).out == "Four\n"
    done = cli("replay", "-", preexec_fn=lambda: os.close(0))
    assert (done.code, done.err) == (2, "error: Cannot read standard input: it is closed.\n")


def test_a_call_that_only_failed_does_not_take_over_continue(ask, cli, host):
    host.answers(chat("One"), refusal("no such model", 404), chat("Two"))
    ask("first")
    ask("oops", "-m", "deepseek-flsh")
    cli("chat", "-c", "second")
    assert [message["content"] for message in host.bodies[-1]["messages"]] == ["first", "One", "second"]


def test_a_name_is_never_a_number_and_new_and_deleted_conversations_are_named(ask, cli, host):
    host.answers(chat("One"))
    assert "Starting a new conversation" in ask("first", "--session", "work").err
    assert "Starting" not in ask("second", "--session", "work").err
    assert ask("hi", "--session", "2").code == cli("sessions", "rename", "work", "7").code == 2
    assert "1 (work)" in cli("sessions", "delete", "1").err


@pytest.mark.parametrize("option", ["--record", "--junit"])
def test_a_file_of_another_kind_is_never_replaced(ask, cli, host, option):
    host.answers([BODY])
    notes = cli.write("notes.md", "My notes")
    done = ask("hi", option, notes) if option == "--record" else cli("replay", "demo", option, notes)
    assert (done.code, notes.read_text("utf-8"), host.requests) == (2, "My notes", [])


def test_junit_does_not_eat_the_first_of_a_glob(cli):
    first, second = (cli.write(name, BODY) for name in ("a.sse", "b.sse"))
    assert (cli("replay", "--junit", first, second).code, first.read_bytes()) == (2, BODY)
    assert [cli("replay", first, "--junit", "out.xml").code for _ in range(2)] == [0, 0]


def test_a_failed_reply_never_replaces_a_good_fixture(ask, cli, host):
    host.answers([BODY], refusal(f"bad key {KEY}", 401))
    ask("hi", "--record", "good.sse")
    kept = {path: path.read_bytes() for path in cli.folder.glob("good.*")}
    assert ask("hi", "--record", "good.sse").code == 3
    assert {path: path.read_bytes() for path in cli.folder.glob("good.*")} == kept


def test_what_the_user_wrote_in_a_fixture_stays(ask, cli, host):
    host.answers([BODY], chat("Five"))
    ask("hi", "--record", "good.sse")
    sidecar = cli.folder / "good.toml"
    sidecar.write_text(
        '# Why this matters.\nnote = "Mine"\n'
        + "".join(line for line in sidecar.read_text("utf-8").splitlines(True) if not line.startswith("note"))
    )
    ask("hi", "--record", "good.sse")
    cli("replay", "good.sse", "--update")
    assert all(text in sidecar.read_text("utf-8") for text in ("# Why this matters.", 'note = "Mine"', "Five"))


def test_two_bodies_never_share_expectations(cli):
    cli.write("c.sse", BODY)
    cli.write("c.json", {"choices": [{"message": {"content": "Five"}, "finish_reason": "stop"}]})
    assert [cli("replay", name, "--update").code for name in ("c.sse", "c.json")] == [0, 0]
    assert [cli("replay", name).code for name in ("c.sse", "c.json")] == [0, 0]
    cli.write("c.sse", b"".join(chat("Six")))
    assert cli("replay", "c.sse").code == 1


@needs_posix("mkfifo")
def test_a_pipe_is_written_to_and_not_replaced(cli):
    os.mkfifo(pipe := cli.folder / "report")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    assert cli("replay", "demo", "--junit", pipe).code == 0
    assert b"<testsuite" in os.read(reader, 9999)
    assert stat.S_ISFIFO(pipe.stat().st_mode)


def test_ten_changes_at_once_are_all_kept(cli):
    processes = [cli.start("config", "set", f"presets.p{number}.effort", "low") for number in range(10)]
    assert [cli.finish(process).code for process in processes] == [0] * 10
    assert len(cli("config", "--json").json["presets"]) == 10


@needs_file_modes
def test_a_file_that_is_written_again_keeps_its_mode(cli):
    report = cli.write("out.xml", "")
    report.chmod(0o640)
    cli("replay", "demo", "--junit", report)
    assert (b"<testsuite" in report.read_bytes(), stat.S_IMODE(report.stat().st_mode)) == (True, 0o640)


def test_a_binary_file_is_not_attached(ask, cli, host):
    done = ask("hi", "-f", cli.write("program.bin", b"some\0thing"))
    assert (done.code, host.requests) == (2, [])
    assert "is not text" in done.err


def test_a_recording_never_replaces_a_file_that_is_attached(ask, cli, host):
    host.answers(chat("Five"))
    attached = cli.write("reply.sse", BODY)
    done = ask("Explain", "-f", attached, "--record", attached)
    assert (done.code, attached.read_bytes(), host.requests) == (2, BODY, [])
