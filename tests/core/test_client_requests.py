"""Odd requests that clients send, and odd calls that models write. All data here was written for these tests."""

import json
from typing import Any

import pytest

import thinkcli

Json = dict[str, Any]

CLAUDE = "anthropic:claude-haiku-5-5"
DEEPSEEK = "deepseek:deepseek-flash"
GPT = "openai:gpt-4.1"
ASK = {"role": "user", "content": "Water the ferns."}
PHOTO = "https://example.com/fern.png?size=2"


def function(name: str, **fields: Any) -> Json:
    return {"type": "function", "name": name, **fields}


def namespace(name: str, member: str) -> Json:
    return {"type": "namespace", "name": name, "tools": [function(member)]}


def codes(result: thinkcli.Translation | thinkcli.Reply) -> list[str]:
    return [notice.code for notice in result.notices]


def reply_to(tools: list[Json], name: str, arguments: Json) -> thinkcli.Reply:
    translation = thinkcli.translate({"input": [ASK], "tools": tools}, DEEPSEEK)
    call = {"id": "a", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    body = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    return thinkcli.split(json.dumps(body), translation.split)


@pytest.mark.parametrize("tool", [{"custom": {"name": "note"}}, {"name": "note"}])
def test_a_custom_chat_tool_and_its_call_go_in_the_form_that_the_provider_has(tool: Json):
    call = {"id": "a", "type": "custom", "custom": {"name": "note", "input": "dry soil"}}
    messages = [
        ASK,
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "ok"},
    ]
    request = {"messages": messages, "tools": [{"type": "custom", **tool}]}

    own = thinkcli.translate(request, GPT, wire="openai-chat").body
    assert own["tools"] == [{"type": "custom", "custom": {"name": "note"}}]
    assert own["messages"][1]["tool_calls"] == [call]

    other = thinkcli.translate(request, DEEPSEEK).body
    assert other["tools"][0]["function"]["parameters"]["required"] == ["input"]
    function_call = {"name": "note", "arguments": '{"input": "dry soil"}'}
    assert other["messages"][1]["tool_calls"] == [{"id": "a", "type": "function", "function": function_call}]


def test_a_result_with_no_call_id_answers_a_waiting_call_or_goes_as_user_text():
    result = {"type": "function_call_output", "name": "timer", "output": "It is noon."}
    assert "It is noon." in thinkcli.translate({"input": [ASK, result]}, DEEPSEEK).body["messages"][-1]["content"]
    assert thinkcli.translate({"input": [ASK, result]}, GPT).body["input"][-1] == result

    call = {"type": "function_call", "call_id": "a", "name": "timer", "arguments": "{}"}
    sent = thinkcli.translate({"input": [ASK, call, result]}, DEEPSEEK).body
    assert sent["messages"][-1] == {"role": "tool", "tool_call_id": "a", "content": "It is noon."}


def test_an_async_call_is_not_reported_as_interrupted():
    call = {"type": "function_call", "call_id": "a", "name": "pump", "arguments": "{}", "async": True}
    request = {"input": [ASK, call, ASK]}
    assert thinkcli.translate(request, GPT).body["input"][1:-1] == [call]
    assert "still running" in thinkcli.translate(request, DEEPSEEK).body["messages"][2]["content"]


def test_half_a_surrogate_pair_is_replaced_in_text_and_in_arguments():
    call = {"type": "function_call", "call_id": "a", "name": "say", "arguments": '{"text": "\\ud83c"}'}
    translation = thinkcli.translate({"input": [{"role": "user", "content": "🌿 \udf3f"}, call]}, DEEPSEEK)
    messages = translation.body["messages"]
    assert messages[0]["content"] == "🌿 \ufffd"
    assert json.loads(messages[1]["tool_calls"][0]["function"]["arguments"]) == {"text": "\ufffd"}
    assert any("surrogate" in notice.message for notice in translation.notices)


def test_a_tool_that_is_offered_twice_is_sent_once():
    tools = [function("pump", description="Old."), function("pump", description="New.")]
    translation = thinkcli.translate({"input": [ASK], "tools": tools}, CLAUDE)
    assert [tool["description"] for tool in translation.body["tools"]] == ["New."]
    assert "tool-repeated" in codes(translation)


def test_tool_settings_do_not_go_without_tools():
    request = {"messages": [ASK], "tool_choice": "none", "parallel_tool_calls": True}
    assert not thinkcli.translate(request, GPT, wire="openai-chat").body.keys() & {"tool_choice", "parallel_tool_calls"}


def test_a_blank_stop_sequence_is_applied_here_instead_of_by_claude():
    translation = thinkcli.translate({"messages": [ASK], "stop": ["\n\n", "END"]}, CLAUDE)
    assert translation.body["stop_sequences"] == ["END"]
    assert translation.split.cut_at == ("\n\n",)


def test_claude_is_sent_only_the_string_formats_that_it_knows():
    properties = {"id": {"type": "string", "format": "uuid4"}, "day": {"type": "string", "format": "date"}}
    output = {"type": "json_schema", "schema": {"type": "object", "properties": properties}}
    body = thinkcli.translate({"messages": [ASK], "response_format": output}, CLAUDE).body
    sent = body["output_config"]["format"]["schema"]["properties"]
    assert sent["day"] == properties["day"]
    assert sent["id"] == {"type": "string", "description": 'Must satisfy: {"format": "uuid4"}'}


def test_kimi_is_sent_no_keyword_beside_a_reference_even_in_a_recursive_schema():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node", "type": "object"}}}
    tool = function("walk", parameters=node | {"$defs": {"node": node}})
    sent = thinkcli.translate({"input": [ASK], "tools": [tool]}, "kimi:kimi-k3").body["tools"][0]["function"]
    assert sent["parameters"]["properties"]["next"].keys() == {"$ref", "description"}


def test_a_long_namespaced_name_is_shortened_and_keeps_its_end():
    translation = thinkcli.translate({"input": [ASK], "tools": [namespace("garden" * 11, "pump")]}, "vllm:any")
    name = translation.body["tools"][0]["function"]["name"]
    assert len(name) <= 64
    assert name.endswith("__pump")


def test_a_tool_reference_goes_as_text_and_loads_its_tool_except_at_anthropic():
    result = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "tool_reference", "tool_name": "pump"}]}
    call = {"type": "tool_use", "id": "a", "name": "find", "input": {}}
    request = {
        "messages": [ASK, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}],
        "tools": [{"name": "pump", "input_schema": {"type": "object"}, "defer_loading": True}],
    }
    assert thinkcli.translate(request, CLAUDE).body["messages"][-1]["content"] == [result]
    other = thinkcli.translate(request, "deepseek:deepseek-flash", wire="anthropic").body
    assert other["messages"][-1]["content"][0]["content"] == "The tool pump is available."
    assert "defer_loading" not in other["tools"][0]


def test_a_system_message_keeps_its_settings_on_its_own_wire():
    system = {"role": "system", "content": [], "output_config": {"effort": "low"}}
    body = thinkcli.translate({"system": "Be brief.", "messages": [ASK, system]}, "anthropic:claude-sonnet-5-6").body
    assert body["messages"][-1] == system


def test_a_system_prompt_alone_gets_a_user_message_where_one_is_needed():
    translation = thinkcli.translate({"messages": [{"role": "system", "content": "Name a fern."}]}, CLAUDE)
    assert [message["role"] for message in translation.body["messages"]] == ["user"]
    assert "history-changed" in codes(translation)


def test_an_image_keeps_its_other_keys_on_its_own_wire_and_gets_a_type_for_gemini():
    image = {"type": "image_url", "image_url": {"url": PHOTO, "max_pixels": 9}, "min_pixels": 4}
    request = {"messages": [{"role": "user", "content": [image]}]}
    assert thinkcli.translate(request, "vllm:any").body["messages"][0]["content"] == [image]
    gemini = thinkcli.translate(request, "gemini:gemini-flash-latest")
    assert gemini.body["contents"][0]["parts"] == [{"fileData": {"fileUri": PHOTO, "mimeType": "image/png"}}]
    assert codes(gemini).count("field-removed") == 2


def test_a_bare_name_gets_its_namespace_only_if_one_fits():
    garden = namespace("garden", "pump")
    assert reply_to([garden], "pump", {}).tool_calls[0].name == "garden__pump"
    assert reply_to([garden], "garden.pump", {}).tool_calls[0].name == "garden__pump"
    assert reply_to([garden, namespace("cellar", "pump")], "pump", {}).tool_calls[0].name == "pump"


def test_a_custom_tools_text_is_found_under_another_key():
    reply = reply_to([{"type": "custom", "name": "note"}], "note", {"text": "dry soil"})
    assert reply.tool_calls[0].arguments == {"input": "dry soil"}
    assert codes(reply) == ["tool-arguments-mended"]


def test_a_list_in_a_string_is_parsed_only_where_no_string_is_allowed():
    properties = {
        "beds": {"anyOf": [{"type": "array", "items": {"type": "object"}}, {"type": "null"}]},
        "label": {"type": ["array", "string"]},
        "size": {"type": "object"},
    }
    tool = function("plan", parameters={"type": "object", "properties": properties})
    reply = reply_to([tool], "plan", {"beds": '["{}"]', "label": "[1]", "size": "[1]"})
    assert reply.tool_calls[0].arguments == {"beds": [{}], "label": "[1]", "size": "[1]"}
