"""serve's store never overrides a client, keeps each prompt once, and loses nothing when its file is in trouble."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from tests.helpers.cli import ROOT
from tests.helpers.streams import anthropic, call, chat, think, thinking_block
from tests.helpers.systems import needs_signals
from thinkcli import Message, Reasoning, Text
from thinkcli.serve.reply_database import Record
from thinkcli.serve.reply_store import ReplyStore

GO = {"role": "user", "content": "Go"}
NOTE = {"name": "note", "input_schema": {"type": "object"}}
CODE = "if ok:\n    save()\n    close()"


def store_file(cli):
    return cli.home / "serve/replies.db"


def stored_bytes(cli):
    return b"".join(path.read_bytes() for path in cli.home.rglob("replies.db*"))


def answer_with(server, content):
    """Send an assistant message back on the Messages wire, with a result for each of its calls."""
    results = [{"type": "tool_result", "tool_use_id": it["id"], "content": "ok"} for it in content if "id" in it]
    messages = [GO, {"role": "assistant", "content": content}, {"role": "user", "content": results or "More"}]
    assert server.post({"messages": messages, "tools": [NOTE]}, "/v1/messages").status_code == 200


def first_reply(server):
    return server.post({"messages": [GO], "tools": [NOTE]}, "/v1/messages").json()["content"]


def test_a_clients_edits_stand(serve, host):
    host.answers(chat(think("Plan:\n  one"), CODE, call("note", '{"sure": 1}')))
    server = serve()
    thought, text, tool_use = first_reply(server)

    answer_with(server, [thought, text | {"text": CODE.replace("    close", "close")}, tool_use])
    answer_with(server, [thought, text, tool_use | {"input": {"sure": True}}])
    answer_with(server, [thought | {"thinking": "Plan:\none"}, text, tool_use])
    indented, typed, rethought = (body["messages"][1] for body in host.bodies[1:])
    assert (indented["content"], indented["reasoning_content"]) == ("if ok:\n    save()\nclose()", "Plan:\n  one")
    assert (typed["tool_calls"][0]["id"], typed["tool_calls"][0]["function"]["arguments"]) == (
        "call_a",
        '{"sure": true}',
    )
    assert rethought["reasoning_content"] == "Plan:\none"


def test_an_edited_thought_never_goes_under_the_old_signature(serve, host):
    host.answers(anthropic(thinking_block("Plan", "sig0"), [{"type": "text", "text": "Done"}]))
    server = serve("anthropic")
    thought, text = first_reply(server)
    answer_with(server, [thought, text | {"text": "Edited"}])
    answer_with(server, [thought | {"thinking": "Other plan"}, text])
    assert ["sig0" in json.dumps(body) for body in host.bodies[1:]] == [True, False]


@pytest.mark.parametrize("delete_first", [False, True])
def test_a_conversation_never_gets_anothers_reasoning(serve, host, delete_first):
    host.answers(chat(think("Lantern"), "Ready."), chat("Ready."))
    server = serve()
    server.post({"input": "Go"}, "/v1/responses")
    plain = server.post({"input": "Go", "store": False}, "/v1/responses").json()
    if delete_first:
        assert server.http.delete(f"/v1/responses/{plain['id']}").status_code == 200
    answer_with(server, [{"type": "text", "text": "Ready."}])
    assert "Lantern" not in json.dumps(host.bodies[-1])


def test_a_resent_history_is_stored_once_and_deleted_with_its_last_response(serve, cli, host):
    host.answers(chat("Noted"))
    server = serve()
    history, made = [], []
    for number in range(5):
        history.append({"role": "user", "content": f"secret-{number}"})
        response = server.post({"input": history}, "/v1/responses").json()
        history += response["output"]
        made.append(response["id"])
    server.post({"input": "unstored", "store": False}, "/v1/responses")
    server.post({"messages": [{"role": "user", "content": "unstored"}]})

    for response_id in made[:-1]:
        assert server.http.delete(f"/v1/responses/{response_id}").json()["deleted"]
    assert (stored_bytes(cli).count(b"secret-0"), stored_bytes(cli).count(b"unstored")) == (1, 0)
    assert server.post({"input": "More", "previous_response_id": made[0]}, "/v1/responses").status_code == 400
    server.post({"input": "More", "previous_response_id": made[-1], "store": False}, "/v1/responses")
    assert len(host.bodies[-1]["messages"]) == 11

    assert [server.http.delete(f"/v1/responses/{made[-1]}").status_code for _ in range(2)] == [200, 404]
    assert b"secret" not in stored_bytes(cli)


def test_tools_that_an_earlier_turn_added_stay_on_offer(serve, host):
    host.answers(chat("Noted"))
    server = serve()
    added = {"type": "additional_tools", "tools": [{"type": "function", "name": "note"}]}
    first = server.post({"input": [added, GO]}, "/v1/responses").json()
    server.post({"input": "More", "previous_response_id": first["id"]}, "/v1/responses")
    assert host.bodies[1]["tools"] == host.bodies[0]["tools"]


def goes_on_with_reasoning(server, host, response):
    server.post({"input": "More", "previous_response_id": response["id"]}, "/v1/responses")
    return host.bodies[-1]["messages"][1].get("reasoning_content") == "Hm"


@needs_signals
def test_a_locked_file_costs_no_reasoning_even_after_a_restart(serve, cli, host):
    host.answers(chat(think("Hm"), "Four"))
    server = serve()
    with closing(sqlite3.connect(store_file(cli), isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        response = server.post({"input": "Go"}, "/v1/responses").json()
        assert goes_on_with_reasoning(server, host, response)
        assert server.http.delete(f"/v1/responses/{response['id']}").status_code == 503
    server.stop()
    assert goes_on_with_reasoning(serve(), host, response)


def test_a_corrupt_file_is_replaced(serve, cli, host):
    host.answers(chat(think("Hm"), "Four"))
    cli.write("home/serve/replies.db", "not a database" * 99)
    server = serve()
    response = server.post({"input": "Go"}, "/v1/responses").json()
    server.stop()
    later = serve()
    assert goes_on_with_reasoning(later, host, response)
    assert later.log.count("was corrupt") == 1


def test_a_file_of_a_newer_format_is_left_alone(serve, cli, host):
    host.answers(chat(think("Hm"), "Four"))
    store_file(cli).parent.mkdir(parents=True)
    with closing(sqlite3.connect(store_file(cli))) as db:
        db.execute("PRAGMA user_version = 99")
    before = stored_bytes(cli)
    server = serve()
    assert goes_on_with_reasoning(server, host, server.post({"input": "Go"}, "/v1/responses").json())
    assert "format 99" in server.logged("format 99")
    assert stored_bytes(cli) == before


def test_a_store_and_envelopes_of_format_1_open_whole(serve, cli, host):
    """The release at a286480 made these files, and sent each `upstream` body for its `request`."""
    store_file(cli).parent.mkdir(parents=True)
    with closing(sqlite3.connect(store_file(cli))) as db, db:
        db.executescript((ROOT / "tests/data/v2/replies.sql").read_text("utf-8"))
        db.execute("UPDATE replies SET made = ?", [time.time()])
    host.answers(chat("Done"))
    server = serve()
    for step in json.loads((ROOT / "tests/data/v2/serve.json").read_text("utf-8")):
        server.post(step["request"], step["path"])
        assert host.bodies[-1] == step["upstream"]


def record(number, size=10):
    reply = Message("assistant", (Reasoning("x" * size),))
    return Record(str(number), reply, prompt=[Message("user", (Text(f"{number} " * size),))])


def test_the_store_keeps_to_its_size(tmp_path):
    path = tmp_path / "replies.db"
    with closing(ReplyStore(path, pytest.fail, max_size=1_000_000)) as store:
        for number in range(100):
            store.keep(record(number, 20_000))
        assert (store.by_id("0"), store.with_prompt("99")) == (None, record(99, 20_000))
    assert path.stat().st_size < 1_200_000


def test_the_store_forgets_what_is_older_than_a_month(tmp_path):
    path = tmp_path / "replies.db"
    with closing(ReplyStore(path, pytest.fail)) as store:
        store.keep(record("old"))
        store.keep(record("young"))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE replies SET made = made - 86400 * (CASE id WHEN 'old' THEN 31 ELSE 29 END)")
    with closing(ReplyStore(path, pytest.fail)) as store:
        assert [bool(store.by_id(name)) for name in ("old", "young")] == [False, True]
    assert b"old old" not in path.read_bytes()


def test_a_call_that_the_client_no_longer_refers_to_stays_out(serve, host):
    host.answers(chat(call("note"), call("wipe", id="call_b", index=1)))
    server = serve()
    kept, _ = server.post({"input": "Go"}, "/v1/responses").json()["output"]
    result = {"type": "function_call_output", "call_id": kept["call_id"], "output": "ok"}
    server.post({"input": [GO, {"type": "item_reference", "id": kept["id"]}, result]}, "/v1/responses")
    assert [it["id"] for it in host.bodies[1]["messages"][1]["tool_calls"]] == ["call_a"]
