import json
import shutil
from xml.etree import ElementTree

import pytest

from tests.helpers.cli import ROOT
from tests.helpers.streams import call, chat, think

BODY = b"".join(chat(think("想一想"), "It is\n", "four."))


def test_a_file_stdin_and_a_bundled_name(cli):
    cli.write("reply.sse", BODY)
    assert cli("replay", "reply.sse").out == cli("replay", "-", input=BODY).out == "It is\nfour.\n"
    assert cli("replay", "minimax/inline-tags").out == "No: 91 = 7 x 13.\n"
    assert "Did you mean 'minimax/inline-tags'" in cli("replay", "minimax/inlinetags").err


def test_a_file_that_powershell_saved(cli):
    assert cli("replay", cli.write("reply.sse", BODY.decode().encode("utf-16")), "--json").json["reasoning"] == "想一想"


def test_every_bundled_fixture_holds(cli):
    done = cli("replay", ROOT / "fixtures", "--json")
    assert done.code == 0, done.err
    assert {reply["origin"] for reply in done.json["replies"]} == {"written", "recorded"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("Dear diary", "it is text"),
        ("<html><title>Oops</title></html>", "HTML page (Oops)"),
        (b"\x1f\x8b\x08\x00\xff\xfe", "gzip file, but"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\xff", "binary"),
        ({"model": "m", "messages": []}, "its keys: model, messages"),
        ('{"choices": [', "broken or cut JSON"),
    ],
)
def test_a_file_that_is_no_response(cli, content, words):
    done = cli("replay", cli.write("reply.sse", content), "--json")
    assert (done.code, done.out) == (2, "")
    assert words in done.err


def test_a_refused_key_in_a_file_is_exit_1(cli):
    done = cli("replay", "-", "--json", input='HTTP/2 401\r\n\r\n{"detail": "Unauthorized"}')
    assert (done.code, done.json["error"], done.codes) == (1, "Unauthorized", ["key-refused"])


def test_update_then_a_mismatch_shows_a_diff(cli):
    cli.write(
        "case/reply.sse", b"".join(chat(think("a\r\nb"), "It is\nfour.", call("f", '{"a": null}'), finish="length"))
    )
    assert cli("replay", "case").code == 1
    assert cli("replay", "case", "--update").code == cli("replay", "case").code == 0
    body = cli.folder / "case/reply.sse"
    body.write_bytes(body.read_bytes().replace(b"four", b"five"))
    done = cli("replay", "case", "--junit", "out.xml")
    assert done.code == 1
    assert "answer differs at line 2 (- expected, + got):\n   It is\n  -four.\n  +five." in done.err
    assert "+five." in ElementTree.parse(cli.folder / "out.xml").find(".//failure").text


def test_update_keeps_the_rest_of_the_toml(cli):
    for suffix in ("sse", "toml"):
        shutil.copy(ROOT / f"fixtures/minimax/m3-tool.{suffix}", cli.folder)
    checks = cli("replay", "m3-tool.sse", "--update", "--json").json["checks"]
    assert checks == cli("replay", "m3-tool.sse", "--json").json["checks"]
    assert [(check["name"], check["origin"]) for check in checks] == [("send-back", "written"), ("split", "written")]


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('format = 1\norigin = "written"\n[split]\nanser = ""', "unknown key 'split.anser'. Did you mean 'answer'"),
        ('format = 2\norigin = "written"', "Upgrade thinkcli"),
        ("format =", "not valid TOML"),
    ],
)
def test_a_wrong_toml(cli, toml, words):
    cli.write("reply.toml", toml)
    done = cli("replay", cli.write("reply.sse", BODY))
    assert done.code == 2
    assert words in done.err


def test_one_bad_file_does_not_stop_the_others(cli):
    cli.write("all/a.sse", "junk")
    cli.write("all/b.sse", BODY)
    done = cli("replay", "all")
    assert (done.code, done.out) == (2, "It is\nfour.\n")


def test_strict_fails_a_repair(cli):
    body = b"".join(chat("</think>Yes"))
    assert [cli("replay", "-", *flags, input=body).code for flags in ([], ["--strict"])] == [0, 1]


def test_explain_gives_cause_and_cure(cli):
    out = cli("replay", "vllm/no-parser", "--explain").out
    assert "opener-missing (repair, event 5, line 9)" in out
    assert "--reasoning-parser" in out
    assert cli("replay", "minimax/m3-on", "--explain").out.endswith("No problem found.\n")
    timeline = cli("replay", "anthropic/tool", "--explain", "--json").json["timeline"]
    assert [(step["kind"], step["signed"]) for step in timeline] == [("reasoning", True)] * 2 + [("tool call", False)]


def test_events_are_json_lines_with_finish_last(cli):
    events = [json.loads(line) for line in cli("replay", "-", "--events", input=BODY).out.splitlines()]
    assert [event["type"] for event in events] == [
        "started",
        *("part_start", "reasoning_delta", "part_end"),
        *("part_start", "answer_delta", "answer_delta", "part_end"),
        "finish",
    ]


def test_control_sequences_stay_out_of_reports(cli):
    body = b"".join(chat(think("\x1b]0;x\x07"), "\x9b2J", error={"message": "\x1b[2J"}))
    done = cli("replay", "-", "--explain", "--junit", "out.xml", input=body)
    assert not set("\x1b\x07\x9b") & set(done.out + done.err + cli("replay", "-", "--json", input=body).out)
    assert ElementTree.parse(cli.folder / "out.xml").find("testsuite").get("failures") == "1"
