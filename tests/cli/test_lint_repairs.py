"""`lint --fix`, `chat --request` and `serve` make the same repairs, and a repaired request passes `lint`."""

import json

import pytest

from tests.helpers import streams

MODEL = "claude-sonnet-4-5"
ASK = {"role": "user", "content": "What is the time?"}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "clock", "input": {}}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "noon"}]}
UNSIGNED = {"type": "thinking", "thinking": "Ask the clock.", "signature": ""}
PLAIN = {"model": MODEL, "max_tokens": 4000, "messages": [ASK]}
THINKING = PLAIN | {
    "thinking": {"type": "enabled", "budget_tokens": 2000},
    "tools": [{"name": "clock", "input_schema": {"type": "object"}}],
}
EDITS = {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}
SYSTEM = [{"type": "text", "text": "x-anthropic-billing-header: cch=1;"}, {"type": "text", "text": "Be brief."}]

# A request, and text that its repair takes out.
REPAIRS = {
    "no reasoning": (THINKING | {"messages": [ASK, {"role": "assistant", "content": [CALL]}, RESULT]}, "enabled"),
    "unsigned reasoning": (
        THINKING | {"messages": [ASK, {"role": "assistant", "content": [UNSIGNED, CALL]}, RESULT]},
        "enabled",
    ),
    "attribution": (PLAIN | {"system": SYSTEM}, "billing"),
}


@pytest.mark.parametrize("name", REPAIRS)
def test_lint_chat_and_serve_make_the_same_repair(name, cli, host, serve):
    body, removed = REPAIRS[name]
    linted = cli("lint", cli.write("broken.json", body), "-p", "anthropic", "--fix")
    assert linted.code == 1
    assert removed not in linted.out
    again = cli("lint", cli.write("fixed.json", linted.out), "-p", "anthropic")
    assert again.code == 0, again.out

    host.answers(streams.anthropic(streams.text_block("Noon.")))
    assert serve("anthropic").post(body, "/v1/messages").status_code == 200
    repaired = cli.body("-p", "anthropic", request=linted.json)
    for sent in (host.bodies[0], cli.body("-p", "anthropic", request=body)):
        assert sent | {"stream": None} == repaired | {"stream": None}


def test_strict_does_not_turn_off_thinking_that_was_asked_for(cli):
    request = cli.write("loop.json", REPAIRS["no reasoning"][0])
    done = cli("chat", "-p", "anthropic", "--request", request, "--strict", "--dry-run")
    assert (done.code, "thinking off" in done.err) == (2, True)


def test_the_billing_line_is_removed_behind_another_system_prompt(cli):
    sent = json.dumps(cli.body("-p", "anthropic", "--system", "Be kind.", request=PLAIN | {"system": SYSTEM}))
    assert ("billing" in sent, "Be kind." in sent, "Be brief." in sent) == (False, True, True)


@pytest.mark.parametrize("header", ["Anthropic-Beta", "X-Other"])
def test_a_beta_field_needs_its_header(cli, header):
    kept = header == "Anthropic-Beta"
    assert ("context_management" in cli.body("-p", "anthropic", "-H", f"{header}: x", request=PLAIN | EDITS)) == kept

    request = {
        "method": "POST",
        "url": "https://api.anthropic.com/v1/messages",
        "headers": [{"name": header, "value": "edits"}],
        "postData": {"text": json.dumps(PLAIN | EDITS)},
    }
    har = {"log": {"entries": [{"request": request, "response": {"status": 200, "content": {}}}]}}
    linted = cli("lint", cli.write("capture.har", har), "--fix")
    assert (linted.code == 0, "context_management" in linted.json) == (kept, kept)
    assert cli("lint", cli.write("fixed.json", linted.out), "-p", "anthropic").code == 0


def test_a_tool_search_that_is_answered_as_a_function_keeps_its_result(cli):
    search = {"type": "tool_search_call", "execution": "client", "call_id": "call_1", "arguments": {"query": "time"}}
    result = {"type": "function_call_output", "call_id": "call_1", "output": "There is a clock."}
    linted = cli("lint", cli.write("search.json", {"input": [ASK, search, result]}), "-p", "openai", "--fix")
    assert linted.json["input"][-1] == result
