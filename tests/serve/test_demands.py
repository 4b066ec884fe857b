"""What a client's request depends on is carried through serve, or the request fails with the reason."""

import json

import pytest

import thinkcli
from tests.helpers.hosts import refusal
from tests.helpers.serving import HELLO
from tests.helpers.streams import anthropic, call, chat, responses, text_block, think

EMPTY = {"type": "object", "properties": {}}
GO = {"role": "user", "content": "Go"}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
TITLE = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def function(name):
    return {"type": "function", "name": name, "parameters": EMPTY}


def chat_function(name):
    return {"type": "function", "function": {"name": name, "parameters": EMPTY}}


def messages_tool(name):
    return {"name": name, "input_schema": EMPTY}


def namespace(name, *members):
    return {"type": "namespace", "name": name, "description": "", "tools": list(map(function, members))}


def offered(body):
    return [tool.get("function", tool).get("name") for tool in body.get("tools", [])]


def with_items(*items, **fields):
    return {"input": [GO, *items], "store": False, **fields}


def update(**tools):
    return {"type": "configuration_update", "tools": tools}


def tool_change(kind, tool):
    return HELLO | {
        "tools": [messages_tool("read"), messages_tool("wipe")],
        "messages": [GO, {"role": "system", "content": [{"type": kind, "tool": tool}]}],
    }


REFUSED = {
    "the only tool": ("/v1/messages", HELLO | {"tools": [SEARCH]}, "web_search"),
    "a forced tool": (
        "/v1/messages",
        HELLO | {"tools": [SEARCH, messages_tool("read")], "tool_choice": {"type": "tool", "name": "web_search"}},
        "web_search",
    ),
    "a forced type": (
        "/v1/responses",
        with_items(tools=[{"type": "web_search"}, function("read")], tool_choice={"type": "web_search"}),
        "web_search",
    ),
    "a tool that the client runs": (
        "/v1/messages",
        HELLO | {"tools": [{"type": "bash_20250124", "name": "bash"}, messages_tool("read")]},
        "bash",
    ),
    "MCP servers": ("/v1/messages", HELLO | {"mcp_servers": [{"type": "url", "name": "a"}]}, "mcp_servers"),
    "an unknown block": ("/v1/messages", {"messages": [GO | {"content": [{"type": "hologram"}]}]}, "hologram"),
    "a shell's output": ("/v1/responses", with_items({"type": "shell_call_output", "call_id": "a"}), "shell_call"),
    "an encrypted task": (
        "/v1/responses",
        with_items({"type": "agent_message", "content": [{"type": "x", "encrypted_content": "gAAAAABn"}]}),
        "agent_message",
    ),
    "several choices": ("/v1/chat/completions", HELLO | {"n": 3}, "one choice"),
}


def test_a_request_that_cannot_be_carried_is_refused_before_it_is_sent(serve, host):
    server = serve()
    for name, (path, body, reason) in REFUSED.items():
        response = server.post(body, path)
        assert response.status_code == 400, name
        assert reason in response.json()["error"]["message"], name
    assert not host.requests


ALLOWED = {"type": "allowed_tools", "mode": "auto", "tools": [function("read")]}
CARRIED = {
    "search beside other tools": ("/v1/messages", HELLO | {"tools": [SEARCH, messages_tool("read")]}, ["read"]),
    "additional tools": (
        "/v1/responses",
        with_items({"type": "additional_tools", "tools": [namespace("functions", "exec"), namespace("cal", "add")]}),
        ["exec", "cal__add"],
    ),
    "an update": (
        "/v1/responses",
        with_items(update(add=[function("edit")], remove=[function("wipe")]), tools=[function("wipe")]),
        ["edit"],
    ),
    "a replacement": (
        "/v1/responses",
        with_items(update(replace=[{"reference": function("read")}]), tools=[function("wipe"), function("read")]),
        ["read"],
    ),
    "allowed tools": (
        "/v1/responses",
        with_items(tools=[namespace("fs", "read", "wipe")], tool_choice=ALLOWED),
        ["fs__read"],
    ),
    "allowed tools on Chat": (
        "/v1/chat/completions",
        HELLO
        | {
            "tools": [chat_function("read"), chat_function("wipe")],
            "tool_choice": {"type": "allowed_tools", "allowed_tools": {"tools": [chat_function("read")]}},
        },
        ["read"],
    ),
    "an addition": (
        "/v1/messages",
        tool_change("tool_addition", {"type": "tool_definition", "definition": messages_tool("edit")}),
        ["read", "wipe", "edit"],
    ),
    "a removal": ("/v1/messages", tool_change("tool_removal", {"type": "tool_reference", "name": "wipe"}), ["read"]),
}


def test_the_model_is_offered_the_tools_that_are_in_force(serve, host):
    host.answers(chat("Done"))
    server = serve()
    for name, (path, body, tools) in CARRIED.items():
        assert server.post(body, path).status_code == 200, name
        assert offered(host.bodies[-1]) == tools, name
        assert host.bodies[-1].get("tool_choice") in (None, "auto"), name


def test_only_the_owner_of_a_wire_gets_directives_as_they_are():
    directive = {"type": "additional_tools", "role": "developer", "tools": [function("read"), function("wipe")]}
    request = with_items(directive, tool_choice=ALLOWED)
    own = thinkcli.translate(request, "openai:gpt-5.5").body
    assert (own["input"][1], own["tool_choice"], offered(own)) == (directive, ALLOWED, [])
    other = thinkcli.translate(request, "xai:grok-4.5", wire="openai-responses").body
    assert (len(other["input"]), other["tool_choice"], offered(other)) == (1, "auto", ["read"])


def test_an_update_of_the_effort_and_the_format_is_applied():
    item = {"type": "configuration_update", "reasoning": {"effort": "low"}, "text": {"format": {"type": "json_object"}}}
    request = with_items(item, reasoning={"effort": "max"})
    body = thinkcli.translate(request, "deepseek:deepseek-flash").body
    assert (body["reasoning_effort"], body["response_format"]) == ("low", {"type": "json_object"})
    assert thinkcli.translate(request, "deepseek:deepseek-flash", effort="high").body["reasoning_effort"] == "high"


def test_geminis_allowed_functions_limit_the_tools():
    request = {
        "contents": [{"parts": [{"text": "Go"}]}],
        "tools": [{"functionDeclarations": [{"name": name} for name in ("read", "list", "wipe")]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["read", "list"]}},
    }
    assert offered(thinkcli.translate(request, "vllm:any").body) == ["read", "list"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_to_a_tool_that_is_not_allowed_never_reaches_the_client(serve, host, stream):
    host.answers(chat(call("wipe"), finish="tool_calls"))
    body = with_items(tools=[function("read"), function("wipe")], tool_choice=ALLOWED, stream=stream)
    answer = serve().post(body, "/v1/responses").text
    assert "does not allow" in answer
    assert "function_call" not in answer


def test_a_clients_tool_search_works_as_a_function(serve, host):
    host.answers(chat(think("Look"), call("tool_search", '{"query": "cal"}')), chat(call("cal__add", id="b")))
    server = serve()
    tools = [{"type": "tool_search", "execution": "client", "description": "Find tools.", "parameters": EMPTY}]
    thought, search = server.post(with_items(tools=tools), "/v1/responses").json()["output"]
    assert (search["type"], search["execution"], search["arguments"]) == (
        "tool_search_call",
        "client",
        {"query": "cal"},
    )

    found = {"type": "tool_search_output", "execution": "client", "call_id": search["call_id"]}
    found["tools"] = [namespace("cal", "add")]
    (added,) = server.post(with_items(thought, search, found, tools=tools), "/v1/responses").json()["output"]
    assert (added["namespace"], added["name"]) == ("cal", "add")
    assert offered(host.bodies[1]) == ["tool_search", "cal__add"]
    _, reply, result = host.bodies[1]["messages"]
    assert (reply["reasoning_content"], result["content"]) == ("Look", "These tools can now be called: cal__add.")


def test_a_subagent_gets_its_task():
    content = [{"type": "input_text", "text": "Task:\n"}, {"type": "encrypted_content", "encrypted_content": "Count."}]
    item = {"type": "agent_message", "author": "/lead", "recipient": "/lead/kid", "content": content}
    sent = thinkcli.translate(with_items(item), "deepseek:deepseek-flash").body["messages"][-1]
    assert sent == {"role": "user", "content": "Message from the agent /lead:\nTask:\nCount."}
    assert thinkcli.translate(with_items(item), "openai:gpt-5.5").body["input"][-1] == item


def test_a_forced_tool_that_the_provider_refuses_is_asked_for_and_checked(serve, host):
    host.answers(chat(call("read")), chat("I would rather not."))
    server = serve()
    body = HELLO | {"tools": [chat_function("read"), chat_function("wipe")], "tool_choice": chat_function("read")}
    assert server.post(body).json()["choices"][0]["finish_reason"] == "tool_calls"
    assert offered(host.bodies[0]) == ["read"]
    assert "call to the tool read" in host.bodies[0]["messages"][-1]["content"]
    assert "forces a tool call" in server.post(body).json()["error"]["message"]


def test_one_call_at_a_time_holds_where_the_provider_has_no_such_setting(serve, host):
    host.answers(chat(call("read"), call("wipe", id="b", index=1)))
    body = HELLO | {"tools": [chat_function("read"), chat_function("wipe")], "parallel_tool_calls": False}
    calls = serve("minimax").post(body).json()["choices"][0]["message"]["tool_calls"]
    assert [it["function"]["name"] for it in calls] == ["read"]


def test_a_stop_sequence_holds_where_the_provider_has_no_such_setting(serve, host):
    host.answers(responses("One. E", "ND Two."))
    assert serve("openai").post(HELLO | {"stop": ["END"]}).json()["choices"][0]["message"]["content"] == "One. "


@pytest.mark.parametrize(
    "request_body",
    [
        {
            "system": "Hi",
            "messages": [
                {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]},
                GO
                | {"content": [{"type": "tool_result", "tool_use_id": "a", "content": "0 errors", "status": "failed"}]},
            ],
        },
        with_items(
            {"type": "function_call", "call_id": "a", "name": "read"},
            {"type": "function_call_output", "call_id": "a", "output": "0 errors", "status": "failed"},
        ),
    ],
)
def test_a_failed_result_stays_a_failure(request_body):
    assert thinkcli.translate(request_body, "vllm:any").body["messages"][-1]["content"] == "Error: 0 errors"
    result = thinkcli.translate(request_body, "anthropic:claude-haiku-5-5").body["messages"][-1]["content"][0]
    assert (result["is_error"], result.get("status")) == (True, None)


@pytest.mark.parametrize("stream", [False, True])
def test_an_empty_reply_fails_unless_it_follows_a_result(serve, host, stream):
    host.answers(anthropic(text_block()))
    server = serve("anthropic")
    assert server.post(HELLO | {"stream": stream}).status_code == 502
    steps = [GO, {"role": "assistant", **call("read")}, {"role": "tool", "tool_call_id": "call_a", "content": "ok"}]
    assert server.post({"messages": steps, "stream": stream}).status_code == 200


def asks_for_title(**fields):
    return HELLO | {"response_format": {"type": "json_schema", "json_schema": {"name": "t", "schema": TITLE}}} | fields


def test_json_that_was_asked_for_in_the_prompt_loses_its_fence(serve, ask, cli, host):
    host.answers(chat(think("Hm"), "Here:\n``", '`json\n{"title": "Tides"}\n``', "`"))
    step = serve("minimax").client("openai-chat", response_format=asks_for_title()["response_format"]).ask("Title?")
    assert (step.reasoning, step.answer) == ("Hm", '{"title": "Tides"}')
    assert ask("--request", cli.write("request.json", asks_for_title())).out == '{"title": "Tides"}\n'


@pytest.mark.parametrize("answer", ["Tides", '{"name": "Tides"}'])
def test_an_answer_that_misses_a_schema_in_the_prompt_fails(serve, host, answer):
    host.answers(chat(answer))
    assert "does not match the schema" in serve("minimax").post(asks_for_title()).json()["error"]["message"]


@pytest.mark.parametrize(("reported", "cut"), [(2048, True), (6100, False)])
def test_a_prompt_that_ollama_cut_draws_a_notice(ask, host, reported, cut):
    host.answers(chat("Done", usage={"prompt_tokens": reported, "completion_tokens": 1}))
    done = ask("-p", "ollama", "-m", "qwen3:8b", input="The tide is coming in. " * 1000)
    assert ("[prompt-cut]" in done.err) == cut


@pytest.mark.parametrize("model", ["minimax:MiniMax-M3", "anthropic:claude-haiku-5-5"])
@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {"$ref": "#/$defs/Day"}, "b": {"propertyNames": {"$ref": "#/$defs/Day"}}}},
        {"properties": {"a": {"$ref": "#/$defs/Day"}, "b": {"x-items": {"$ref": "#/$defs/Day"}}}},
        {"anyOf": [{"properties": {"a": {"$ref": "#/$defs/Day"}, "b": {"$ref": "#/anyOf/0/properties/a"}}}]},
    ],
)
def test_reducing_a_schema_leaves_no_reference_dangling(model, schema):
    parameters = schema | {"$defs": {"Day": {"enum": ["monday"]}}}
    body = thinkcli.translate(HELLO | {"tools": [{"name": "plan", "input_schema": parameters}]}, model).body
    (tool,) = body["tools"]
    sent = tool.get("input_schema") or tool["function"]["parameters"]
    references = []
    json.loads(json.dumps(sent), object_hook=lambda node: references.append(node.get("$ref")))
    for reference in filter(None, references):
        assert reference.split("/")[1] in sent
    assert "monday" in json.dumps(sent)


def test_a_healed_request_is_still_held_to_its_forced_tool(serve, host):
    host.answers(refusal("Thinking cannot be disabled."), chat("I would rather not."))
    body = HELLO | {"tools": [chat_function("read")], "tool_choice": "required", "reasoning_effort": "none"}
    assert "forces a tool call" in serve().post(body).json()["error"]["message"]


def test_a_client_of_the_older_functions_field_gets_a_function_call(serve, host):
    host.answers(chat(call("read")))
    (choice,) = serve().post(HELLO | {"functions": [{"name": "read"}]}).json()["choices"]
    assert choice["finish_reason"] == "function_call"
    assert choice["message"]["function_call"] == {"name": "read", "arguments": "{}"}


def test_text_before_a_call_keeps_its_fence(serve, host):
    remark = "I will look up\n```json\n{}\n```"
    host.answers(chat(remark, call("read")))
    assert serve().post(asks_for_title()).json()["choices"][0]["message"]["content"] == remark
