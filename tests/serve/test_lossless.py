"""A reply loses nothing on its own wire, and keeps across wires what both can say."""

import json
import random

import pytest

from tests.helpers.cli import SCALE
from tests.helpers.hosts import whole
from tests.helpers.serving import HELLO, events_in
from tests.helpers.streams import anthropic, call, chat, event, text_block

CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
ASK = {CHAT: HELLO, MESSAGES: HELLO, RESPONSES: {"input": "Hi"}}
PROVIDER = {CHAT: "vllm:house", MESSAGES: "anthropic:claude-haiku-5-5", RESPONSES: "openai:gpt-5.5"}


def completion(message, **choice):
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": "stop"} | choice
    return {"object": "chat.completion", "choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}


def message(*blocks, **fields):
    usage = {"input_tokens": 9, "output_tokens": 2}
    return {"type": "message", "content": list(blocks), "stop_reason": "end_turn", "usage": usage} | fields


def response(*items):
    usage = {"input_tokens": 9, "output_tokens": 2}
    return {"object": "response", "status": "completed", "output": list(items), "usage": usage}


def text(words, **fields):
    return {"type": "text", "text": words} | fields


def said(words, **fields):
    part = {"type": "output_text", "text": words} | fields
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}


def healthy_replies(path):
    """A whole reply and a stream for one wire, each with reasoning, text and a call."""
    if path == CHAT:
        calls = call("tide")
        body = completion({"reasoning_content": "Hm", "content": "Low."} | calls, finish_reason="tool_calls")
        events = chat({"reasoning_content": "Hm"}, "Low.", calls, finish="tool_calls", usage=body["usage"])[:-1]
    elif path == MESSAGES:
        thought = {"type": "thinking", "thinking": "Hm", "signature": "sig"}
        use = {"type": "tool_use", "id": "t", "name": "tide", "input": {}}
        body = message(thought, text("Low."), use, stop_reason="tool_use")
        events = anthropic([thought], text_block("Low."), [use], stop="tool_use")
    else:
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
        use = {"type": "function_call", "call_id": "c", "name": "tide", "arguments": "{}"}
        body = response(thought, said("Low."), use)
        done = [
            {"type": "response.output_item.done", "output_index": n, "item": item}
            for n, item in enumerate(body["output"])
        ]
        ending = {"type": "response.completed", "response": body | {"output": []}}
        events = map(event, [*done, ending])
    return body, [json.loads(item.partition(b"data: ")[2]) for item in events]


def objects_in(value):
    """Every object of a response that could gain a field, which a tool's own input is not."""
    if isinstance(value, dict):
        yield value
        value = [child for name, child in value.items() if name != "input"]
    if isinstance(value, list):
        for child in value:
            yield from objects_in(child)


@pytest.mark.parametrize("path", ASK)
@pytest.mark.parametrize("stream", [False, True])
def test_an_unknown_field_survives_anywhere_on_its_own_wire(serve, host, path, stream):
    server = serve(PROVIDER[path])
    for seed in range(40 * SCALE):
        chance = random.Random(seed)
        body, events = healthy_replies(path)
        holder = chance.choice(list(objects_in(events if stream else body)))
        name = f"novel_{seed}"
        holder[name] = chance.choice([seed + 1, True, [seed, "x"], {"depth": {"of": seed}}])
        host.answers(list(map(event, events)) if stream else whole(body))
        answer = server.post(ASK[path] | {"stream": stream}, path)
        relayed = objects_in(events_in(answer) if stream else answer.json())
        assert holder[name] in [found.get(name) for found in relayed], holder


def relay(serve, host, provider_path, body, client_path, **request):
    host.answers(whole(body))
    return serve(PROVIDER[provider_path]).post(ASK[client_path] | request, client_path).json()


WEB = {"url": "https://tides.example/brest", "title": "Tides"}
SPAN = {"start_index": 7, "end_index": 11}
CITING = {
    CHAT: completion(
        {"content": "Brest: low. Go.", "annotations": [{"type": "url_citation", "url_citation": WEB | SPAN}]}
    ),
    MESSAGES: message(
        text("Brest: "), text("low.", citations=[{"type": "web_search_result_location"} | WEB]), text(" Go.")
    ),
    RESPONSES: response(said("Brest: low. Go.", annotations=[{"type": "url_citation"} | WEB | SPAN])),
}


@pytest.mark.parametrize("provider_path", CITING)
def test_a_citation_keeps_its_span_on_every_wire(serve, host, provider_path):
    host.answers(whole(CITING[provider_path]))
    server = serve(PROVIDER[provider_path])
    [annotation] = server.post(ASK[CHAT], CHAT).json()["choices"][0]["message"]["annotations"]
    assert annotation["url_citation"] == WEB | SPAN
    [item] = server.post(ASK[RESPONSES], RESPONSES).json()["output"]
    assert item["content"][0]["annotations"] == [{"type": "url_citation"} | WEB | SPAN]
    blocks = server.post(ASK[MESSAGES], MESSAGES).json()["content"]
    assert [(block["text"], "citations" in block) for block in blocks] == [
        ("Brest: ", False),
        ("low.", True),
        (" Go.", False),
    ]


def test_a_span_follows_its_text_when_reasoning_is_taken_out(serve, host):
    moved = {"type": "url_citation", "url_citation": WEB | {"start_index": 24, "end_index": 28}}
    body = completion({"content": "<think>Hm</think>Brest: low.", "annotations": [moved]})
    reply = relay(serve, host, CHAT, body, CHAT)["choices"][0]["message"]
    assert reply["annotations"][0]["url_citation"] == WEB | SPAN


def test_a_converted_citation_does_not_go_back_to_anthropic(serve, host):
    blocks = relay(serve, host, CHAT, CITING[CHAT], MESSAGES)["content"]
    history = [*HELLO["messages"], {"role": "assistant", "content": blocks[:2]}, *HELLO["messages"]]
    relay(serve, host, MESSAGES, message(text("Yes.")), MESSAGES, messages=history)
    assert "citations" not in json.dumps(host.bodies[-1])


REFUSING = {
    CHAT: completion({"content": None, "refusal": "No."}),
    RESPONSES: response({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}),
}


@pytest.mark.parametrize("provider_path", REFUSING)
def test_a_refusal_stays_a_refusal(serve, host, provider_path):
    choice = relay(serve, host, provider_path, REFUSING[provider_path], CHAT)["choices"][0]
    assert (choice["message"]["refusal"], choice["message"]["content"], choice["finish_reason"]) == (
        "No.",
        None,
        "stop",
    )
    body = relay(serve, host, provider_path, REFUSING[provider_path], RESPONSES)
    assert (body["status"], body["output"][0]["content"]) == ("completed", [{"type": "refusal", "refusal": "No."}])


def test_logprobs_are_asked_for_and_returned_across_wires(serve, host):
    token = {"token": "A", "logprob": -0.5, "bytes": [65], "top_logprobs": []}
    body = completion({"content": "A"}, logprobs={"content": [token | {"bytes": None}]})
    output = relay(serve, host, CHAT, body, RESPONSES, include=["message.output_text.logprobs"], top_logprobs=2)
    assert (host.bodies[-1]["logprobs"], host.bodies[-1]["top_logprobs"]) == (True, 2)
    assert output["output"][0]["content"][0]["logprobs"] == [token]

    output = relay(serve, host, RESPONSES, response(said("A", logprobs=[token])), CHAT, logprobs=True)
    assert {"message.output_text.logprobs", "reasoning.encrypted_content"} == set(host.bodies[-1]["include"])
    assert output["choices"][0]["logprobs"]["content"] == [token]


def test_cache_writes_cross_wires(serve, host):
    usage = {"input_tokens": 4, "cache_creation_input_tokens": 30, "cache_read_input_tokens": 5, "output_tokens": 1}
    counts = relay(serve, host, MESSAGES, message(text("A"), usage=usage), RESPONSES)["usage"]
    assert (counts["input_tokens"], counts["input_tokens_details"]) == (
        39,
        {"cached_tokens": 5, "cache_write_tokens": 30},
    )

    details = {"cached_tokens": 5, "cache_write_tokens": 30}
    body = completion({"content": "A"}) | {
        "usage": {"prompt_tokens": 39, "completion_tokens": 1, "prompt_tokens_details": details}
    }
    assert relay(serve, host, CHAT, body, MESSAGES)["usage"] == usage


def test_the_matched_stop_sequence_reaches_a_messages_client(serve, host):
    body = completion({"content": "A"}, stop_reason="END")
    reply = relay(serve, host, CHAT, body, MESSAGES, stop_sequences=["FIN", "END"])
    assert (reply["stop_reason"], reply["stop_sequence"]) == ("stop_sequence", "END")


def test_a_custom_call_keeps_its_form_and_its_place(serve, host):
    tools = [{"type": "function", "name": "tide", "parameters": {}}, {"type": "custom", "name": "note"}]
    calls = [
        {"type": "function_call", "call_id": "a", "name": "tide", "arguments": "{}", "async": True},
        {"type": "custom_tool_call", "call_id": "b", "name": "note", "input": 'say "low"'},
    ]
    output = relay(serve, host, RESPONSES, response(*calls), RESPONSES, tools=tools)["output"]
    assert [(item["type"], item.get("async"), item.get("input")) for item in output] == [
        ("function_call", True, None),
        ("custom_tool_call", None, 'say "low"'),
    ]


def test_a_hosted_tools_progress_goes_through(serve, host):
    search = {"type": "web_search_call", "id": "ws_1", "status": "in_progress"}
    events = [
        {"type": "response.output_item.added", "output_index": 3, "item": search},
        {"type": "response.web_search_call.searching", "output_index": 3, "item_id": "ws_1"},
        {"type": "response.output_item.done", "output_index": 3, "item": search | {"status": "completed"}},
        {"type": "response.completed", "response": {"status": "completed"}},
    ]
    host.answers(list(map(event, events)))
    relayed = events_in(serve(PROVIDER[RESPONSES]).post({"input": "Hi", "stream": True}, RESPONSES))
    assert [(item["type"], item["output_index"]) for item in relayed[2:-1]] == [
        (item["type"], 0) for item in events[:-1]
    ]


def test_an_error_keeps_its_type_and_its_fields_but_not_the_key(serve, host):
    error = {
        "message": "Bad.",
        "type": "BadRequestError",
        "param": "top_p",
        "seen": {"key": "sk-test-0123456789abcdef"},
    }
    host.answers(whole({"error": error}, 400))
    server = serve("deepseek", env={"DEEPSEEK_API_KEY": "sk-test-0123456789abcdef"})
    relayed = server.post().json()["error"]
    assert (relayed["type"], relayed["param"]) == ("BadRequestError", "top_p")
    assert "0123456789" not in relayed["seen"]["key"]


def test_an_overload_keeps_its_type_before_and_after_output(serve, host):
    overloaded = event({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})
    server = serve(PROVIDER[MESSAGES])
    host.answers([overloaded])
    assert server.post(HELLO | {"stream": True}, MESSAGES).status_code == 529
    assert server.post(HELLO | {"stream": True}, CHAT).status_code == 503
    host.answers([*anthropic(text_block("Well"))[:3], overloaded])
    assert events_in(server.post(HELLO | {"stream": True}, MESSAGES))[-1]["error"]["type"] == "overloaded_error"


def test_blocks_that_stay_apart_get_no_blank_line(serve, host):
    blocks = [text("Look."), {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}, text("So.")]
    assert relay(serve, host, MESSAGES, message(*blocks), MESSAGES)["content"] == blocks
    assert relay(serve, host, MESSAGES, message(*blocks), CHAT)["choices"][0]["message"]["content"] == "Look.\n\nSo."


def test_a_refusal_that_is_sent_back_stays_in_the_history(serve, host):
    history = [*HELLO["messages"], {"role": "assistant", "content": None, "refusal": "No."}, *HELLO["messages"]]
    relay(serve, host, CHAT, completion({"content": "A"}), CHAT, messages=history)
    assert host.bodies[-1]["messages"][1] == {"role": "assistant", "content": "No."}


def test_a_reply_that_the_clients_wire_cannot_carry_is_no_success(serve, host):
    picture = response({"type": "image_generation_call", "id": "ig", "result": "AAAA"})
    assert "image_generation_call" in relay(serve, host, RESPONSES, picture, CHAT)["error"]["message"]


def test_a_key_that_a_provider_quotes_in_an_unknown_field_is_masked(serve, host):
    host.answers(chat("Low.", debug={"auth": "sk-test-0123456789abcdef"}))
    server = serve("deepseek", env={"DEEPSEEK_API_KEY": "sk-test-0123456789abcdef"})
    relayed = server.post(HELLO | {"stream": True}).text
    assert '"debug"' in relayed and "0123456789" not in relayed
