"""Refusals of a limit, a schema, a name, a signature, a message's shape or an unstreamed request heal."""

import json
import re
import tomllib

import pytest

import thinkcli
from tests.helpers.hosts import refusal
from tests.helpers.library import codes, send
from tests.helpers.streams import call, chat

MODEL = "openai-compatible:house"
CLAUDE = "anthropic:claude-haiku-4-5"
URL = "http://127.0.0.1:9/v1"
HI = {"role": "user", "content": "hi"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
SCHEMA = {
    "type": "object",
    "properties": {
        "title": {"type": "string", "pattern": "^a", "format": "uri", "title": "Title"},
        "pattern": {"oneOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]},
    },
}


def limited(limit):
    return {"messages": [HI], "max_tokens": limit}


def with_tool(name="find", **function):
    return {"messages": [HI], "tools": [{"type": "function", "function": {"name": name, **function}}]}


def with_result(*blocks):
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "find", "input": {}}]}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": list(blocks)}]}
    return {"messages": [HI, use, result], "max_tokens": 99}


def signed(*signatures):
    messages = [HI]
    for signature in signatures:
        thought = {"type": "thinking", "thinking": "Well.", "signature": signature}
        messages += [{"role": "assistant", "content": [thought, {"type": "text", "text": "Yes."}]}, HI]
    return {"model": "any", "messages": messages, "max_tokens": 99}


def translated(request, **options):
    wire = "anthropic" if "tool_result" in json.dumps(request) else None
    return thinkcli.translate(request, MODEL, base_url=URL, wire=wire, **options)


def advice(reply):
    *_, last = (notice for notice in reply.notices if notice.code == "setting-healed")
    return tomllib.loads(last.message.partition("settings:\n")[2])["hosts"]


@pytest.mark.parametrize(
    ("given", "message", "sent"),
    [
        (9000, "max_tokens is too large: 9000. This model supports at most 4096 completion tokens", 4096),
        (9000, "max_tokens: 9000 > 4096, which is the maximum allowed number of output tokens", 4096),
        (9000, "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]", 4096),
        (9000, "max_tokens参数非法：限制数值范围[1,4096]", 4096),
        (9000, "maxOutputTokens value of 9000 but the range is from 1 (inclusive) to 4097 (exclusive)", 4096),
        (9000, "model[m] does not support max tokens > 4096 (2013)", 4096),
        (9000, "The maximum tokens you requested exceeds the model limit of 4096.", 4096),
        (9000, "`max_tokens` must be less than or equal to `4096`, which is less than the `context_window`", 4096),
        (9000, "max_tokens (9000) exceeds model's maximum output tokens (4096) for model x", 4096),
        (9000, "max_tokens=9000 cannot be greater than max_model_len=4096", 4096),
        (9000, "max_tokens 9000 > 4096, see [1, 2]", 4096),
        (2, "Invalid 'max_tokens': integer below minimum value. Expected a value >= 16, but got 2 instead.", 16),
        (1, "max_tokens must be greater than 2", 3),
    ],
)
def test_a_token_limit_is_brought_into_range(given, message, sent):
    reply, bodies = send(translated(limited(given)), refusal(message), chat("Four"))
    assert [body["max_tokens"] for body in bodies] == [given, sent]
    assert translated(limited(given), hosts=advice(reply)).body == bodies[1]


def test_a_budget_stays_below_a_lowered_limit():
    translation = thinkcli.translate(limited(9000), CLAUDE, budget=8000)
    _, (_, second) = send(translation, refusal("max_tokens: 9000 > 4096, which is the maximum"), chat("Four"))
    assert second["thinking"]["budget_tokens"] < second["max_tokens"] == 4096


TOOL = with_tool(parameters=SCHEMA)
ANSWER = {"messages": [HI], "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA}}}
LATE = {"messages": [HI, {"role": "system", "content": "Be brief."}]}
FOUND = with_result({"type": "search_result", "source": "wiki", "content": [{"type": "text", "text": "Tides."}]})

# The request, the refusal, what the second request lacks, and what it has
HEALED = {
    "pattern": (TOOL, "Invalid schema for function 'find': '^a' is not a 'regex'", '"pattern": "', '"pattern": {'),
    "format": (TOOL, "Invalid schema for function 'find': 'uri' is not a valid format.", '"format":', "uri"),
    "keyword": (
        TOOL,
        "Invalid schema: In context=('properties', 'title'), 'minimum' is not permitted.",
        '"minimum":',
        '"title": "Title"',
    ),
    "answer": (ANSWER, "output_format.schema: property 'minimum' is not supported", '"minimum":', "Must satisfy"),
    "oneOf": (TOOL, "Invalid schema for function 'find': 'oneOf' is not permitted.", "oneOf", "anyOf"),
    "no word of a schema": (TOOL, "tools.0.custom: property 'minimum' is not supported", '"minimum":', "Must satisfy"),
    "no schema": (with_tool(), "tools.0.custom.input_schema.type: Field required", "null", '"type": "object"'),
    "late system": (LATE, "System message must be at the beginning.", '"system"', "Be brief."),
    "named block": (FOUND, "unknown variant `search_result`, expected `text`", '"search_result"', "Tides."),
    "block": (FOUND, "messages.2.content.0.content.0.type: Invalid literal value", '"search_result"', "Tides."),
    "stream": (
        {"messages": [HI], "stream": False},
        "parameter.enable_thinking must be set to false for non-streaming calls",
        '"stream": false',
        '"stream": true',
    ),
}


@pytest.mark.parametrize(("given", "message", "lacks", "has"), HEALED.values(), ids=HEALED)
def test_the_change_is_made_and_can_be_kept(given, message, lacks, has):
    reply, (_, second) = send(translated(given), refusal(message), chat("{}"))
    assert lacks not in json.dumps(second)
    assert has in json.dumps(second)
    assert translated(given, hosts=advice(reply)).body == second


def test_a_changed_name_maps_back():
    refused = refusal("Invalid 'tools[0].function.name': string does not match pattern.")
    reply, (_, second) = send(translated(with_tool("files.find")), refused, chat(call("files_find")))
    assert second["tools"][0]["function"]["name"] == "files_find"
    assert [made.name for made in reply.tool_calls] == ["files.find"]


STANDS = {
    "a full context": (limited(9000), "max_tokens is too large: maximum context length is 8192 tokens (9000 > 80)"),
    "a rate limit": (limited(9000), "Rate limit: max_tokens must be at most 6000 tokens per minute"),
    "another field": (limited(9000), "temperature must be in [0, 2]; input: {'max_tokens': 9000}"),
    "no streams": ({"messages": [HI], "stream": False}, "stream_options is only allowed when stream=true"),
    "no bound": (limited(9), "Could not finish because max_tokens was reached. Try a higher max_tokens."),
    "a limit that is in range": (limited(99), "The range of max_tokens is [1, 4096]"),
    "no schemas at all": (ANSWER, "This model does not support response format `json_schema`."),
    "an image": (with_result(IMAGE), "messages.2.content.0.content.0.type: Invalid literal value"),
}


@pytest.mark.parametrize(("given", "message"), STANDS.values(), ids=STANDS)
def test_a_refusal_stands(given, message):
    reply, bodies = send(translated(given), refusal(message), chat("Four"), retries=0)
    assert (len(bodies), reply.finish) == (1, "error")


def test_three_changes_at_most_and_the_last_advice_has_them_all():
    given = TOOL | LATE | {"max_tokens": 9000, "stream": False}
    messages = [HEALED[name][1] for name in ("pattern", "late system", "stream")] + ["max_tokens must be <= 10"]
    reply, bodies = send(translated(given), *map(refusal, messages), chat("Four"))
    assert (len(bodies), codes(reply).count("setting-healed"), reply.finish) == (4, 3, "error")
    assert translated(given, hosts=advice(reply)).body == bodies[-1]


def test_serve_remembers_a_refused_signature_and_still_sends_new_ones(serve, host):
    host.answers(
        lambda body: refusal("Invalid `signature` in `thinking` block") if "foreign" in str(body) else chat("Y")
    )
    server = serve(CLAUDE)
    for body in (signed("foreign"), signed("foreign", "genuine")):
        assert server.http.post("/v1/messages", json=body).status_code == 200
    assert ["foreign" in str(body) for body in host.bodies] == [True, False, False]
    assert "genuine" in str(host.bodies[-1])


def test_a_conversation_remembers_a_limit_and_strict_does_not_heal(ask, cli, host):
    host.answers(lambda body: refusal("max_tokens must be <= 50") if body["max_tokens"] > 50 else chat("Yes"))
    assert ask("hi", "--max-tokens", "90", "--strict").code == 1
    assert ask("hi", "--max-tokens", "90").code == 0
    assert cli("chat", "-c", "again").code == 0
    assert [body["max_tokens"] for body in host.bodies] == [90, 90, 50, 50]


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8,192 tokens. However, you requested 15000 tokens (6000 in the "
        "messages, 9000 in the completion).",
        "max_tokens is too large: 9000. This model's maximum context length is 8192 tokens and your request has 6000 "
        "input tokens (9000 > 8192 - 6000).",
        "input length and `max_tokens` exceed context limit: 6000 + 9000 > 8192",
        "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 6000 `inputs` tokens and 9000 `max_new_tokens`",
        "max_tokens must be at most 2192 (context 8192 minus prompt 6000)",
    ],
)
def test_a_limit_shrinks_to_the_room_beside_the_prompt_and_is_not_remembered(serve, host, message):
    host.answers(refusal(message), chat("Yes"))
    server = serve(MODEL)
    assert [server.post(limited(9000)).status_code for _ in range(2)] == [200, 200]
    first, healed, next_request = (body["max_tokens"] for body in host.bodies)
    assert (first, healed) == (9000, 2192)
    assert next_request > 8000


def test_a_name_keeps_to_the_rule_that_the_refusal_states():
    refused = refusal("Invalid 'tools[0].function.name': does not match pattern '^[a-zA-Z0-9_]{1,32}$'")
    _, (_, second) = send(translated(with_tool("a-b" * 20)), refused, chat("Four"))
    assert re.fullmatch(r"\w{32}", second["tools"][0]["function"]["name"])


def test_the_library_remembers_only_a_rule_that_worked(host):
    def ask():
        *_, finish = thinkcli.chat(limited(90), MODEL, base_url=host.url)
        return finish.reply.ok

    host.answers(refusal("max_tokens must be <= 70"), refusal("No."))
    assert not ask()
    host.answers(lambda body: refusal("max_tokens must be <= 50") if body["max_tokens"] > 50 else chat("Yes"))
    assert [ask(), ask()] == [True, True]
    assert [body["max_tokens"] for body in host.bodies][-3:] == [90, 50, 50]
