"""Each wire's exact spelling of one request, so that no slip in a writer goes unseen."""

import pytest

import thinkcli
from tests.helpers.cli import KEY
from tests.helpers.streams import chat

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}
PNG = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
DATA_URL = "data:image/png;base64,AAAA"
REQUEST = {
    "system": [{"type": "text", "text": "Rule one."}, {"type": "text", "text": "Rule two."}],
    "messages": [
        {"role": "user", "content": "Go"},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": id, "name": "f", "input": {"a": id}} for id in "pq"],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "p", "content": [{"type": "text", "text": "Seen"}, PNG]},
                {"type": "tool_result", "tool_use_id": "q", "content": "Broken", "is_error": True},
            ],
        },
    ],
    "tools": [{"name": "f", "description": "Does it.", "input_schema": SCHEMA}],
    "tool_choice": {"type": "any", "disable_parallel_tool_use": True},
    "max_tokens": 99,
    "top_p": 0.9,
    "top_k": 7,
    "stop_sequences": ["END"],
}


def sent(model, request=REQUEST, **options):
    return thinkcli.translate(request, model, **options)


def test_anthropic():
    body = sent("anthropic:claude-haiku-4-5").body
    assert {key: body[key] for key in REQUEST if key not in ("system", "messages")} == {
        key: REQUEST[key] for key in REQUEST if key not in ("system", "messages")
    }
    assert body["system"] == REQUEST["system"]
    seen, broken = body["messages"][2]["content"]
    assert (seen.get("is_error", False), seen["content"][1], broken["is_error"]) == (False, PNG, True)


def test_chat_completions():
    body = sent("vllm:Qwen/Qwen3-8B").body
    system, _, called, seen, broken, picture = body["messages"]
    assert system == {"role": "system", "content": "Rule one.\n\nRule two."}
    assert [(call["id"], call["function"]["name"]) for call in called["tool_calls"]] == [("p", "f"), ("q", "f")]
    assert [(it["role"], it["tool_call_id"]) for it in (seen, broken)] == [("tool", "p"), ("tool", "q")]
    assert "AAAA" not in seen["content"]
    assert (picture["role"], picture["content"][-1]) == ("user", {"type": "image_url", "image_url": {"url": DATA_URL}})
    assert body["tools"] == [
        {"type": "function", "function": {"name": "f", "description": "Does it.", "parameters": SCHEMA}}
    ]
    settings = {
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "max_tokens": 99,
        "top_p": 0.9,
        "top_k": 7,
        "stop": ["END"],
    }
    assert settings.items() <= body.items()


def test_responses():
    body = sent("openai:gpt-4o").body
    calls = [item for item in body["input"] if item.get("type") == "function_call"]
    seen, broken = (item for item in body["input"] if item.get("type") == "function_call_output")
    assert [item["call_id"] for item in (*calls, seen, broken)] == ["p", "q", "p", "q"]
    assert (seen["output"][1]["type"], seen["output"][1]["image_url"]) == ("input_image", DATA_URL)
    settings = {
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "max_output_tokens": 99,
        "top_p": 0.9,
        "store": False,
    }
    assert settings.items() <= body.items()


def test_gemini():
    body = sent("gemini:gemini-2.5-flash-lite").body
    assert [content["role"] for content in body["contents"]][:3] == ["user", "model", "user"]
    assert body["toolConfig"] == {"functionCallingConfig": {"mode": "ANY"}}
    assert body["generationConfig"] == {"maxOutputTokens": 99, "topP": 0.9, "topK": 7, "stopSequences": ["END"]}
    results = [part["functionResponse"] for part in body["contents"][2]["parts"] if "functionResponse" in part]
    assert [(it["name"], it["response"]) for it in results] == [("f", {"output": "Seen"}), ("f", {"error": "Broken"})]
    assert "'inlineData': {'mimeType': 'image/png', 'data': 'AAAA'}" in str(body["contents"])


@pytest.mark.parametrize(
    ("choice", "anthropic", "gemini"), [("auto", "auto", "AUTO"), ("none", "none", "NONE"), ("required", "any", "ANY")]
)
def test_each_tool_choice(choice, anthropic, gemini):
    request = {"input": "Go", "tools": [{"type": "function", "name": "f", "parameters": SCHEMA}], "tool_choice": choice}
    assert sent("vllm:m", request).body["tool_choice"] == sent("openai:gpt-4o", request).body["tool_choice"] == choice
    assert sent("anthropic:claude-haiku-4-5", request).body["tool_choice"] == {"type": anthropic}
    assert sent("gemini:gemini-2.5-flash", request).body["toolConfig"]["functionCallingConfig"]["mode"] == gemini


@pytest.mark.parametrize(
    ("provider", "path", "headers"),
    [
        ("deepseek", "/v1/chat/completions", {"authorization": f"Bearer {KEY}"}),
        ("openai", "/v1/responses", {"authorization": f"Bearer {KEY}"}),
        ("anthropic", "/v1/messages", {"x-api-key": KEY, "anthropic-version": "2023-06-01"}),
        ("gemini", "/v1/models/gemini-flash-latest:streamGenerateContent?alt=sse", {"x-goog-api-key": KEY}),
    ],
)
def test_paths_and_key_headers(ask, host, provider, path, headers):
    host.answers(chat("Four"))
    ask("hi", "-p", provider)
    (request,) = host.requests
    assert (request.path, {name: request.headers[name] for name in headers}) == (path, headers)
    assert request.headers["content-type"] == "application/json"


def test_what_one_wire_alone_understands():
    request = {"input": "Go", "tools": [{"type": "web_search"}], "prompt_cache_key": "k"}
    own = sent("openai:gpt-6-sol", request)
    assert (own.body["tools"], own.body["prompt_cache_key"], own.notices) == (request["tools"], "k", [])
    assert {(it.code, it.path) for it in sent("anthropic:claude-haiku-4-5", request).notices} == {
        ("essential-removed", "tools[0]"),
        ("field-removed", "prompt_cache_key"),
    }
    with pytest.raises(thinkcli.UsageError, match="previous_response_id"):
        sent("deepseek:deepseek-flash", {"input": "Go", "previous_response_id": "resp_1"})


def test_an_edited_thought_is_what_goes_back():
    first = sent("deepseek:deepseek-flash", "Go")
    reply = thinkcli.split(chat({"reasoning_content": "Old"}, {"tool_calls": [{"id": "a", "function": {"name": "f"}}]}))
    edited = thinkcli.assistant_message(reply, first) | {"reasoning_content": "New"}
    messages = [{"role": "user", "content": "Go"}, edited, {"role": "tool", "tool_call_id": "a", "content": "5"}]
    assert sent("deepseek:deepseek-flash", {"messages": messages}).body["messages"][1]["reasoning_content"] == "New"


def test_with_thinking_off_no_thought_goes_back_to_a_server_that_would_imitate_it():
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm"}]}
    said = [{"role": "user", "content": "Go"}, thought, {"role": "assistant", "content": "Four"}]
    request = {"input": [*said, {"role": "user", "content": "More"}]}
    bodies = [sent("llamacpp:m", request, wire="openai-responses", thinking=mode).body for mode in ("on", "off")]
    assert [thought in body["input"] for body in bodies] == [True, False]
