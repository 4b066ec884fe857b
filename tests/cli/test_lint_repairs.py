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
    "beta field": (PLAIN | EDITS, "context_management"),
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
    for sent in (host.bodies[0], cli.body("-p", "anthropic", request=body)):
        assert sent | {"stream": None} == linted.json | {"stream": None}


def test_a_beta_field_stays_where_its_header_is_sent(cli):
    assert "context_management" in cli.body("-p", "anthropic", "-H", "anthropic-beta: edits", request=PLAIN | EDITS)

    request = {
        "method": "POST",
        "url": "https://api.anthropic.com/v1/messages",
        "headers": [{"name": "Anthropic-Beta", "value": "edits"}],
        "postData": {"text": json.dumps(PLAIN | EDITS)},
    }
    har = {"log": {"entries": [{"request": request, "response": {"status": 200, "content": {}}}]}}
    linted = cli("lint", cli.write("capture.har", har))
    assert linted.code == 0, linted.out
