"""What earlier releases stored opens whole. The one at c722513 made data/v1, and the one at a286480 data/v2."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import thinkcli
from tests.helpers.cli import ROOT
from tests.helpers.streams import chat

DATA = ROOT / "tests/data/v1"
TURNS = json.loads((DATA / "turns.json").read_text("utf-8"))


@pytest.fixture
def stored(cli):
    cli.home.mkdir()
    with closing(sqlite3.connect(cli.home / "sessions.db")) as db:
        db.executescript((DATA / "sessions.sql").read_text("utf-8"))
        return [json.loads(body) for (body,) in db.execute("SELECT body FROM messages")]


def texts(value):
    if isinstance(value, dict | list):
        return {text for child in (value.values() if isinstance(value, dict) else value) for text in texts(child)}
    return {value} if isinstance(value, str) and len(value) > 20 else set()


def test_conversations_keep_every_text_and_signature(cli, stored):
    listed = cli("sessions", "--json").json["sessions"]
    exports = [cli("sessions", "export", session["id"], "--json").json for session in listed]
    assert sum(len(export["messages"]) for export in exports) == len(stored)
    assert texts(stored) <= texts(exports)
    assert cli("sessions", "search", "weather", "--json").json["sessions"]


@pytest.mark.parametrize("provider", TURNS)
def test_a_conversation_goes_on_with_its_reasoning(cli, stored, provider):
    reasoning = {text for text in texts(TURNS[provider]["message"]) if text in texts(TURNS[provider]["followup"])}
    assert reasoning
    assert reasoning <= texts(cli.body("--session", provider))


def test_a_name_that_is_a_number_still_opens_and_takes_new_turns(ask, cli, host, stored):
    host.answers(chat("One"))
    (session,) = (it for it in cli("sessions", "--json").json["sessions"] if it["name"] == "7")
    assert ask("more", "--session", "7").code == 0
    assert cli("sessions", "--json").json["sessions"][0]["turns"] == session["turns"] + 1


@pytest.mark.parametrize("provider", TURNS)
def test_a_message_that_a_script_kept(provider):
    message, followup = TURNS[provider]["message"], TURNS[provider]["followup"]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "Snow"} for call in message["tool_calls"]]
    origin = message["thinkcli"]["origin"]
    opening = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Weather?"}]
    request = {"messages": [*opening, message, *results], "tools": TURNS["openrouter"]["followup"]["tools"]}
    body = thinkcli.translate(request, f"{origin['provider']}:{origin['model']}").body
    assert texts(message) & texts(followup) <= texts(body)


def test_settings_and_fixtures(cli):
    cli.settings((DATA / "config.toml").read_text("utf-8"))
    assert cli.body("-p", "lab", "--thinking", "off")["enable_thinking"] is False
    assert cli.body("-p", "deepseek")["reasoning_effort"] == "low"
    assert cli("replay", shutil.copytree(DATA / "fixtures", cli.folder / "fixtures")).code == 0


def test_conversations_and_keys_that_a286480_stored(cli, host):
    host.answers(chat("Second answer"))
    cli.settings(f'hosts.deepseek.base_url = "{host.url}"\nhosts.kimi.base_url = "{host.url}"')
    shutil.copy(DATA.with_name("v2") / "keys.toml", cli.home)
    with closing(sqlite3.connect(cli.home / "sessions.db")) as db:
        db.executescript((DATA.with_name("v2") / "sessions.sql").read_text("utf-8"))
    before = cli("sessions", "export", "kept", "--json").json["messages"]

    assert cli("chat", "--session", "kept", "More").code == cli("chat", "-p", "kimi", "Hi").code == 0
    resumed, with_stored_key = host.requests
    assert [it["content"] for it in resumed.body["messages"]] == [
        "Be brief.",
        "First question",
        "Stored answer",
        "More",
    ]
    assert (resumed.body["reasoning_effort"], resumed.headers["x-team"]) == ("low", "search")
    assert with_stored_key.headers["authorization"] == "Bearer sk-stored-0123456789"
    assert cli("sessions", "export", "kept", "--json").json["messages"][:2] == before
