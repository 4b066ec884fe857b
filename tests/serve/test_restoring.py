"""Reasoning survives a client that drops it, a restart, and references to earlier items."""

import json
import stat

import pytest

from tests.helpers.sdk_clients import CLIENTS, ResponsesClient
from tests.helpers.streams import call, chat, think
from tests.helpers.strict_hosts import HOSTS
from tests.helpers.systems import needs_file_modes

QUESTION = {"role": "user", "content": "2+2?"}


def go_on(client, server, step):
    """Answer a step's call, through another server."""
    later = server.client(next(wire for wire, kind in CLIENTS.items() if kind is type(client)), **client.fields)
    later.history = [*client.history, client.result(step.calls[0][0], "5")]
    return later.send()


def first_step(server, wire, **options):
    client = server.client(wire, tools=CLIENTS[wire].tools, model="", **options)
    return client, client.ask("Sum")


@pytest.mark.parametrize("wire", CLIENTS)
@needs_file_modes
def test_the_store_survives_a_restart_and_is_private(serve, cli, host, wire):
    host.answers(HOSTS["deepseek"])
    server = serve()
    client, step = first_step(server, wire, drops_reasoning=True)
    server.stop()
    assert go_on(client, serve(), step).reasoning == "Step 1"
    assert {stat.S_IMODE(path.stat().st_mode) for path in cli.home.rglob("*.db*")} == {0o600}


@pytest.mark.parametrize("provider", ["anthropic", "gemini", "openai"])
def test_the_envelope_needs_no_store(serve, host, provider):
    host.answers(HOSTS[provider])
    first, second = (serve(provider, "--no-save", "--thinking", "on") for _ in range(2))
    for wire in CLIENTS:
        client, step = first_step(first, wire)
        assert go_on(client, second, step).reasoning == "Step 1", wire


def test_a_signature_never_goes_to_another_model(serve, host):
    host.answers(HOSTS["anthropic"], chat("Ten"))
    client, step = first_step(serve("anthropic", "--thinking", "on"), "openai-responses")
    assert go_on(client, serve("deepseek"), step).answer == "Ten"
    assert "sig0" not in json.dumps(host.bodies[1])


def test_on_a_miss_the_host_gets_what_it_requires(serve, host):
    host.answers(HOSTS["deepseek"], chat("Ten"))
    client, step = first_step(serve("deepseek", "--no-save"), "openai-chat", drops_reasoning=True)
    server = serve("deepseek", "--no-save")
    go_on(client, server, step)
    assert host.bodies[1]["messages"][1]["reasoning_content"] == ""
    assert server.logged("reasoning-missing")


def test_conversations_that_look_alike_keep_their_own_reasoning(serve, host):
    host.answers(chat(think("Mine"), call("add")), chat(think("Yours"), call("add")), chat("Ten"))
    server = serve()
    begun = [first_step(server, "openai-chat", drops_reasoning=True) for _ in range(2)]
    for client, step in begun:
        go_on(client, server, step)
    assert [body["messages"][1]["reasoning_content"] for body in host.bodies[2:]] == ["Mine", "Yours"]


def test_answers_that_cannot_be_told_apart_get_no_reasoning(serve, host):
    server = serve("minimax:MiniMax-M3")

    def answer_four(reasoning, session=""):
        host.answers(chat(think(reasoning), "Four"))
        server.post({"messages": [QUESTION]}, headers={"session-id": session})

    def restored_reasoning(session=""):
        host.answers(chat("Six"))
        history = [QUESTION, {"role": "assistant", "content": "Four"}, {"role": "user", "content": "Plus two?"}]
        server.post({"messages": history}, headers={"session-id": session})
        return host.bodies[0]["messages"][1].get("reasoning_content")

    answer_four("Mine")
    assert restored_reasoning() == "Mine"
    answer_four("Yours")
    assert not restored_reasoning()
    answer_four("Theirs", session="named")
    assert restored_reasoning(session="named") == "Theirs"


def test_previous_response_id_and_item_references(serve, host):
    host.answers(HOSTS["deepseek"])
    server = serve()
    client, step = first_step(server, "openai-responses")
    result = client.result(step.calls[0][0], "5")
    create = client.sdk.responses.create
    chained = create(model="", tools=ResponsesClient.tools, previous_response_id=step.id, input=[result])
    assert chained.output[0].summary[0].text == "Step 1"
    references = [{"type": "item_reference", "id": item["id"]} for item in client.history[1:]]
    referred = create(model="", tools=ResponsesClient.tools, input=[client.history[0], *references, result])
    assert referred.output[0].summary[0].text == "Step 1"
    assert host.bodies[1]["messages"] == host.bodies[2]["messages"]

    lost = serve("deepseek", "--no-save").post({"previous_response_id": step.id, "input": "Hi"}, "/v1/responses")
    assert (lost.status_code, lost.json()["error"]["code"]) == (400, "previous_response_not_found")


def test_a_damaged_envelope_never_goes_upstream(serve, host):
    host.answers(HOSTS["deepseek"])
    server = serve("deepseek", "--no-save")
    client, step = first_step(server, "anthropic")
    thought = client.history[1]["content"][0]
    thought["signature"] = thought["signature"][:-20]
    assert go_on(client, server, step).reasoning == "Step 1"
    assert thought["signature"] not in json.dumps(host.bodies)
